"""Nearest-centre scores as planes, without losing the digits of |centre|².

The constant term is kept as an unevaluated sum of floats, so that sites far from the origin, or very close to each
other, still give the right boundaries.
"""

import numpy as np

from ..basics.arrays import Floats
from ..basics.compensated import exact_product, exact_sum, take_leading
from ..basics.compiling import QUICK_STEPS, heed_interrupt, kernel
from ..space.slice import Slice


def site_planes(sites: Floats, bonus: Floats, window: Slice) -> Floats:
    """Rows (a, b, c, c_low, ...) for the scores `bonus - |input - site|²`, less what all of them share.

    They are exact if the window's axes are features. On other planes the slopes round, so sites are measured from the
    window, where that does the least harm.
    """
    basis = window.directions
    if not all(direction[direction != 0].tolist() in ([], [1], [-1]) for direction in basis):
        anchor = anchor_of(window)
        offsets = sites - window.numbers_at(anchor[None]).ravel()
        return centre_planes(offsets @ (2 * basis.T), offsets, bonus, anchor)
    # Arrays of another layout, or read-only ones, would be compiled for again.
    sites, bonus = (np.require(values, requirements=("C", "W")) for values in (sites, bonus))
    origin, terms = window.origin.flatten(), np.empty(1 + 4 * window.origin.size)
    rows, done = np.zeros((len(sites), 5)), 0
    np.matmul(sites, 2 * basis.T, out=rows[:, :2])
    while (done := done + _write_constants(sites[done:].ravel(), origin, bonus[done:], terms, rows[done:])) < len(rows):
        rows = np.pad(rows, ((0, 0), (0, 1)))
    return rows


@kernel(seconds_per_row=1e-5, compile_seconds=0.4)
def _write_constants(coordinates: Floats, origin: Floats, bonus: Floats, terms: Floats, rows: Floats) -> int:
    """Write `bonus + 2 site · origin - |site|²` exactly. Returns how many rows were done before one was too short."""
    steps = 0
    for site in range(len(rows)):
        steps = heed_interrupt(steps, QUICK_STEPS, len(origin))
        terms[0], count = bonus[site], int(bonus[site] != 0)
        for feature in range(len(origin)):
            value = coordinates[site * len(origin) + feature]
            for factor in (-value, 2 * origin[feature]):
                if factor != 0:
                    terms[count + 1], terms[count] = exact_product(value, factor)
                    count += 2
        column = 2
        while count:
            if column == rows.shape[1]:
                return site
            rows[site, column], count = take_leading(terms, count)
            column += 1
    return len(rows)


def anchor_of(window: Slice) -> Floats:
    """The window's point nearest the origin. Subtracting it from coordinates near the window is exact or nearly so."""
    return np.array([min(max(0.0, low), high) for low, high in (window.xlim, window.ylim)])


def centre_planes(slopes: Floats, offsets: Floats, bonus: Floats | float, anchor: Floats) -> Floats:
    """Rows (a, b, c, c_low) for the scores `slopes · (p - anchor) + bonus - |offsets|²`."""
    rows = np.empty((len(slopes), 4))
    rows[:, :2] = slopes
    step = max(1, 2**14 // offsets.shape[1])
    bonus = np.zeros(len(rows)) + bonus
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        factors = np.ascontiguousarray(offsets[part].T)
        high, low = exact_product(factors, factors)
        if anchor.any():
            shift, shift_low = exact_product(slopes[part].T, anchor[:, None])
            high, low = np.concatenate([high, shift]), np.concatenate([low, shift_low])
        high, low = np.concatenate([high, -bonus[None, part]]), low.sum(axis=0)
        with np.errstate(invalid="ignore"):  # a bonus of minus infinity
            while len(high) > 1:
                half = len(high) // 2
                total, error = exact_sum(high[:half], high[half : 2 * half])
                high, low = np.concatenate([total, high[2 * half :]]), low + error.sum(axis=0)
        rows[part, 2], rows[part, 3] = -high[0], np.where(np.isinf(high[0]), 0, -low)
    return rows
