"""Two axes along which data keeps its classes.

The axes are combinations of linear scores: the model's own, or those of a logistic regression on its predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints
from .components import Centred, leading_signs

MOST_ROWS, MOST_CLASSES = 2048, 64  # that the axes are fitted to
FITTING_STEPS, TURNING_STEPS = 30, 15
TYPICAL_LEAD = 8.0  # scores are scaled to this, at which their likelihood nearly counts the points that are kept
NEGLIGIBLE = 1e-7


class Scoring(NamedTuple):
    """The scores `(x - mean) @ weight.T + bias`."""

    weight: Floats
    bias: Floats


def separating_axes(data: Centred, rows: Ints, classes: Ints, own: Scoring | None) -> Floats | None:
    """(features, 2) directions whose coordinates are uncorrelated, of variance 1. None if the data spans no plane.

    `classes` are the model's answers at those `rows`, and `own` is a linear model's scoring, in raw units.
    """
    counts = np.bincount(classes)
    common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(counts))])
    if len(common) < 2:
        return None
    used = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(classes, common)))[:MOST_ROWS]
    sample, wanted = data.take(rows[used]), classes[used, None] == common
    weight, bias = _logistic(sample, wanted) if own is None else (own.weight[common] * data.units, own.bias[common])
    weight = (weight - weight.mean(axis=0)) * data.varies

    whitened, sizes, turn = np.linalg.svd(sample.times(weight.T), full_matrices=False)
    rank = np.count_nonzero(sizes > NEGLIGIBLE * sizes[0])
    axes = weight.T @ turn[:rank].T / sizes[:rank]
    if rank > 2:
        axes = axes @ _best_two(whitened[:, :rank], sizes[:rank, None] * turn[:rank], bias, wanted)
    elif rank == 1:  # two classes need one axis, so the other shows what varies most
        spare = data.principal_directions()
        triangle = np.linalg.qr(data.times(np.hstack([axes, spare]))).R
        axes = np.column_stack([axes, spare[:, np.linalg.norm(triangle[1:, 1:], axis=0).argmax()]])
    triangle = np.linalg.qr(data.times(axes)).R
    if triangle.shape != (2, 2) or abs(triangle[1, 1]) <= NEGLIGIBLE * abs(triangle[0, 1]):
        return None
    axes = axes @ np.linalg.inv(triangle) * data.table.shape[0] ** 0.5
    return axes * leading_signs(axes)


def _logistic(sample: Centred, wanted: np.ndarray) -> Scoring:
    def cost(parameters: Floats) -> tuple[float, Floats]:
        weight = parameters[:-1]
        loss, slopes = _cross_entropy(sample.times(weight) + parameters[-1], wanted)
        return loss + (weight**2).sum() / 2, np.vstack([sample.transposed_times(slopes) + weight, slopes.sum(axis=0)])

    found = _minimum(cost, np.zeros((len(sample.mean) + 1, wanted.shape[1])), FITTING_STEPS)
    return Scoring(found[:-1].T, found[-1])


def _best_two(whitened: Floats, loadings: Floats, bias: Floats, wanted: np.ndarray) -> Floats:
    """The two combinations of the whitened scores that keep most classes when the scores are projected onto them."""
    runner_up, best = np.sort(whitened @ loadings + bias, axis=1)[:, -2:].T
    scale = TYPICAL_LEAD / (np.mean(best - runner_up) or 1)

    def cost(axes: Floats) -> tuple[float, Floats]:
        inverse = np.linalg.pinv(axes)
        loss, slopes = _cross_entropy(scale * (whitened @ axes @ (inverse @ loadings) + bias), wanted)
        by_projection = scale * whitened.T @ slopes @ loadings.T
        slope = (by_projection + by_projection.T) @ inverse.T
        return loss, slope - axes @ (inverse @ slope)

    return _minimum(cost, np.eye(len(loadings), 2), TURNING_STEPS)


def _cross_entropy(scores: Floats, wanted: np.ndarray) -> tuple[float, Floats]:
    """With its slope by each score."""
    from scipy.special import log_softmax

    logarithms = log_softmax(np.asfortranarray(scores), axis=1)  # which reduces short rows much faster
    return -logarithms[wanted].sum(), np.exp(logarithms) - wanted


def _minimum(cost: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int) -> Floats:
    from scipy.optimize import minimize

    def flat_cost(values: Floats) -> tuple[float, Floats]:
        value, slope = cost(values.reshape(start.shape))
        return value, slope.ravel()

    found = minimize(flat_cost, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return found.x.reshape(start.shape)
