"""Cutting one cell by a small network's units and then by its scores, depth first."""

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, jitable
from ..predicates import Point
from .bounds import BENDS, SmallNetwork
from .mesh import NO_CELL, OWNER, TOLERANCE, A, B, C, Function, MeshArrays, load_corners, split_cell

CELL, NEXT_UNIT = range(2)  # the columns of the pieces that wait


@inlined
def _function(a: float, b: float, c: float, noise: float, slack: Point) -> Function:
    return a, b, c, noise + abs(a) * slack[0] + abs(b) * slack[1]


@inlined
def _extremes(function: Function, corners: Floats, count: int) -> tuple[float, float]:
    least, most = np.inf, -np.inf
    for corner in range(count):
        value = function[A] * corners[corner, 0] + function[B] * corners[corner, 1] + function[C]
        least, most = value if value < least else least, value if value > most else most
    return least, most


@inlined
def _add_bend(maps: Floats, piece: int, gain: float, function: Function, onward: Floats, first: int) -> None:
    if gain != 0:
        a, b, c = gain * function[A], gain * function[B], gain * function[C]
        for column in range(np.uint64(first), np.uint64(len(onward))):
            weight = onward[column]
            maps[piece, A, column] += a * weight
            maps[piece, B, column] += b * weight
            maps[piece, C, column] += c * weight


@jitable
def cut_pieces(network: SmallNetwork, slack: Point, arrays: MeshArrays, root: int) -> None:
    """Until every piece is affine and has one winner, who then owns it.

    Each piece holds the affine map of all later columns, to which each unit's bend adds by rank one.
    """
    weights, slopes, layer_ends, classes, origin, noise = network
    units, columns = len(slopes), len(noise)
    maps = np.empty((units + 1, 3, columns))  # a stack, because a piece waits only while its sibling is cut further
    for row in range(3):
        for column in range(columns):  # to assign a whole array would take seconds to compile
            maps[0, row, column] = weights[row, column]
    waiting = np.empty((units + 1, 2), np.int64)
    waiting[0, CELL], waiting[0, NEXT_UNIT] = root, 0
    corners = np.empty((64, 2))
    top = steps = 0
    while top >= 0:
        cell, unit, count = waiting[top, CELL], waiting[top, NEXT_UNIT], 0
        layer = 0
        while cell != NO_CELL:
            steps = heed_interrupt(steps, QUICK_STEPS, 1 + columns // 32)
            if count == 0:
                count = load_corners(arrays, cell, origin, corners)
                if count > len(corners):
                    corners, count = np.empty((2 * count, 2)), 0
                    continue
            if unit == units:
                break
            function = _function(maps[top, A, unit], maps[top, B, unit], maps[top, C, unit], noise[unit], slack)
            least, most = _extremes(function, corners, count)
            while layer_ends[layer] <= unit:
                layer += 1
            is_on, onward, first = most > function[TOLERANCE], weights[BENDS + unit], layer_ends[layer]
            if is_on and least < -function[TOLERANCE]:
                waiting[top, CELL], cell = split_cell(arrays, cell, function, origin, False)
                waiting[top, NEXT_UNIT], count = unit + 1, 0
                for row in range(3):
                    for column in range(np.uint64(unit + 1), np.uint64(columns)):
                        maps[top + 1, row, column] = maps[top, row, column]
                _add_bend(maps, top, -slopes[unit], function, onward, first)
                top += 1
            _add_bend(maps, top, (1.0 if is_on else 0.0) - slopes[unit], function, onward, first)
            unit += 1
        if cell != NO_CELL:
            winner, rival = _contest(maps[top], units, noise, slack, corners, count)
            arrays.cells[cell, OWNER] = classes[winner - units]
            if rival != NO_CELL:
                _cut_by_scores(maps[top], units, classes, origin, noise, slack, arrays, cell)
        top -= 1


@inlined
def _lead(scores: Floats, column: int, other: int, noise: Floats, slack: Point) -> Function:
    a, b, c = (
        scores[A, column] - scores[A, other],
        scores[B, column] - scores[B, other],
        scores[C, column] - scores[C, other],
    )
    return _function(a, b, c, noise[column] + noise[other], slack)


@inlined
def _contest(scores: Floats, first: int, noise: Floats, slack: Point, corners: Floats, count: int) -> tuple[int, int]:
    """The column that wins in the middle, and the one that beats it most elsewhere, if any does."""
    x = y = 0.0
    for corner in range(count):
        x, y = x + corners[corner, 0] / count, y + corners[corner, 1] / count
    champion, best = first, -np.inf
    for column in range(first, scores.shape[1]):
        value = scores[A, column] * x + scores[B, column] * y + scores[C, column]
        if value > best:
            champion, best = column, value
    winner, rival, largest = champion, NO_CELL, 0.0
    for column in range(first, scores.shape[1]):
        lead = _lead(scores, column, champion, noise, slack)
        least, most = _extremes(lead, corners, count)
        if least >= -lead[TOLERANCE]:  # level all over the cell, so the first class has it
            winner = min(winner, column)
        elif most > max(lead[TOLERANCE], largest):
            rival, largest = column, most
    return (winner if rival == NO_CELL else champion), rival


@jitable
def _cut_by_scores(
    scores: Floats, first: int, classes: Ints, origin: Point, noise: Floats, slack: Point, arrays: MeshArrays, root: int
) -> None:
    pending, steps = [root], 0
    while pending:
        steps = heed_interrupt(steps, QUICK_STEPS, scores.shape[1] - first)
        cell = pending.pop()
        corners = np.empty((load_corners(arrays, cell, origin, np.empty((0, 2))), 2))
        winner, rival = _contest(scores, first, noise, slack, corners, load_corners(arrays, cell, origin, corners))
        arrays.cells[cell, OWNER] = classes[winner - first]
        if rival != NO_CELL:
            negative, positive = split_cell(arrays, cell, _lead(scores, rival, winner, noise, slack), origin, False)
            if negative != NO_CELL and positive != NO_CELL:
                pending.append(negative)
                pending.append(positive)
