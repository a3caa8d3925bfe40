"""Coordinates in which linear scores are well scaled, whatever the units of the features."""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...geometry.partition import run_starts

TOLERANCE = 1e-9
ROUNDING = 2.0**-51
TWINS = 1e-11  # rows that agree this closely count as one
CHUNK_VALUES = 2**22


class Chart(NamedTuple):
    """At z, the scores are `slopes @ z + levels`, up to a shared part and a factor. Slopes are about 1 long."""

    classes: Ints  # (rows,): the class of each
    slopes: Floats  # (rows, rank)
    levels: Floats  # (rows,)
    noise: Floats  # (rows, 2): how far rounding may have moved the slope and the level
    limits: Floats  # (2, rank): the least and greatest z
    origin: Floats  # (features,): the input at z = 0
    axes: Floats  # (rank, features): the change of the input along each, or (features,) if they are the features
    insides: Floats | None = None  # (rows, rank): a point in each region, if those are known

    def take(self, rows: Ints) -> "Chart":
        by_row = "classes", "slopes", "levels", "noise", *["insides"] * (self.insides is not None)
        return self._replace(**{name: getattr(self, name)[rows] for name in by_row})

    def input_at(self, point: Floats) -> Floats:
        return self.origin + (point * self.axes if self.axes.ndim == 1 else point @ self.axes)


def chart_of(weight: Floats, bias: Floats, bounds: Floats, epsilon: float) -> Chart:
    """Without masked classes, and with the best of each group of twins. `epsilon` is that of the model's numbers."""
    classes = np.flatnonzero(bias > -np.inf)
    some = classes[:: len(classes) // 255 + 1]
    middle, bias = np.median(weight[some], axis=0), bias[classes].clip(min=-1e150)
    usual = _unmasked(bias)
    slopes, levels = weight[classes], bias - np.median(bias[usual])
    slopes -= middle
    units = np.quantile(abs(weight[some] - middle), 0.6, axis=0, method="lower")
    largest = np.maximum(slopes.max(axis=0), -slopes.min(axis=0))
    # A feature on which the rows differ only by rounding stays negligible.
    units = np.maximum(np.where(units > 1e-12 * largest, units, largest), 1e-6 * abs(middle))
    units[units == 0] = 1
    slopes /= units
    lengths = _lengths(slopes)
    axes = _whitening(slopes, lengths, max(TOLERANCE, 4 * epsilon))
    whitened = slopes @ axes.T
    centre, spread = _centre(whitened, levels, abs(bias), usual)

    origin, low, high = centre @ axes / units, *bounds
    if np.isfinite(bounds).any():  # which are parallel to the features, so those stay the axes
        steps = np.minimum(spread / _typical(lengths) / units, (high - low) / 2)
        origin = origin.clip(low + steps, high - steps)
        levels += slopes @ (origin * units)
        slopes, axes, limits, gains = slopes * (steps * units), steps, (bounds - origin) / steps, steps
    else:
        step = spread / _typical(_lengths(whitened))
        levels += slopes @ (origin * units)
        whitened *= step
        slopes, axes, limits = whitened, axes * step / units, np.outer([-np.inf, np.inf], np.ones(len(axes)))
        gains = _lengths(axes.T)

    sizes = np.empty((len(classes), 2))
    step, reach = max(1, CHUNK_VALUES // len(units)), np.column_stack([gains, abs(origin)])
    for start in range(0, len(classes), step):
        sizes[start : start + step] = abs(weight[classes[start : start + step]]) @ reach
    sizes[:, 1] += abs(bias)
    scale = _typical(_lengths(slopes))
    slopes /= scale
    levels = (levels - np.median(levels[usual])) / scale
    chart = Chart(classes, slopes, levels, ROUNDING * sizes / scale, limits, origin, axes)
    kept = _without_twins(chart, weight, bias)
    return chart if len(kept) == len(classes) else chart.take(kept)


def _unmasked(bias: Floats) -> Ints:
    """The rows that are not masked by a bias such as -1e9, which would say nothing about the scale."""
    sizes = np.sort(abs(bias)).clip(min=1)
    jumps = np.flatnonzero(sizes[2:] > 1e3 * sizes[1:-1])
    return np.flatnonzero(abs(bias) <= (sizes[jumps[0] + 1] if len(jumps) else np.inf))


def _lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _typical(sizes: Floats) -> float:
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _whitening(slopes: Floats, lengths: Floats, least: float) -> Floats:
    """Axes along which the rows' directions spread alike. Those along which they do not spread are left out."""
    triangle, step = slopes[:0], max(4 * slopes.shape[1], CHUNK_VALUES // slopes.shape[1])
    weights = 1 / lengths.clip(min=_typical(lengths))  # so that one huge row does not hide the others
    mean = weights**2 @ slopes / (weights @ weights)
    for start in range(0, len(slopes), step):
        triangle = np.vstack([triangle, (slopes[start : start + step] - mean) * weights[start : start + step, None]])
        triangle = np.asarray(np.linalg.qr(triangle, "r")) if len(triangle) > slopes.shape[1] else triangle
    _, spreads, directions = np.linalg.svd(triangle, full_matrices=False)
    is_real = spreads > max(least * spreads[0], TOLERANCE * weights.max())
    return directions[is_real] / spreads[is_real, None] if is_real.any() else np.zeros_like(directions[:1])


def _centre(slopes: Floats, levels: Floats, sizes: Floats, usual: Ints) -> tuple[Floats, float]:
    """The point at which the scores are most nearly level, and how much they differ there."""
    rows = usual[:: len(usual) // (4 * slopes.shape[1] + 1024) + 1]
    some, heights = slopes[rows] - slopes[rows].mean(axis=0), levels[rows] - levels[rows].mean()
    centre = -np.linalg.lstsq(some, heights, rcond=1e-6)[0]
    spread, size = float(np.std(heights + some @ centre)), float(sizes[rows].max())
    # Where all the scores meet in one point, what is left of their differences is rounding, and no scale to go by.
    return centre, max(spread if spread > 1e-13 * size else 1e-3 * size, 1e-2 * float(np.std(heights))) or 1.0


def _without_twins(chart: Chart, weight: Floats, bias: Floats) -> Ints:
    """The rows that are left when, of those with the same slope, only the highest stays: the first, if they tie."""
    slopes = chart.slopes
    direction = np.random.default_rng(0).normal(size=slopes.shape[1])
    keys, reach = slopes @ (direction / np.linalg.norm(direction)), TWINS * _lengths(slopes) + 4 * chart.noise[:, 0]
    order, is_kept = np.argsort(keys), np.ones(len(keys), bool)
    starts = run_starts(np.append(0, np.cumsum(np.diff(keys[order]) > reach[order[1:]] + reach[order[:-1]])))
    for run in np.flatnonzero(np.diff(starts) > 1):
        rows = np.sort(order[starts[run] : starts[run + 1]])
        while len(rows) > 1:
            is_twin = _lengths(slopes[rows] - slopes[rows[0]]) <= reach[rows] + reach[rows[0]]
            twins, rows = rows[is_twin], rows[~is_twin]
            leads = (weight[chart.classes[twins]] - weight[chart.classes[twins[0]]]) @ chart.origin
            is_kept[np.delete(twins, (leads + (bias[twins] - bias[twins[0]])).argmax())] = False
    return np.flatnonzero(is_kept)
