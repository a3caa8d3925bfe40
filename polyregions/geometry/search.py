"""Point queries against a partition's edges, through a balanced tree of bounding boxes.

Node 1 is the root, and node n has the children 2n and 2n + 1. Each leaf holds the same number of edges.
"""

from typing import NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import QUICK_STEPS, filled, heed_interrupt, inlined, jitable, kernel
from .box import FRAME, Box, clamp
from .partition import Edges
from .predicates import Point, turn

LEAF_SIZE = 4
MOST_DEPTH = 64
ACROSS = 6.0  # grains beyond an edge, where a point no longer counts as on it

LEFT_X, LEFT_Y, RIGHT_X, RIGHT_Y = range(4)  # the columns of ends
ABOVE, BELOW = range(2)  # of sides
X_MIN, Y_MIN, X_MAX, Y_MAX = range(4)  # of boxes
X, Y, EDGE = range(3)  # of the edges' middles, while the tree is built


class EdgeTree(NamedTuple):
    ends: Floats  # (edges, 4), leaf after leaf
    sides: Ints  # (edges, 2): classes, or FRAME
    boxes: Floats  # (nodes, 4)


class Nearest(NamedTuple):
    """The boundary of each point's own class."""

    distances: Floats  # (points,): stretched; infinite if there is no boundary
    feet: Floats  # (points, 2): the nearest point on it, or NaN
    edges: Ints  # (points,): the edge that it lies on, or FRAME


def edge_tree(edges: Edges) -> EdgeTree:
    ends = edges.segments().reshape(-1, 4)
    return _build(ends, np.stack([edges.left, edges.right], axis=1, dtype=np.int32))


@kernel(seconds_per_row=5e-5, compile_seconds=0.5)
def _build(ends: Floats, sides: Ints) -> EdgeTree:
    """Edges may come pointing left, with their ends and their sides swapped."""
    leaves = 1
    while leaves * LEAF_SIZE < len(ends):
        leaves *= 2
    count = -(-len(ends) // leaves) * leaves
    middles = np.empty((count, 3))  # doubled; repeats fill the last places
    for place in range(count):
        heed_interrupt(place, QUICK_STEPS)
        edge = place % len(ends)
        middles[place, X] = ends[edge, LEFT_X] + ends[edge, RIGHT_X]
        middles[place, Y] = ends[edge, LEFT_Y] + ends[edge, RIGHT_Y]
        middles[place, EDGE] = edge
    width, height = _extents(middles)
    size, steps = count, 0
    while size > count // leaves:
        for start in range(0, count, size):
            wide, high = _extents(middles[start : start + size])
            steps = _halve(middles[start : start + size], X if wide / width > high / height else Y, steps)
        size //= 2

    sorted_ends, sorted_sides, boxes = np.empty((count, 4)), np.empty((count, 2), np.int32), np.empty((2 * leaves, 4))
    boxes[:, :X_MAX], boxes[:, X_MAX:] = np.inf, -np.inf
    for place in range(count):
        heed_interrupt(place, QUICK_STEPS)
        edge, leaf = int(middles[place, EDGE]), leaves + place // size
        backwards = int(ends[edge, LEFT_X] > ends[edge, RIGHT_X])
        sorted_sides[place, ABOVE], sorted_sides[place, BELOW] = sides[edge, backwards], sides[edge, 1 - backwards]
        for column in range(4):
            value, axis = ends[edge, column ^ (2 * backwards)], column & 1
            sorted_ends[place, column] = value
            boxes[leaf, X_MIN + axis] = min(boxes[leaf, X_MIN + axis], value)
            boxes[leaf, X_MAX + axis] = max(boxes[leaf, X_MAX + axis], value)
    for node in range(leaves - 1, 0, -1):
        for least, most in ((X_MIN, X_MAX), (Y_MIN, Y_MAX)):
            boxes[node, least] = min(boxes[2 * node, least], boxes[2 * node + 1, least])
            boxes[node, most] = max(boxes[2 * node, most], boxes[2 * node + 1, most])
    return EdgeTree(sorted_ends, sorted_sides, boxes)


@inlined
def _extents(rows: Floats) -> Point:
    x_min = y_min = np.inf
    x_max = y_max = -np.inf
    for row in range(len(rows)):
        x_min, x_max = min(x_min, rows[row, X]), max(x_max, rows[row, X])
        y_min, y_max = min(y_min, rows[row, Y]), max(y_max, rows[row, Y])
    return x_max - x_min, y_max - y_min


@inlined
def _halve(rows: Floats, axis: int, steps: int) -> int:
    """Move the lower half along an axis to the front (quickselect). Returns the steps so far."""
    first, last, middle = 0, len(rows) - 1, len(rows) // 2
    while first < last:
        pivot, low, high = rows[first + (last - first) * 389 // 1024, axis], first, last
        while low <= high:
            steps = heed_interrupt(steps, QUICK_STEPS)
            while rows[low, axis] < pivot:
                low += 1
            while rows[high, axis] > pivot:
                high -= 1
            if low <= high:
                for column in range(3):
                    rows[low, column], rows[high, column] = rows[high, column], rows[low, column]
                low, high = low + 1, high - 1
        first, last = (low if high < middle else first), (high if middle < low else last)
    return steps


def visiting_order(points: Floats, box: Box) -> Ints:
    """Neighbouring points in turn, because they read the same nodes and take the same branches."""
    columns, rows = (
        ((points[:, axis] - box[2 * axis]) * (255.9 / (box[2 * axis + 1] - box[2 * axis]))).astype(np.uint16)
        for axis in range(2)
    )
    return np.argsort(rows << 8 | columns, kind="stable")


@inlined
def _ends(ends: Floats, edge: int) -> tuple[Point, Point]:
    return (ends[edge, LEFT_X], ends[edge, LEFT_Y]), (ends[edge, RIGHT_X], ends[edge, RIGHT_Y])


@jitable
def _is_below(first: tuple[Point, Point], second: tuple[Point, Point]) -> bool:
    """Order two edges that overlap in x and do not cross, exactly."""
    sign = 1.0
    if first[0][0] < second[0][0]:
        first, second, sign = second, first, -1.0
    side = turn(second[0], second[1], first[0])
    return sign * (side if side != 0 else turn(second[0], second[1], first[1])) < 0


@kernel(seconds_per_row=1.5e-4, compile_seconds=0.5)
def locate(points: Floats, slack: Point, ends: Floats, sides: Ints, boxes: Floats) -> Ints:
    """The class under the first edge above each point. Within the slack of edges, their first class. FRAME outside."""
    found = np.empty(len(points), np.int32)
    leaves = len(boxes) // 2
    leaf_size, steps = len(ends) // leaves, 0
    pending = np.empty(MOST_DEPTH, np.int64)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        lowest, ceiling, touching = -1, np.inf, FRAME
        pending[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node = pending[waiting]
            is_beside = (x + slack[0] < boxes[node, X_MIN]) | (x - slack[0] > boxes[node, X_MAX])
            if is_beside | (y - slack[1] > boxes[node, Y_MAX]) | (ceiling < boxes[node, Y_MIN]):
                continue
            if node < leaves:
                lower = 2 * node + (boxes[2 * node + 1, Y_MIN] < boxes[2 * node, Y_MIN])
                pending[waiting], pending[waiting + 1] = lower ^ 1, lower
                waiting += 2
                continue
            steps = heed_interrupt(steps, QUICK_STEPS)
            for edge in range((node - leaves) * leaf_size, (node - leaves + 1) * leaf_size):
                left, right = _ends(ends, edge)
                top, bottom = max(left[1], right[1]), min(left[1], right[1])
                if (x + slack[0] < left[0]) | (x - slack[0] > right[0]) | (y - slack[1] > top) | (ceiling < bottom):
                    continue
                run, rise = right[0] - left[0], right[1] - left[1]
                height = run * (y - left[1]) - rise * (x - left[0])  # its rounding is within the slack
                if abs(height) <= run * slack[1] + abs(rise) * slack[0] and y + slack[1] >= bottom:
                    for neighbour in (sides[edge, ABOVE], sides[edge, BELOW]):
                        if touching == FRAME or FRAME < neighbour < touching:
                            touching = neighbour
                is_above = height < 0 and left[0] <= x < right[0]
                if is_above and (lowest < 0 or _is_below((left, right), _ends(ends, lowest))):
                    lowest, ceiling = edge, top + slack[1]
        found[index] = sides[lowest, BELOW] if touching == FRAME and lowest >= 0 else touching
    return found


@inlined
def _gap(boxes: Floats, node: int, x: float, y: float, stretch: Point) -> float:
    """The squared distance from a point to a node's box."""
    along_x = (clamp(x, boxes[node, X_MIN], boxes[node, X_MAX]) - x) * stretch[0]
    along_y = (clamp(y, boxes[node, Y_MIN], boxes[node, Y_MAX]) - y) * stretch[1]
    return along_x * along_x + along_y * along_y


@kernel(seconds_per_row=2e-4, compile_seconds=0.5)
def nearest(
    points: Floats, own: Ints, stretch: Point, room: float, ends: Floats, sides: Ints, boxes: Floats
) -> Nearest:
    distances, feet = np.empty(len(points)), np.empty((len(points), 2))
    found = filled(len(points), FRAME, np.int32)
    leaves = len(boxes) // 2
    leaf_size, steps = len(ends) // leaves, 0
    pending, gaps = np.empty(MOST_DEPTH, np.int64), np.empty(MOST_DEPTH)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        least = bound = np.inf
        feet[index, 0] = feet[index, 1] = np.nan
        pending[0], gaps[0], waiting = 1, 0.0, 1
        while waiting:
            waiting -= 1
            node = pending[waiting]
            if gaps[waiting] > bound:
                continue
            if node < leaves:
                first, second = _gap(boxes, 2 * node, x, y, stretch), _gap(boxes, 2 * node + 1, x, y, stretch)
                nearer = 2 * node + (second < first)
                pending[waiting], pending[waiting + 1] = nearer ^ 1, nearer
                gaps[waiting], gaps[waiting + 1] = max(first, second), min(first, second)
                waiting += 2
                continue
            steps = heed_interrupt(steps, QUICK_STEPS)
            for edge in range((node - leaves) * leaf_size, (node - leaves + 1) * leaf_size):
                above, below = sides[edge, ABOVE], sides[edge, BELOW]
                if min(above, below) == FRAME:
                    continue
                left, right = _ends(ends, edge)
                run, rise = (right[0] - left[0]) * stretch[0], (right[1] - left[1]) * stretch[1]
                to_x, to_y = (x - left[0]) * stretch[0], (y - left[1]) * stretch[1]
                share = clamp((to_x * run + to_y * rise) / (run * run + rise * rise), 0.0, 1.0)
                squared = (to_x - share * run) ** 2 + (to_y - share * rise) ** 2
                # No boundary is nearer than the own class's, so any narrows the search. Only rounding needs room,
                # unless the regions have gaps.
                bound = min(bound, (np.sqrt(squared) + room) ** 2)
                if squared < least and (above == own[index] or below == own[index]):
                    least, bound, found[index] = squared, min(bound, squared), edge
                    for axis in range(2):
                        feet[index, axis] = left[axis] + share * (right[axis] - left[axis])
        distances[index] = np.sqrt(least)
    return Nearest(distances, feet, found)


def steps_across(tree: EdgeTree, found: Nearest, own: Ints, grain: Point, along: float) -> Floats:
    """Points just across the nearest edges. Each keeps `along` grains from the ends, where a corner may be sharp."""
    ends, unit = tree.ends.take(found.edges, axis=0), np.array(grain)
    run = (ends[:, RIGHT_X:] - ends[:, :RIGHT_X]) / unit
    length, feet = np.sqrt(np.vecdot(run, run)), found.feet
    run /= length[:, None]
    if along:
        place, room = np.vecdot((feet - ends[:, :RIGHT_X]) / unit, run), np.minimum(along, length / 2)
        feet = feet + run * unit * (place.clip(room, length - room) - place)[:, None]
    side = np.where(tree.sides[found.edges, ABOVE] == own, -ACROSS, ACROSS)
    return feet + run[:, ::-1] * side[:, None] * (unit * [-1, 1])
