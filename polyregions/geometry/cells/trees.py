"""The cells of a sum of trees, depth first.

Each cell gets its own copy of the trees, pruned to what it can reach. Their least and greatest leaves bound every
class's score there. Once one class is left, the cell is finished. Until then, it is cut along one of the pruned roots.
On two features, `raster` takes over once few nodes are left.

A cell's copies lie on a stack, after those of the cell that it was cut from:

    depth    0                    1             2       3
    nodes    | the whole window   | a half      | ...   | ..
"""

import copy
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints, even_shares
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel, unsigned
from ...forms.planar import FEATURE, FIRST, FIRST_SCORE, LEAF, ROOT, SECOND, PlaneTrees, SplitTrees
from ..box import at_shares
from .mesh import OVERFLOWED, OWNER, TIED, VERTICES, Mesh, MeshArrays, MeshFullError, load_corners, split_cell
from .pruning import COUNT, HIGH, LOW, NUMBER, Shape, largest_sum, next_open, prune, reached, span
from .raster import MOST_NODES, Raster, cut_by_winners, enter_class, find_grid, lay_out, rank
from .tiles import Cut, Judge, cut_in_tiles, in_one_step, seams

NODES_START, NODES_END, ROOTS_START, ROOTS_END, LIVE = range(5)  # the columns of frames
CELL, DEPTH, NODE = range(3)  # of a waiting cell: itself, the frame with its trees, and where a lone tree goes on
NO_ROOT = -1

WORTH_TILING = 10_000  # nodes
MOST_COPIED = 2**24  # nodes, over all threads
WORTH_SAMPLING = 30_000  # nodes
FEW_SAMPLES, SAMPLES, SQUARE = 48, 384, 1 / 128
TOO_MANY = 1.25  # times max_cells, by the samples


class Stack(NamedTuple):
    """Frame 0 holds the trees as they came. Each later one holds those that are undecided in one cell."""

    links: Ints  # (nodes, 3)
    levels: Floats  # (nodes,)
    roots: Ints  # (trees, 2)
    swings: Floats  # (trees,): how much each can change a score
    frames: Ints  # (depth, 5): where its nodes and roots lie, and how many classes are live
    sums: Floats  # (depth, classes): of the bias and the trees that are decided
    live: Ints  # (depth, classes): the classes that may still win, in order
    waiting: Ints  # (depth + 1, 3)
    pending: Ints  # (nodes of a tree, 2): for `prune`
    leaves: Ints  # (nodes of a tree,): the rows of values that the present tree reaches
    bounds: Floats  # (classes, 2): of each score in the present cell
    reach: Floats  # (classes, 2): of the present tree


class _Cutter:
    def __init__(self, forest: SplitTrees, directions: Floats, trees: PlaneTrees, ranks: int) -> None:
        """`ranks` is how many there are along the longer axis, or 0 unless the levels are ranks."""
        self.forest, self.directions, self.bias, self.noise = forest, directions, trees.bias, _noise(forest, trees)
        self.stack, self.raster, self.is_ranked = self._new_stack(4), Raster.empty(ranks), ranks > 0
        is_lone = len(forest.roots) == 1
        self.interpreted_seconds = len(forest.levels) * (3e-5 if is_lone else 4e-5 if ranks else 2.5e-4)

    def copy(self) -> "_Cutter":
        """For another thread."""
        other = copy.copy(self)
        other.stack, other.raster = other._new_stack(4), Raster.empty(self.raster.places.shape[1])
        return other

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
            np.empty((depth + 1, 3), np.int64),
            np.empty((len(levels), 2), np.int32),
            np.empty(len(levels), np.int32),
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

    def cut(self, mesh: Mesh, share: float = 1.0) -> None:
        """`share` is how much of the window the mesh covers."""
        shape = Shape.empty(self.directions, len(mesh.arrays.vertices))
        while not cut_by_trees(
            self.interpreted_seconds * share,
            self.forest.values,
            self.noise,
            self.stack,
            shape,
            self.raster,
            mesh.arrays,
        ):
            self.stack = self._new_stack(len(self.stack.frames) // 8)
            mesh.clear()
        mesh.check()


def cut_trees(mesh: Mesh, trees: PlaneTrees, judge: Judge | None = None) -> None:
    is_upright = (trees.directions == 0).any(axis=1)  # cuts along such a direction do not round
    tolerance = np.where(is_upright, 0, 4 * mesh.tolerance(*trees.directions.T))
    directions, box = np.column_stack([trees.directions, tolerance]), mesh.box
    forest = reached(trees, directions, mesh)
    mesh.is_unrounded = bool(np.append(is_upright, True)[forest.links[:, FEATURE]].all())
    coordinates = rank(forest, directions, box) if mesh.is_unrounded and len(forest.roots) > 1 else []
    if coordinates:
        directions, mesh.box = np.eye(2, 3), (0.0, len(coordinates[0]) - 1.0, 0.0, len(coordinates[1]) - 1.0)
        mesh.clear()
    cutter = _Cutter(forest, directions, trees, max(map(len, coordinates), default=0))
    del forest  # the cutter has its own copy
    cut_by_trees.expect(cutter.interpreted_seconds)
    if len(cutter.forest.levels) > WORTH_SAMPLING and len(cutter.forest.roots) > 1:
        _refuse_if_hopeless(cutter, mesh)
    if len(cutter.forest.levels) > WORTH_TILING and len(cutter.forest.roots) > 1:
        _cut_tiles(cutter, mesh, judge)
    else:
        cutter.cut(mesh)
    vertices, mesh.box = mesh.arrays.vertices[: mesh.counts[VERTICES]], box
    for axis, by_rank in enumerate(coordinates):
        vertices[:, axis] = by_rank[vertices[:, axis].astype(np.intp)]


def _cut_tiles(cutter: _Cutter, mesh: Mesh, judge: Judge | None) -> None:
    nodes, spare = len(cutter.forest.levels), [cutter]
    xs, ys = seams(mesh.box, 4 if nodes < 16 * WORTH_TILING else 8)
    if cutter.is_ranked:
        xs, ys = (np.unique(np.floor(between[between >= 1])) for between in (xs, ys))

    def new_cut() -> Cut:
        try:
            return in_one_step(spare.pop().cut)
        except IndexError:
            return in_one_step(cutter.copy().cut)

    cut_in_tiles(mesh, xs, ys, new_cut, judge, max(2, MOST_COPIED // nodes))


def _noise(forest: SplitTrees, trees: PlaneTrees) -> float:
    """Scores this close are left to the model, whose order of adding decides."""
    if trees.epsilon == 0 and (
        len(forest.roots) == 1 or ((scaled := forest.values * 2.0**20) == np.rint(scaled)).all()
    ):
        return 0.0
    return 8 * (trees.epsilon or 2.0**-46) * (largest_sum(forest) + float(abs(trees.bias).max())) or 1e-300


def _refuse_if_hopeless(cutter: _Cutter, mesh: Mesh) -> None:
    """Cut small squares, and scale their cells up to the window. A few are enough where they are far from the limit."""
    most = int(TOO_MANY * max(mesh.max_cells, 100_000))
    usual, cells = most * SQUARE**2, 0  # in one square, at the limit; in all so far
    for done, corner in enumerate(even_shares(SAMPLES + 5)[5:] * (1 - SQUARE)):
        if done >= FEW_SAMPLES and cells < done * usual / 4:
            return
        allowed = int(usual * min(SAMPLES, 3 * max(done + 1, FEW_SAMPLES))) - cells
        (x_min, y_min), (x_max, y_max) = at_shares(mesh.box, np.array([corner, corner + SQUARE])).tolist()
        sample = Mesh((x_min, x_max, y_min, y_max), allowed + 1, mesh.max_cells)
        try:
            cutter.cut(sample, SQUARE**2)
        except MeshFullError:
            raise mesh.too_many(f"roughly {most:,} or more") from None
        cells += len(sample) - 1


@kernel(lambda seconds, *_: seconds, compile_seconds=2.5, allocates=False)
def cut_by_trees(
    seconds: float,
    values: Floats,
    noise: float,
    stack: Stack,
    shape: Shape,
    raster: Raster,
    arrays: MeshArrays,
) -> bool:
    """False if the stack was too small. `seconds` is what the job would take interpreted."""
    frames, waiting, links = stack.frames, stack.waiting, stack.links
    waiting[0, CELL], waiting[0, DEPTH], waiting[0, NODE], top, steps = 0, 0, stack.roots[0, ROOT], 1, 0
    while top and not arrays.counts[OVERFLOWED]:
        top -= 1
        cell, depth, root = int(waiting[top, CELL]), int(waiting[top, DEPTH]), int(waiting[top, NODE])
        is_lone = frames[depth, ROOTS_END] - frames[depth, ROOTS_START] == 1
        needed = 0 if is_lone else frames[depth, NODES_END] - frames[depth, NODES_START]
        if max(depth, top) + 2 >= len(frames) or frames[depth, NODES_END] + needed > len(stack.levels):
            return False
        steps = heed_interrupt(steps, QUICK_STEPS, needed + 8)
        if not is_lone or links[root, FEATURE] != LEAF:
            shape.state[COUNT] = load_corners(arrays, cell, (0.0, 0.0), shape.corners)
            shape.state[NUMBER] += 1

        if is_lone:  # it is simply followed, because to copy it again and again would gain nothing
            root = next_open(links, stack.levels, 0, root, shape)
            if links[root, FEATURE] == LEAF:
                arrays.cells[cell, OWNER] = _winner_at_leaf(values, links[root, FIRST], stack, noise, depth)
                continue
        else:
            depth += 1
            _bound_scores(values, stack, shape, depth)
            _drop_losers(stack, noise, depth)
            root = NO_ROOT if frames[depth, LIVE] == 1 else _best_root(values.shape[1], stack, shape, depth)
            if root == NO_ROOT:
                arrays.cells[cell, OWNER] = stack.live[depth, 0] if frames[depth, LIVE] == 1 else TIED
                continue
            if _is_finished_on_raster(values, noise, stack, depth, raster, arrays, cell):
                continue
        feature = links[root, FEATURE]
        a, b, tolerance = shape.directions[feature, 0], shape.directions[feature, 1], shape.directions[feature, 2]
        negative, positive = split_cell(arrays, cell, (a, b, -stack.levels[root], tolerance), (0.0, 0.0), False)
        waiting[top, CELL], waiting[top, DEPTH], waiting[top, NODE] = positive, depth, links[root, SECOND]
        waiting[top + 1, CELL], waiting[top + 1, DEPTH], waiting[top + 1, NODE] = negative, depth, links[root, FIRST]
        top += 2
    return True


@inlined
def _is_finished_on_raster(
    values: Floats, noise: float, stack: Stack, depth: int, raster: Raster, arrays: MeshArrays, cell: int
) -> bool:
    frames = stack.frames
    start, stop = frames[depth, NODES_START], frames[depth, NODES_END]
    roots = stack.roots[frames[depth, ROOTS_START] : frames[depth, ROOTS_END]]
    is_few = raster.places.shape[1] > 0 and len(roots) > 1 and stop - start <= MOST_NODES
    if not (is_few and find_grid(stack.links, stack.levels, start, stop, raster)):
        return False
    leaves = lay_out(stack.links, stack.levels, roots, raster)
    for place in range(frames[depth, LIVE]):
        each = stack.live[depth, place]
        enter_class(each, place == 0, stack.sums[depth, each], values, leaves, noise, raster)
    cut_by_winners(arrays, cell, raster)
    return True


@inlined
def _winner_at_leaf(values: Floats, leaf: int, stack: Stack, noise: float, depth: int) -> int:
    first, winner, best = stack.roots[stack.frames[depth, ROOTS_START], FIRST_SCORE], TIED, -np.inf
    for place in range(stack.frames[depth, LIVE]):
        each = stack.live[depth, place]
        score = stack.sums[depth, each] + (values[leaf, each - first] if 0 <= each - first < values.shape[1] else 0.0)
        winner, best = each if score > best + noise else TIED if score > best - noise else winner, max(best, score)
    return winner


@inlined
def _bound_scores(values: Floats, stack: Stack, shape: Shape, depth: int) -> None:
    """Fill the frame at this depth from the one before it, and the bounds of the classes that were live there."""
    links, levels, roots, swings, frames, sums, live, _, pending, leaves, bounds, reach = stack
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
        stop, found = prune(links, levels, 0, node, shape, links, levels, end, pending), 0
        for node in range(end, stop):
            leaves[found] = links[node, FIRST]
            found += links[node, FEATURE] == LEAF
        scores, swing = 1 if width == 1 else count, 0.0
        for place in range(scores):
            each = first if width == 1 else live[depth - 1, place]
            low, high = _range_of(values, leaves, found, each - first)
            reach[each, LOW], reach[each, HIGH], swing = low, high, max(swing, high - low)
        for place in range(scores):
            each = first if width == 1 else live[depth - 1, place]
            if swing == 0:
                sums[depth, each] += reach[each, LOW]
            else:
                bounds[each, LOW] += reach[each, LOW]
                bounds[each, HIGH] += reach[each, HIGH]
        if swing > 0:
            roots[kept, ROOT], roots[kept, FIRST_SCORE], swings[kept] = end, first, swing
            end, kept = stop, kept + 1
    frames[depth, NODES_END], frames[depth, ROOTS_END] = end, kept


@inlined
def _range_of(values: Floats, leaves: Ints, count: int, column: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for leaf in range(count):
        value = values[unsigned(leaves[leaf]), unsigned(column)]
        low, high = value if value < low else low, value if value > high else high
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
            merit = stack.swings[tree] * share * (1 - share)
            if merit > most:
                best, most = root, merit
    return best
