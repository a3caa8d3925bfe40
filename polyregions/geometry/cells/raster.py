"""Finishing a rectangle at once, where few splits are left in it and all are parallel to the axes.

The splits' lines make a small grid. Every leaf adds its value to a block of that grid, which gives each class's score
in each place far more cheaply than cutting does. The rectangle is then cut only where the winner changes.

Coordinates here are ranks: the n-th distinct line across an axis lies at n.
"""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import inlined, uncounted
from ...forms.planar import FEATURE, FIRST, FIRST_SCORE, LEAF, ROOT, SECOND, SplitTrees
from ..box import Box
from .mesh import NO_CELL, OWNER, TIED, MeshArrays, split_cell

MOST_NODES = 4096  # in a rectangle that is finished this way
MOST_PLACES = 2**17
LINES = MOST_NODES // 2 + 2
ITEM, LOW_X, LOW_Y, HIGH_X, HIGH_Y = range(5)  # the columns of blocks: a node or a cell, and its places in the grid


class Raster(NamedTuple):
    """Grids are flat, row after row, with one column and one row to spare."""

    places: Ints  # (2, ranks): of the present lines in the grid, counted from 1; 0 for all others
    lines: Ints  # (2, LINES): the rank of each line in the grid
    counts: Ints  # (2,): of those
    leaves: Ints  # (MOST_NODES, 5): blocks whose ITEM is a row of values
    firsts: Ints  # (MOST_NODES,): the first score of each leaf's tree
    pending: Ints  # (2 * LINES, 5): blocks
    column: Floats  # (LINES,): the running sum of each column
    steps: Floats  # (MOST_PLACES,): the corners of the leaves' blocks, whose running sums are the scores
    best: Floats  # (MOST_PLACES,)
    winners: Ints  # (MOST_PLACES,): below TIED, a number of its own for each place that is tied
    upright: Ints  # (MOST_PLACES,): the changes of winner across each line between columns, counted from the bottom
    level: Ints  # (MOST_PLACES,): and across each line between rows, counted from the left

    @classmethod
    def empty(cls, ranks: int) -> "Raster":
        return cls(
            np.zeros((2, ranks), np.int32),
            np.empty((2, LINES), np.int32),
            np.zeros(2, np.int64),
            np.empty((MOST_NODES, 5), np.int32),
            np.empty(MOST_NODES, np.int32),
            np.empty((2 * LINES, 5), np.int32),
            np.empty(LINES),
            np.empty(MOST_PLACES),
            np.empty(MOST_PLACES),
            *np.empty((3, MOST_PLACES + 1), np.int32),
        )


def rank(forest: SplitTrees, directions: Floats, box: Box) -> list[Floats]:
    """Make the features 0 for x and 1 for y, and the levels ranks. Returns each axis' coordinates by rank."""
    links, levels = forest.links, forest.levels
    axes = np.append(directions[:, 0] == 0, LEAF).astype(np.int8)[links[:, FEATURE]]
    flipped = np.flatnonzero(np.append(directions[:, :2].sum(axis=1) < 0, False)[links[:, FEATURE]])
    links[:, FEATURE] = axes
    links[flipped, FIRST:], levels[flipped] = links[flipped, :FEATURE:-1], -levels[flipped]
    coordinates = []
    for axis in range(2):
        splits = np.flatnonzero(axes == axis)
        distinct, ranks = np.unique(levels[splits], return_inverse=True)
        levels[splits] = ranks + 1
        coordinates.append(np.concatenate([[box[2 * axis]], distinct, [box[2 * axis + 1]]]))
    return coordinates


@uncounted
def find_grid(links: Ints, levels: Floats, start: int, stop: int, raster: Raster) -> bool:
    """Of the nodes from start to stop. Returns whether it is small enough."""
    places, lines, counts = raster.places, raster.lines, raster.counts
    for axis in range(2):
        for line in range(counts[axis]):
            places[axis, lines[axis, line]] = 0
    low_x = low_y = places.shape[1]
    high_x = high_y = 0
    for node in range(start, stop):
        if links[node, FEATURE] != LEAF:
            axis, line = links[node, FEATURE], int(levels[node])
            places[axis, line] = 1
            low_x, high_x = (low_x, high_x) if axis else (min(low_x, line), max(high_x, line))
            low_y, high_y = (min(low_y, line), max(high_y, line)) if axis else (low_y, high_y)
    for axis, (low, high) in enumerate(((low_x, high_x), (low_y, high_y))):
        count = 0
        for line in range(low, high + 1):
            lines[axis, count] = line
            count += places[axis, line]
        for place in range(count):
            places[axis, lines[axis, place]] = place + 1
        counts[axis] = count
    return (counts[0] + 2) * (counts[1] + 2) <= MOST_PLACES


@uncounted
def lay_out(links: Ints, levels: Floats, roots: Ints, raster: Raster) -> int:
    """Find each leaf's block, and return how many there are."""
    counts, leaves, pending, count = raster.counts, raster.leaves, raster.pending, 0
    for tree in range(len(roots)):
        _set_block(pending, 0, roots[tree, ROOT], 0, 0, counts[0] + 1, counts[1] + 1)
        top = 0
        while top >= 0:
            node = pending[top, ITEM]
            axis = links[node, FEATURE]
            if axis == LEAF:
                for column in range(5):
                    leaves[count, column] = pending[top, column]
                leaves[count, ITEM], raster.firsts[count] = links[node, FIRST], roots[tree, FIRST_SCORE]
                top, count = top - 1, count + 1
            else:
                place = raster.places[axis, int(levels[node])]
                _divide(pending, top, axis, place, links[node, FIRST], links[node, SECOND])
                top += 1
    return count


@inlined
def _set_block(blocks: Ints, row: int, item: int, low_x: int, low_y: int, high_x: int, high_y: int) -> None:
    blocks[row, ITEM], blocks[row, LOW_X], blocks[row, LOW_Y] = item, low_x, low_y
    blocks[row, HIGH_X], blocks[row, HIGH_Y] = high_x, high_y


@inlined
def _divide(blocks: Ints, row: int, axis: int, place: int, lower: int, upper: int) -> None:
    """The block in this row becomes its lower part, and the next row its upper part. Either may be empty."""
    _set_block(blocks, row + 1, upper, blocks[row, LOW_X], blocks[row, LOW_Y], blocks[row, HIGH_X], blocks[row, HIGH_Y])
    place = min(max(place, blocks[row, LOW_X + axis]), blocks[row, HIGH_X + axis])
    blocks[row, ITEM], blocks[row, HIGH_X + axis], blocks[row + 1, LOW_X + axis] = lower, place, place


@uncounted
def enter_class(
    each: int, is_first: bool, bias: float, values: Floats, count: int, noise: float, raster: Raster
) -> None:
    """Add up a class's score in every place, and let it take those where it beats the classes before it."""
    leaves, steps, best, column, winners = raster.leaves, raster.steps, raster.best, raster.column, raster.winners
    width, height = raster.counts[0] + 2, raster.counts[1] + 1
    for place in range(width * (height + 1)):
        steps[place] = 0.0
    for leaf in range(count):
        own = each - raster.firsts[leaf]
        value = values[leaves[leaf, ITEM], own] if 0 <= own < values.shape[1] else 0.0
        if value != 0:
            low, high = leaves[leaf, LOW_Y] * width, leaves[leaf, HIGH_Y] * width
            steps[low + leaves[leaf, LOW_X]] += value
            steps[low + leaves[leaf, HIGH_X]] -= value
            steps[high + leaves[leaf, LOW_X]] -= value
            steps[high + leaves[leaf, HIGH_X]] += value
    for x in range(width):
        column[x] = bias
    for y in range(height):
        start, total = y * width, 0.0
        row_steps, row_best, row_winners = steps[start:], best[start:], winners[start:]
        for x in range(width):
            total += row_steps[x]
            column[x] += total
        if is_first:
            for x in range(width):
                row_best[x], row_winners[x] = column[x], each
            continue
        for x in range(width):
            score, leading, winner = column[x], row_best[x], row_winners[x]
            winner = np.int32(TIED - 1 - start - x) if score > leading - noise else winner
            row_winners[x], row_best[x] = np.int32(each) if score > leading + noise else winner, max(score, leading)


@uncounted
def cut_by_winners(arrays: MeshArrays, cell: int, raster: Raster) -> None:
    """Always along the line that is a boundary for the greatest share of its length."""
    lines, pending, winners = raster.lines, raster.pending, raster.winners
    width, height = raster.counts[0] + 2, raster.counts[1] + 1
    upright, level = raster.upright, raster.level
    for x in range(width):
        upright[x] = 0
    for y in range(height):
        start, total = y * width, 0
        here, right, below = winners[start:], winners[start + 1 :], winners[max(start - width, 0) :]
        before, after, along = upright[start + 1 :], upright[start + width + 1 :], level[start:]
        for x in range(width - 1):
            after[x] = before[x] + (here[x] != right[x])
        for x in range(width):
            along[x] = total
            total += here[x] != below[x]

    _set_block(pending, 0, cell, 0, 0, width - 1, height)
    top = 1
    while top:
        cell, low_x, low_y = pending[top - 1, ITEM], pending[top - 1, LOW_X], pending[top - 1, LOW_Y]
        high_x, high_y = pending[top - 1, HIGH_X], pending[top - 1, HIGH_Y]
        most, axis, place = 0, 0, 0
        for x in range(low_x + 1, high_x):
            length = (upright[high_y * width + x] - upright[low_y * width + x]) * (high_x - low_x)
            if length > most:
                most, axis, place = length, 0, x
        for y in range(low_y + 1, high_y):
            length = (level[y * width + high_x] - level[y * width + low_x]) * (high_y - low_y)
            if length > most:
                most, axis, place = length, 1, y
        if most == 0:
            arrays.cells[cell, OWNER], top = max(winners[low_y * width + low_x], TIED), top - 1
            continue
        line = 1.0 - axis, float(axis), -float(lines[axis, place - 1]), 0.0
        lower, upper = split_cell(arrays, cell, line, (0.0, 0.0), False)
        if lower == NO_CELL:  # the mesh is full
            return
        _divide(pending, top - 1, axis, place, lower, upper)
        top += 1
