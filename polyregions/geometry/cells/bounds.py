"""Shrinking a network to a rectangle: units that keep their sign there fold away, and so do classes that lose there.

The bounds are zonotopes. On a rectangle, the ReLU of a unit that may switch is a straight line of its input, plus a
bend that stays within a narrow range. Every value is affine in the two coordinates and the bends before it, and those
same terms are the weights of the smaller network.

    line = slope · input        bend = ReLU(input) - line        0 <= bend <= gap
"""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import inlined, jitable, kernel, uncounted
from ...basics.errors import NotExactError
from ...basics.products import add_product
from ...forms.planar import Layer, PlaneNetwork
from ..box import Box
from ..predicates import Point

MOST_UNITS = 4000
MOST_VALUES = 2**24
NOISE = 2.0**-46
SLOPES = 64  # lines have few bits, so that terms which cancel exactly in the model do so here
X, Y, CONSTANT, BENDS = range(4)  # the first rows of terms
MIDDLE, RADIUS, SIZE, SLOPE, ROUNDING, FACTOR = range(6)  # the rows of ranges
TOO_MANY = -1


class SmallNetwork(NamedTuple):
    """Columns are units in layer order, and then scores. Each is a weighted sum of the rows before its layer.

    The rows are x - origin[0], y - origin[1], 1, and then each unit's bend.
    """

    weights: Floats  # (BENDS + units, units + scores)
    slopes: Floats  # (units,)
    layer_ends: Ints
    classes: Ints  # (scores,)
    origin: Point
    noise: Floats  # (units + scores,): how far rounding may have moved each column


class Ranges(NamedTuple):
    """On the present rectangle."""

    rows: Floats  # (3, rows): the middle and radius of each, and the size that its rounding goes by
    columns: Floats  # (6, columns): the same, the slope of each one's line, its noise, and room to work in
    places: Ints  # the columns that are kept: one for each bend, and then the scores that may win

    @classmethod
    def empty(cls, units: int, columns: int) -> "Ranges":
        return cls(np.empty((3, BENDS + units)), np.empty((6, columns)), np.empty(units + columns, np.int64))


@inlined
def _begin(box: Box, ranges: Ranges) -> Point:
    """Returns the origin."""
    rows = ranges.rows
    for axis in range(2):
        rows[MIDDLE, axis] = 0.0
        rows[RADIUS, axis] = rows[SIZE, axis] = (box[2 * axis + 1] - box[2 * axis]) / 2
    rows[MIDDLE, CONSTANT], rows[RADIUS, CONSTANT], rows[SIZE, CONSTANT] = 1.0, 0.0, 1.0
    return (box[0] + box[1]) / 2, (box[2] + box[3]) / 2


@uncounted
def _sift(terms: Floats, rows: int, start: int, stop: int, are_scores: bool, ranges: Ranges) -> int:
    """Keep the columns that may switch, or win. Returns `rows` plus their number, or TOO_MANY."""
    by_row, by_column, places = ranges
    for part in range(3):
        for column in range(start, stop):
            by_column[part, column] = 0.0
        add_product(by_column[part][start:stop], by_row[part][:rows], terms, 0, start, part != MIDDLE)
    champion, kept = start, rows
    for column in range(start, stop):
        by_column[ROUNDING, column] = max(by_column[ROUNDING, column], NOISE * by_column[SIZE, column])
        champion = column if by_column[MIDDLE, column] > by_column[MIDDLE, champion] else champion

    for column in range(start, stop):
        if are_scores:
            lead, level = 0.0, by_column[ROUNDING, column] + by_column[ROUNDING, champion]
            for row in range(rows):
                term = terms[row, column] - terms[row, champion]
                lead += by_row[MIDDLE, row] * term + by_row[RADIUS, row] * abs(term)
            if lead >= -level if column <= champion else lead > level:
                places[kept - BENDS], kept = column, kept + 1
            continue
        middle, radius = by_column[MIDDLE, column], by_column[RADIUS, column]
        low, high = middle - radius, middle + radius
        by_column[SLOPE, column] = 1.0 if low >= 0 else 0.0
        if -np.inf < low < 0 < high < np.inf:
            if kept == by_row.shape[1]:
                return TOO_MANY
            by_column[SLOPE, column] = slope = int(high / (high - low) * SLOPES + 0.5) / SLOPES
            by_row[MIDDLE, kept] = by_row[RADIUS, kept] = max(-slope * low, (1 - slope) * high) / 2
            by_row[SIZE, kept], places[kept - BENDS], kept = high - low, column, kept + 1
    return kept


@jitable
def shrunk(network: SmallNetwork, box: Box, terms: Floats, ranges: Ranges) -> SmallNetwork:
    """On a rectangle within its own. `terms` is room to work in. An old bend is a line, plus any new bend."""
    weights, slopes, layer_ends, classes, _, noise = network
    by_column, places, columns = ranges.columns, ranges.places, len(noise)
    origin = _begin(box, ranges)
    x, y = origin[0] - network.origin[0], origin[1] - network.origin[1]
    for column in range(columns):
        terms[X, column], terms[Y, column] = weights[X, column], weights[Y, column]
        terms[CONSTANT, column] = weights[CONSTANT, column] + (x * weights[X, column] + y * weights[Y, column])
        by_column[ROUNDING, column] = noise[column]

    new_ends, layers, rows, start = np.empty(len(layer_ends), np.int64), 0, BENDS, 0
    for stop in layer_ends:
        grown = _sift(terms, rows, start, stop, False, ranges)
        for row in range(rows):
            for unit in range(np.uint64(start), np.uint64(stop)):
                by_column[FACTOR, unit] = terms[row, unit] * (by_column[SLOPE, unit] - slopes[unit])
            add_product(terms[row][stop:columns], by_column[FACTOR][start:stop], weights, BENDS + start, stop, False)
        for row in range(rows, grown):
            source = BENDS + places[row - BENDS]
            for column in range(np.uint64(stop), np.uint64(columns)):
                terms[row, column] = weights[source, column]
        new_ends[layers], layers, rows, start = grown - BENDS, layers + (grown > rows), grown, stop

    units, kept = rows - BENDS, _sift(terms, rows, start, columns, True, ranges) - BENDS
    small = SmallNetwork(
        np.empty((rows, kept)),
        np.empty(units),
        new_ends[:layers],
        np.empty(kept - units, np.int64),
        origin,
        np.empty(kept),
    )
    for column in range(kept):
        small.noise[column] = by_column[ROUNDING, places[column]]
        if column < units:
            small.slopes[column] = by_column[SLOPE, places[column]]
        else:
            small.classes[column - units] = classes[places[column] - start]
    first = layer = 0
    for row in range(rows):
        if row - BENDS >= first:
            first, layer = new_ends[layer], layer + 1
        for column in range(np.uint64(first), np.uint64(kept)):
            small.weights[row, column] = terms[row, np.uint64(places[column])]
    return small


@kernel(lambda terms, *_: 5e-6 * terms.shape[1], compile_seconds=0.6)
def _sift_layer(terms: Floats, are_scores: bool, ranges: Ranges) -> int:
    return _sift(terms, len(terms), 0, terms.shape[1], are_scores, ranges)


def small_network(network: PlaneNetwork, box: Box, by_class: bool) -> SmallNetwork | None:
    """None if too many units may switch. Without `by_class`, only the first score is kept."""
    ranges = Ranges.empty(max(min(MOST_UNITS, MOST_VALUES // network.width), 16), 0)
    origin, is_point = _begin(box, ranges), np.arange(ranges.rows.shape[1]) == CONSTANT
    terms, carried = network.stages[0](np.array([[1, 0], [0, 1], origin]), np.zeros((3, 0)), is_point[:BENDS])
    blocks, facts = [], []
    for stage in [*network.stages[1:], None]:
        if stage is None:
            terms = terms[:, : None if by_class else 1].clip(min=-1e300)  # a masked class
        rows, width = terms.shape
        ranges = Ranges(ranges.rows, np.zeros((6, width)), np.empty(rows + width, np.int64))
        grown = _sift_layer(np.ascontiguousarray(terms), stage is None, ranges)
        if not np.isfinite(abs(ranges.columns[MIDDLE]) + ranges.columns[RADIUS]).all():
            raise NotExactError("Some of the network's values are not finite.")
        if grown == TOO_MANY:
            return None
        kept, slopes = ranges.places[rows - BENDS : grown - BENDS], ranges.columns[SLOPE]
        blocks.append(terms.take(kept, axis=1))
        facts.append(ranges.columns.take(kept, axis=1))
        if isinstance(stage, Layer):  # where dead units can be left out, and a bend's row is one of the weight's
            alive, onward = slopes.nonzero()[0], np.empty((grown, len(stage.bias)))
            np.matmul(terms.take(alive, axis=1) * slopes[alive], stage.weight[alive], out=onward[:rows])
            onward[CONSTANT] += stage.bias
            terms, onward[rows:] = onward, stage.weight[kept]
        elif stage:
            activations = np.zeros((grown, width))
            np.multiply(terms, slopes, out=activations[:rows])
            activations[np.arange(rows, grown), kept] = 1
            carried = np.vstack([carried, np.zeros((grown - len(carried), carried.shape[1]))])
            terms, carried = stage(activations, carried, is_point[:grown])

    ends = np.cumsum([block.shape[1] for block in blocks])
    weights, by_column = np.zeros((len(terms), ends[-1])), np.hstack(facts)
    for block, end in zip(blocks, ends):
        weights[: len(block), end - block.shape[1] : end] = block
    layer_ends = np.array(sorted({*ends[:-1].tolist()} - {0}), np.int64)
    return SmallNetwork(weights, by_column[SLOPE, : len(terms) - BENDS], layer_ends, kept, origin, by_column[ROUNDING])
