"""The cells of a sum of trees, depth first.

Each cell gets its own copy of the trees, pruned to what it can reach. Their least and greatest leaves bound every
class's score there. Once one class is left, the cell is finished. Until then, it is cut along one of the pruned roots.
A cell's copies lie on a stack, after those of the cell that it was cut from:

    depth    0                    1             2       3
    nodes    | the whole window   | a half      | ...   | ..
"""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints, even_shares
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel
from ...forms.planar import FEATURE, FIRST, FIRST_SCORE, LEAF, ROOT, PlaneTrees, SplitTrees
from ..box import at_shares
from .mesh import OVERFLOWED, OWNER, TIED, Mesh, MeshArrays, MeshFullError, load_corners, split_cell
from .pruning import COUNT, HIGH, LOW, NUMBER, Shape, largest_sum, next_open, prune, reached, span

NODES_START, NODES_END, ROOTS_START, ROOTS_END, LIVE = range(5)  # the columns of frames
CELL, DEPTH = range(2)  # the columns of waiting cells
NO_ROOT = -1

WORTH_SAMPLING = 30_000  # nodes
SAMPLES, SAMPLE_SIDE = 48, 1 / 128
HOPELESS = 3  # times max_cells, by the samples


class Stack(NamedTuple):
    """Frame 0 holds the trees as they came. Each later one holds those that are undecided in one cell."""

    links: Ints  # (nodes, 3)
    levels: Floats  # (nodes,)
    roots: Ints  # (trees, 2)
    swings: Floats  # (trees,): how much each can change a score
    frames: Ints  # (depth, 5): where its nodes and roots lie, and how many classes are live
    sums: Floats  # (depth, classes): of the bias and the trees that are decided
    live: Ints  # (depth, classes): the classes that may still win, in order
    waiting: Ints  # (depth + 1, 2)
    pending: Ints  # (nodes of a tree, 2): for `prune`
    bounds: Floats  # (classes, 2): of each score in the present cell
    reach: Floats  # (classes, 2): of the present tree


class _Cutter:
    def __init__(self, trees: PlaneTrees, mesh: Mesh) -> None:
        is_upright = (trees.directions == 0).any(axis=1)  # cuts along such a direction do not round
        tolerance = np.where(is_upright, 0, 4 * mesh.tolerance(*trees.directions.T))
        self.directions, self.bias = np.column_stack([trees.directions, tolerance]), trees.bias
        self.forest = reached(trees, self.directions, mesh)
        self.is_upright = bool(is_upright.all() or is_upright[self.forest.links[:, FEATURE].clip(min=0)].all())
        self.noise = _noise(self.forest, trees)
        self.stack = self._new_stack(4)

    def _new_stack(self, room: int) -> Stack:
        (links, levels, _, roots), classes = self.forest, len(self.bias)
        nodes, depth = (room * len(levels) + 2**16 if len(roots) > 1 else len(levels)), 32 * room
        stack = Stack(
            np.empty((nodes, 3), np.int32),
            np.empty(nodes),
            np.empty((depth * len(roots), 2), np.int64),
            np.empty(depth * len(roots)),
            np.empty((depth, 5), np.int64),
            np.empty((depth, classes)),
            np.empty((depth, classes), np.int64),
            np.empty((depth + 1, 2), np.int64),
            np.empty((len(levels), 2), np.int32),
            *np.empty((2, classes, 2)),
        )
        stack.links[: len(links)], stack.levels[: len(levels)], stack.roots[: len(roots)] = links, levels, roots
        stack.frames[0], stack.sums[0], stack.live[0] = (
            (0, len(levels), 0, len(roots), classes),
            self.bias,
            range(classes),
        )
        self.forest = self.forest._replace(links=stack.links[: len(links)], levels=stack.levels[: len(levels)])
        return stack

    def cut(self, mesh: Mesh) -> None:
        shape = Shape.empty(self.directions, len(mesh.arrays.vertices))
        while not _cut_cells(self.forest.levels, self.forest.values, self.noise, self.stack, shape, mesh.arrays):
            self.stack = self._new_stack(len(self.stack.frames) // 8)
            mesh.clear()
        mesh.check()


def cut_trees(mesh: Mesh, trees: PlaneTrees) -> None:
    cutter = _Cutter(trees, mesh)
    if len(cutter.forest.levels) > WORTH_SAMPLING and len(cutter.forest.roots) > 1:
        _refuse_if_hopeless(cutter, mesh)
    mesh.is_unrounded = cutter.is_upright
    cutter.cut(mesh)


def _noise(forest: SplitTrees, trees: PlaneTrees) -> float:
    """Scores this close are left to the model, whose order of adding decides."""
    if trees.epsilon == 0 and (len(forest.roots) == 1 or not (forest.values * 2.0**20 % 1).any()):
        return 0.0
    return 8 * (trees.epsilon or 2.0**-46) * (largest_sum(forest) + float(abs(trees.bias).max())) or 1e-300


def _refuse_if_hopeless(cutter: _Cutter, mesh: Mesh) -> None:
    """Cut a few small squares, and scale their cells up to the window."""
    most = HOPELESS * max(mesh.max_cells, 100_000)
    allowed = int(most * SAMPLES * SAMPLE_SIDE**2)
    for corner in even_shares(SAMPLES + 5)[5:] * (1 - SAMPLE_SIDE):
        (x_min, y_min), (x_max, y_max) = at_shares(mesh.box, np.array([corner, corner + SAMPLE_SIDE])).tolist()
        sample = Mesh((x_min, x_max, y_min, y_max), allowed + 1, mesh.max_cells)
        try:
            cutter.cut(sample)
        except MeshFullError:
            raise mesh.too_many(f"roughly {most:,} or more") from None
        allowed -= len(sample) - 1


@kernel(seconds_per_row=1e-4, allocates=False)
def _cut_cells(levels: Floats, values: Floats, noise: float, stack: Stack, shape: Shape, arrays: MeshArrays) -> bool:
    """False if the stack was too small. `levels` are those of frame 0, and show the size of the job."""
    frames, waiting = stack.frames, stack.waiting
    waiting[0, CELL], waiting[0, DEPTH], top, steps = 0, 1, 1, 0
    while top and not arrays.counts[OVERFLOWED]:
        top -= 1
        cell, depth = int(waiting[top, CELL]), int(waiting[top, DEPTH])
        is_lone = frames[depth - 1, ROOTS_END] - frames[depth - 1, ROOTS_START] == 1
        needed = 0 if is_lone else frames[depth - 1, NODES_END] - frames[depth - 1, NODES_START]
        if depth == len(frames) or frames[depth - 1, NODES_END] + needed > len(stack.levels):
            return False
        steps = heed_interrupt(steps, QUICK_STEPS, needed + 8)
        shape.state[COUNT] = load_corners(arrays, cell, (0.0, 0.0), shape.corners)
        shape.state[NUMBER] += 1

        _bound_scores(values, stack, shape, depth, is_lone)
        _drop_losers(stack, noise, depth)
        root = NO_ROOT if frames[depth, LIVE] == 1 else _best_root(values.shape[1], stack, shape, depth)
        if root == NO_ROOT:
            arrays.cells[cell, OWNER] = stack.live[depth, 0] if frames[depth, LIVE] == 1 else TIED
            continue
        feature = stack.links[root, FEATURE]
        a, b, tolerance = shape.directions[feature, 0], shape.directions[feature, 1], shape.directions[feature, 2]
        negative, positive = split_cell(arrays, cell, (a, b, -stack.levels[root], tolerance), (0.0, 0.0), False)
        waiting[top, CELL], waiting[top, DEPTH] = positive, depth + 1
        waiting[top + 1, CELL], waiting[top + 1, DEPTH] = negative, depth + 1
        top += 2
    return True


@inlined
def _bound_scores(values: Floats, stack: Stack, shape: Shape, depth: int, is_lone: bool) -> None:
    """Fill the frame at this depth from the one before it, and the bounds of the classes that were live there."""
    links, levels, roots, swings, frames, sums, live, _, pending, bounds, reach = stack
    count, width = frames[depth - 1, LIVE], values.shape[1]
    end, kept = frames[depth - 1, NODES_END], frames[depth - 1, ROOTS_END]
    frames[depth, NODES_START], frames[depth, ROOTS_START] = end, kept
    for each in range(len(bounds)):
        bounds[each, LOW], bounds[each, HIGH] = np.nan, np.nan
    for place in range(count):
        each = live[depth - 1, place]
        sums[depth, each], bounds[each, LOW], bounds[each, HIGH] = sums[depth - 1, each], 0.0, 0.0

    for tree in range(frames[depth - 1, ROOTS_START], frames[depth - 1, ROOTS_END]):
        first = roots[tree, FIRST_SCORE]
        if width == 1 and np.isnan(bounds[first, LOW]):
            continue
        node = next_open(links, levels, 0, roots[tree, ROOT], shape)
        scores, swing = 1 if width == 1 else count, 0.0
        if is_lone and links[node, FEATURE] != LEAF:  # to copy it again and again would gain nothing
            start, stop, swing = node, end, np.inf
        elif links[node, FEATURE] == LEAF:
            start, stop = node, node + 1
        else:
            start, stop = end, prune(links, levels, 0, node, shape, links, levels, end, pending)
        for place in range(scores):
            each = first if width == 1 else live[depth - 1, place]
            low, high = (-np.inf, np.inf) if swing == np.inf else _leaf_range(links, values, start, stop, each - first)
            reach[each, LOW], reach[each, HIGH], swing = low, high, max(swing, high - low)
        for place in range(scores):
            each = first if width == 1 else live[depth - 1, place]
            if swing == 0:
                sums[depth, each] += reach[each, LOW]
            else:
                bounds[each, LOW] += reach[each, LOW]
                bounds[each, HIGH] += reach[each, HIGH]
        if swing > 0:
            roots[kept, ROOT], roots[kept, FIRST_SCORE], swings[kept] = start, first, swing
            end, kept = stop, kept + 1
    frames[depth, NODES_END], frames[depth, ROOTS_END] = end, kept


@inlined
def _leaf_range(links: Ints, values: Floats, start: int, stop: int, column: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for node in range(start, stop):
        if links[node, FEATURE] == LEAF:
            value = values[links[node, FIRST], column]
            low, high = min(low, value), max(high, value)
    return low, high


@inlined
def _drop_losers(stack: Stack, noise: float, depth: int) -> None:
    """Keep the classes that may win. The others' bounds become NaN."""
    frames, sums, live, bounds = stack.frames, stack.sums, stack.live, stack.bounds
    leader, floor, count = live[depth - 1, 0], -np.inf, 0
    for place in range(frames[depth - 1, LIVE]):
        each = live[depth - 1, place]
        if sums[depth, each] + bounds[each, LOW] > floor:
            leader, floor = each, sums[depth, each] + bounds[each, LOW]
    for place in range(frames[depth - 1, LIVE]):
        each = live[depth - 1, place]
        most = sums[depth, each] + bounds[each, HIGH]
        if most > floor - noise or (most == floor and (each <= leader or noise > 0)):
            live[depth, count], count = each, count + 1
        else:
            bounds[each, LOW] = np.nan
    frames[depth, LIVE] = count


@inlined
def _best_root(width: int, stack: Stack, shape: Shape, depth: int) -> int:
    """A central cut keeps the work low, and one in a tree that matters much settles the winner soon."""
    best, most = NO_ROOT, -1.0
    for tree in range(stack.frames[depth, ROOTS_START], stack.frames[depth, ROOTS_END]):
        if width > 1 or not np.isnan(stack.bounds[stack.roots[tree, FIRST_SCORE], LOW]):
            root = stack.roots[tree, ROOT]
            low, high = span(shape, stack.links[root, FEATURE])
            share = (stack.levels[root] - low) / (high - low)
            merit = min(stack.swings[tree], 1e300) * share * (1 - share)
            if merit > most:
                best, most = root, merit
    return best
