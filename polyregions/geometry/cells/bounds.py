"""Shrinking a network to a rectangle: units that keep their sign there fold away, and so do classes that lose there.

The bounds are zonotopes. Every value is affine in symbols that range over [-1, 1]: the two coordinates, and one for
each unit that may switch, which stands for the gap between its ReLU and a straight line.
"""

from itertools import pairwise

import numpy as np

from ...basics.arrays import Bools, Floats
from ...basics.errors import NotExactError
from ...forms.planar import PlaneNetwork, Stage
from ..box import Box
from .pieces import SmallNetwork

MOST_UNITS = 4000
MOST_VALUES = 2**24
NOISE = 2.0**-46
CONSTANT = 2  # the row of the constant, among features and among symbols


def shrink(source: PlaneNetwork | SmallNetwork, box: Box, by_class: bool) -> SmallNetwork | None:
    """None if too many units may switch."""
    stages = _stages_of(source) if isinstance(source, SmallNetwork) else source.stages
    most_units = (
        MOST_UNITS if isinstance(source, SmallNetwork) else max(min(MOST_UNITS, MOST_VALUES // source.width), 16)
    )
    origin, reach = ((box[0] + box[1]) / 2, (box[2] + box[3]) / 2), np.array([box[1] - box[0], box[3] - box[2], 2]) / 2
    symbols, sizes = np.diag(reach), reach  # of each feature: its terms in the symbols, and its largest size
    activations, carried = np.array([[1, 0], [0, 1], origin]), np.zeros((3, 0))
    blocks, kept_columns = [], []

    for stage in stages[:-1]:
        inputs, carried = stage(activations, carried, np.arange(len(activations)) == CONSTANT)
        terms = symbols @ inputs
        low, high = _range(terms)
        _require_finite(high - low)
        switching = np.flatnonzero((low < 0) & (high > 0))
        count, features = len(switching), len(inputs)
        if features + count > most_units + 3:
            return None
        activations = np.zeros((features + count, inputs.shape[1]))
        np.multiply(inputs, low >= 0, out=activations[:features])
        activations[features + np.arange(count), switching] = 1
        carried = np.vstack([carried, np.zeros((count, carried.shape[1]))])
        blocks.append(inputs[:, switching])
        kept_columns.append(switching)

        low, high = low[switching], high[switching]
        slope = high / (high - low)
        grown = np.zeros((features + count, features + count))
        grown[:features, :features], grown[:features, features:] = symbols, terms[:, switching] * slope
        grown[CONSTANT, features:] -= slope * low / 2
        np.fill_diagonal(grown[features:, features:], -slope * low / 2)
        symbols, sizes = grown, np.append(sizes, high)

    scores = stages[-1](activations, carried, np.arange(len(activations)) == CONSTANT)[0].clip(min=-1e300)
    _require_finite(scores)
    contenders = (
        np.flatnonzero(_may_win(symbols @ scores, NOISE * sizes @ abs(scores))) if by_class else np.zeros(1, int)
    )
    blocks.append(scores[:, contenders])
    ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
    weights = np.zeros((len(scores), ends[-1]))
    for block, end in zip(blocks, ends):
        weights[: len(block), end - block.shape[1] : end] = block
    noise, classes = NOISE * sizes @ abs(weights), contenders
    if isinstance(source, SmallNetwork):
        firsts = [0, *source.layer_ends]
        columns = np.concatenate([first + kept for first, kept in zip(firsts, [*kept_columns, contenders])])
        noise, classes = np.maximum(noise, source.noise[columns]), source.classes[contenders]
    layer_ends = [end for before, end in pairwise([0, *ends[:-1]]) if end > before]
    return SmallNetwork(weights, layer_ends, classes, origin, noise)


def _require_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise NotExactError("Some of the network's values are not finite.")


def _range(terms: Floats) -> tuple[Floats, Floats]:
    radius = (np.arange(len(terms)) != CONSTANT).astype(float) @ abs(terms)
    return terms[CONSTANT] - radius, terms[CONSTANT] + radius


def _may_win(terms: Floats, noise: Floats) -> Bools:
    champion = terms[CONSTANT].argmax()
    _, lead = _range(terms - terms[:, champion, None])
    level = noise + noise[champion]
    return np.where(np.arange(len(lead)) <= champion, lead >= -level, lead > level)


def _stages_of(network: SmallNetwork) -> list[Stage]:
    """A small network carries the sums of all its later columns."""
    weights, firsts = network.weights, [0, *network.layer_ends, network.weights.shape[1]]

    def enter(points: Floats, _: Floats, is_point: Bools) -> tuple[Floats, Floats]:
        sums = np.c_[points - np.outer(is_point, network.origin), is_point] @ weights[:3]
        return sums[:, : firsts[1]], sums[:, firsts[1] :]

    def after(start: int, stop: int, end: int) -> Stage:
        def stage(activations: Floats, carried: Floats, _: Bools) -> tuple[Floats, Floats]:
            alive = np.flatnonzero(activations.any(axis=0))
            carried += activations.take(alive, axis=1) @ weights[3 + start + alive, stop:]
            return carried[:, : end - stop], carried[:, end - stop :]

        return stage

    return [enter, *map(after, firsts, firsts[1:], firsts[2:])]
