"""Shrinking a network to rectangles: units that keep their sign there fold away, and so do classes that lose there.

The bounds are zonotopes. On a rectangle, the ReLU of a unit that may switch is a straight line of its input, plus a
bend that stays within a narrow range. Every value is affine in the two coordinates and the bends before it, and those
same coefficients are the weights of the smaller network.

    line = slope · input        bend = ReLU(input) - line        0 <= bend <= gap
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.errors import NotExactError
from ...forms.planar import PlaneNetwork, Stage
from ..box import Box
from .pieces import SmallNetwork

MOST_UNITS = 4000
MOST_VALUES = 2**24
NOISE = 2.0**-46
SLOPES = 64  # lines have few bits, so that terms which cancel exactly in the model do so here
CONSTANT = 2  # among a rectangle's first three rows
MIDDLE, RADIUS, SIZE = range(3)  # of a row

# From a layer's inputs, the slopes of its lines in each rectangle, and the units whose bends get new rows: the next inputs.
Step = Callable[[Floats, Floats, Ints], Floats]


class _Rows:
    """The rectangles are worked on together. Each has rows for x, y and the constant, and one for each of its bends."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self.count, self.owners = len(boxes), np.zeros(0, np.intp)
        self.origins = [((x_min + x_max) / 2, (y_min + y_max) / 2) for x_min, x_max, y_min, y_max in boxes]
        self.points = np.array([[(1, 0), (0, 1), origin] for origin in self.origins]).reshape(-1, 2)
        self.is_point = np.arange(3 * self.count) % 3 == CONSTANT
        self.table = np.zeros((3, self.count, 0))  # for each rectangle and row, or zeros if it is another's
        radii = np.array([(x_max - x_min, y_max - y_min, 0) for x_min, x_max, y_min, y_max in boxes]).ravel() / 2
        self.add(np.arange(self.count).repeat(3), self.is_point * 1.0, radii, radii + self.is_point)

    def add(self, owners: Ints, middles: Floats, radii: Floats, sizes: Floats) -> None:
        """The range of each new row, and the size that its rounding goes by."""
        columns = np.array([middles, radii, sizes])[:, None] * (owners == np.arange(self.count)[:, None])
        self.table, self.owners = np.concatenate([self.table, columns], axis=2), np.concatenate([self.owners, owners])

    def range_of(self, terms: Floats) -> tuple[Floats, Floats]:
        middle, radius = self.table[MIDDLE] @ terms, self.table[RADIUS] @ abs(terms)
        return middle - radius, middle + radius

    def noise_of(self, terms: Floats) -> Floats:
        return NOISE * self.table[SIZE] @ abs(terms)

    def may_win(self, scores: Floats, least_noise: Floats | float) -> Bools:
        champion, noise = (self.table[MIDDLE] @ scores).argmax(axis=1), np.maximum(self.noise_of(scores), least_noise)
        _, lead = self.range_of(scores - scores[np.arange(len(scores)), champion[self.owners], None])
        level = noise + noise[np.arange(self.count), champion, None]
        return np.where(np.arange(scores.shape[1]) <= champion[:, None], lead >= -level, lead > level)


class _Block(NamedTuple):
    """The columns of a layer that any rectangle keeps."""

    terms: Floats  # (rows so far, columns)
    is_kept: Bools  # (rectangles, columns)
    places: Ints  # (columns,): in the layer

    @classmethod
    def of(cls, terms: Floats, is_kept: Bools) -> "_Block":
        (places,) = is_kept.any(axis=0).nonzero()
        return cls(terms.take(places, axis=1), is_kept.take(places, axis=1), places)


def shrink(
    source: PlaneNetwork | SmallNetwork, boxes: Sequence[Box], by_class: bool
) -> list[SmallNetwork | int] | None:
    """For each rectangle, the network there, or the class that wins all of it. None if too many units may switch."""
    rows, blocks, slopes = _Rows(boxes), [], [np.zeros(3 * len(boxes))]
    if isinstance(source, SmallNetwork):
        (terms, steps), most_units = _small_steps(source, rows), MOST_UNITS
    else:
        (terms, steps), most_units = _stage_steps(source, rows), max(min(MOST_UNITS, MOST_VALUES // source.width), 16)
    for step in steps:
        low, high = rows.range_of(terms)
        spread, is_switching = _finite(high - low), (low < 0) & (high > 0)
        owners, units = is_switching.nonzero()
        if len(terms) + len(units) > (most_units + 3) * len(boxes):
            return None
        blocks.append(_Block.of(terms, is_switching))
        slope = np.where(is_switching, np.rint(high / spread * SLOPES) / SLOPES, low >= 0)
        terms = step(terms, slope, units)
        slopes.append(slope[owners, units])
        half_gaps = np.maximum(-slope * low, (1 - slope) * high)[owners, units] / 2
        rows.add(owners, half_gaps, half_gaps, spread[owners, units])
    scores = _finite(terms.clip(min=-1e300))
    noise = source.noise[source.units :] if isinstance(source, SmallNetwork) else 0.0
    blocks.append(_Block.of(scores, rows.may_win(scores, noise) if by_class else np.ones((len(boxes), 1), bool)))
    return _networks(source, rows, blocks, np.concatenate(slopes), by_class)


def _networks(
    source: PlaneNetwork | SmallNetwork, rows: _Rows, blocks: list[_Block], slopes: Floats, by_class: bool
) -> list[SmallNetwork | int]:
    ends = list(accumulate(len(block.places) for block in blocks))
    weights, is_kept = np.zeros((len(slopes), ends[-1])), np.concatenate([block.is_kept for block in blocks], axis=1)
    for block, end in zip(blocks, ends):
        weights[: len(block.terms), end - len(block.places) : end] = block.terms
    noise, classes = rows.noise_of(weights), blocks[-1].places
    if isinstance(source, SmallNetwork):
        columns = np.concatenate([first + block.places for first, block in zip([0, *source.layer_ends], blocks)])
        noise, classes = np.maximum(noise, source.noise[columns]), source.classes[classes]

    networks: list[SmallNetwork | int] = []
    for box, origin in enumerate(rows.origins):
        contenders = classes[blocks[-1].is_kept[box]]
        if by_class and len(contenders) == 1:
            networks.append(int(contenders[0]))
            continue
        (own,), (columns,) = (rows.owners == box).nonzero(), is_kept[box].nonzero()
        layer_ends = sorted({*columns.searchsorted(ends[:-1]).tolist()} - {0})
        kept = weights.take(own, axis=0).take(columns, axis=1)
        networks.append(SmallNetwork(kept, slopes[own[3:]], layer_ends, contenders, origin, noise[box, columns]))
    return networks


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise NotExactError("Some of the network's values are not finite.")
    return values


def _stage_steps(network: PlaneNetwork, rows: _Rows) -> tuple[Floats, list[Step]]:
    first, carried = network.stages[0](rows.points, np.zeros((len(rows.points), 0)), rows.is_point)

    def step(stage: Stage, terms: Floats, slopes: Floats, units: Ints) -> Floats:
        nonlocal carried
        activations, is_point = (
            np.zeros((len(terms) + len(units), terms.shape[1])),
            np.zeros(len(terms) + len(units), bool),
        )
        np.multiply(terms, slopes if len(slopes) == 1 else slopes[rows.owners], out=activations[: len(terms)])
        activations[np.arange(len(terms), len(activations)), units], is_point[: len(rows.is_point)] = 1, rows.is_point
        terms, carried = stage(activations, np.vstack([carried, np.zeros((len(units), carried.shape[1]))]), is_point)
        return terms

    return first, [partial(step, stage) for stage in network.stages[1:]]


def _small_steps(network: SmallNetwork, rows: _Rows) -> tuple[Floats, list[Step]]:
    """A small network carries the sums of all its later columns. An old bend is a line plus a new bend, if any."""
    weights, firsts = network.weights, [0, *network.layer_ends, network.weights.shape[1]]
    sums = (rows.points - rows.is_point[:, None] * network.origin) @ weights[:2]
    sums[CONSTANT::3] += weights[CONSTANT]

    def step(start: int, stop: int, end: int, terms: Floats, slopes: Floats, units: Ints) -> Floats:
        nonlocal sums
        onward, lines = weights[3 + start : 3 + stop, stop:], (slopes - network.slopes[start:stop])[rows.owners]
        lines *= terms
        before, sums = sums, np.empty((len(terms) + len(units), onward.shape[1]))
        np.matmul(lines, onward, out=sums[: len(terms)])
        sums[: len(terms)] += before[:, stop - start :]
        sums[len(terms) :] = onward[units]
        return sums[:, : end - stop]

    return sums[:, : firsts[1]], [partial(step, *layer) for layer in zip(firsts, firsts[1:], firsts[2:])]
