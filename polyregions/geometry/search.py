"""Point queries against a partition's edges, through a balanced tree of bounding boxes.

Node 1 is the root, and node n has the children 2n and 2n + 1. Each leaf holds the same number of edges.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .box import FRAME, clamp
from .jit import inlined, jitable, kernel
from .partition import Edges
from .predicates import Point, turn

LEAF_SIZE = 4
MOST_DEPTH = 64


class EdgeTree(NamedTuple):
    ends: Floats  # (edges, 4): x and y of the left end, then of the right end
    sides: Ints  # (edges, 2): the class above, then the class below
    boxes: Floats  # (nodes, 4): the least x and y, then the greatest


def edge_tree(edges: Edges) -> EdgeTree:
    ends = np.hstack([edges.vertices[edges.tails], edges.vertices[edges.heads]])
    sides = np.stack([edges.left, edges.right], axis=1, dtype=np.int32)
    backwards = ends[:, 0] > ends[:, 2]
    ends[backwards], sides[backwards] = np.roll(ends[backwards], 2, axis=1), sides[backwards, ::-1]

    depth = ((len(ends) - 1) // LEAF_SIZE).bit_length()
    leaves = 1 << depth
    order = np.resize(np.arange(len(ends)), -(-len(ends) // leaves) * leaves)  # repeats fill the last places
    middles = (ends[:, :2] + ends[:, 2:]).T / np.ptp(ends.reshape(-1, 2), axis=0)[:, None]
    for level in range(depth):
        members = order.reshape(1 << level, -1)
        xs, ys = middles[0][members], middles[1][members]
        along = np.where((np.ptp(xs, axis=1) > np.ptp(ys, axis=1))[:, None], xs, ys)
        order = np.take_along_axis(members, np.argpartition(along, members.shape[1] // 2, axis=1), axis=1).ravel()

    ends, sides = ends[order], sides[order]
    boxes = np.zeros((2 * leaves, 4))
    points = ends.reshape(leaves, -1, 2)
    boxes[leaves:] = np.hstack([points.min(axis=1), points.max(axis=1)])
    for level in reversed(range(depth)):
        first, second = boxes[2 << level : 4 << level : 2], boxes[(2 << level) + 1 : 4 << level : 2]
        boxes[1 << level : 2 << level] = np.hstack([np.minimum(first, second)[:, :2], np.maximum(first, second)[:, 2:]])
    return EdgeTree(ends, sides, boxes)


@inlined
def _ends(ends: Floats, edge: int) -> tuple[Point, Point]:
    return (ends[edge, 0], ends[edge, 1]), (ends[edge, 2], ends[edge, 3])


@jitable
def _is_below(first: tuple[Point, Point], second: tuple[Point, Point]) -> bool:
    """Order two edges that overlap in x and do not cross, exactly."""
    sign = 1.0
    if first[0][0] < second[0][0]:
        first, second, sign = second, first, -1.0
    side = turn(second[0], second[1], first[0])
    return sign * (side if side != 0 else turn(second[0], second[1], first[1])) < 0


@kernel(seconds_per_row=1.5e-4)
def locate(points: Floats, ends: Floats, sides: Ints, boxes: Floats) -> Ints:
    """The class under the first edge above each point. On an edge, the first of the classes that touch the point."""
    found = np.empty(len(points), np.int32)
    leaves = len(boxes) // 2
    leaf_size = len(ends) // leaves
    pending = np.empty(MOST_DEPTH, np.int64)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        lowest, ceiling, touching = -1, np.inf, FRAME
        pending[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node = pending[waiting]
            if (x < boxes[node, 0]) | (x > boxes[node, 2]) | (y > boxes[node, 3]) | (ceiling < boxes[node, 1]):
                continue
            if node < leaves:
                lower = 2 * node + (boxes[2 * node + 1, 1] < boxes[2 * node, 1])
                pending[waiting], pending[waiting + 1] = lower ^ 1, lower
                waiting += 2
                continue
            for edge in range((node - leaves) * leaf_size, (node - leaves + 1) * leaf_size):
                left, right = _ends(ends, edge)
                top, bottom = max(left[1], right[1]), min(left[1], right[1])
                if (x < left[0]) | (x > right[0]) | (y > top) | (ceiling < bottom):
                    continue
                side = turn(left, right, (x, y))
                if side == 0 and y >= bottom:
                    for neighbour in (sides[edge, 0], sides[edge, 1]):
                        if touching == FRAME or FRAME < neighbour < touching:
                            touching = neighbour
                elif side < 0 and x < right[0] and (lowest < 0 or _is_below((left, right), _ends(ends, lowest))):
                    lowest, ceiling = edge, top
        found[index] = sides[lowest, 1] if touching == FRAME else touching
    return found


@inlined
def _gap(boxes: Floats, node: int, x: float, y: float, stretch: Point) -> float:
    """The squared distance from a point to a node's box."""
    along_x = (clamp(x, boxes[node, 0], boxes[node, 2]) - x) * stretch[0]
    along_y = (clamp(y, boxes[node, 1], boxes[node, 3]) - y) * stretch[1]
    return along_x * along_x + along_y * along_y


@kernel(seconds_per_row=2e-4)
def nearest(
    points: Floats, own: Ints, stretch: Point, ends: Floats, sides: Ints, boxes: Floats
) -> tuple[Floats, Floats, Ints]:
    """The stretched distance to the boundary of each point's own class, the point there, and the class beyond."""
    distances, feet = np.empty(len(points)), np.full((len(points), 2), np.nan)
    beyond = np.full(len(points), FRAME, np.int32)
    leaves = len(boxes) // 2
    leaf_size = len(ends) // leaves
    pending, gaps = np.empty(MOST_DEPTH, np.int64), np.empty(MOST_DEPTH)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        least = np.inf
        pending[0], gaps[0], waiting = 1, 0.0, 1
        while waiting:
            waiting -= 1
            node = pending[waiting]
            if gaps[waiting] >= least:
                continue
            if node < leaves:
                first, second = _gap(boxes, 2 * node, x, y, stretch), _gap(boxes, 2 * node + 1, x, y, stretch)
                nearer = 2 * node + (second < first)
                pending[waiting], pending[waiting + 1] = nearer ^ 1, nearer
                gaps[waiting], gaps[waiting + 1] = max(first, second), min(first, second)
                waiting += 2
                continue
            for edge in range((node - leaves) * leaf_size, (node - leaves + 1) * leaf_size):
                above, below = sides[edge, 0], sides[edge, 1]
                if ((above != own[index]) & (below != own[index])) | (min(above, below) == FRAME):
                    continue
                left, right = _ends(ends, edge)
                run, rise = (right[0] - left[0]) * stretch[0], (right[1] - left[1]) * stretch[1]
                to_x, to_y = (x - left[0]) * stretch[0], (y - left[1]) * stretch[1]
                share = clamp((to_x * run + to_y * rise) / (run * run + rise * rise), 0.0, 1.0)
                squared = (to_x - share * run) ** 2 + (to_y - share * rise) ** 2
                if squared < least:
                    least, beyond[index] = squared, above + below - own[index]
                    for axis in range(2):
                        feet[index, axis] = left[axis] + share * (right[axis] - left[axis])
        distances[index] = np.sqrt(least)
    return distances, feet, beyond
