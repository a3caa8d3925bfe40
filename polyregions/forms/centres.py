"""Nearest-centre scores as planes, without losing the digits of |centre|².

The constant term is kept as an unevaluated sum of two floats, so that sites far from the origin, or very close to
each other, still give the right boundaries.
"""

import numpy as np

from ..basics.arrays import Floats
from ..basics.compensated import exact_product, exact_sum
from ..space.slice import Slice


def anchor_of(window: Slice) -> Floats:
    """The window's point nearest the origin. Subtracting it from coordinates near the window is exact or nearly so."""
    return np.clip(0.0, *np.array([window.xlim, window.ylim]).T)


def centre_planes(slopes: Floats, offsets: Floats, bonus: Floats | float, anchor: Floats) -> Floats:
    """Rows (a, b, c, c_low) for the scores `slopes · (p - anchor) + bonus - |offsets|²`."""
    rows = np.empty((len(slopes), 4))
    rows[:, :2] = slopes
    step = max(1, 2**14 // offsets.shape[1])
    bonus = np.broadcast_to(bonus, len(rows))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        factors = np.ascontiguousarray(offsets[part].T)
        high, low = exact_product(factors, factors)
        if anchor.any():
            shift, shift_low = exact_product(slopes[part].T, anchor[:, None])
            high, low = np.vstack([high, shift]), np.vstack([low, shift_low])
        high, low = np.vstack([high, -bonus[part]]), low.sum(axis=0)
        with np.errstate(invalid="ignore"):  # a bonus of minus infinity
            while len(high) > 1:
                half = len(high) // 2
                total, error = exact_sum(high[:half], high[half : 2 * half])
                high, low = np.vstack([total, high[2 * half :]]), low + error.sum(axis=0)
        rows[part, 2], rows[part, 3] = -high[0], np.where(np.isinf(high[0]), 0, -low)
    return rows
