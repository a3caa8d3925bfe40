"""Pruning trees to what a convex cell can reach."""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import inlined, kernel, unsigned
from ...basics.errors import NotExactError
from ...forms.planar import FEATURE, FIRST, FIRST_SCORE, LEAF, ROOT, SECOND, PlaneTrees, SplitTrees
from ..box import grain
from .mesh import Mesh

BYTES_PER_CELL = 128  # of max_cells, for the nodes that the window reaches
LOW, HIGH = range(2)  # the columns of spans
COUNT, NUMBER = range(2)  # of a shape's state
NODE, PARENT = range(2)  # the columns of pending nodes


class Shape(NamedTuple):
    """The present cell, and how far it reaches along each feature's direction."""

    corners: Floats  # (room, 2)
    state: Ints  # (2,): how many corners it has, and a number that tells it from the cells before it
    directions: Floats  # (features, 3): a and b of a·x + b·y, and the size below which a value counts as zero
    spans: Floats  # (features, 2)
    spanned: Ints  # (features,): the number of the cell for which each span was computed

    @classmethod
    def empty(cls, directions: Floats, room: int) -> "Shape":
        count = len(directions)
        return cls(np.empty((room, 2)), np.array([0, 1]), directions, np.empty((count, 2)), np.zeros(count, np.int64))


def reached(trees: PlaneTrees, directions: Floats, mesh: Mesh) -> SplitTrees:
    """All batches as one, with only the nodes that the window reaches. A leaf's FIRST is its row of values."""
    shape, forest = Shape.empty(directions, 4), None
    shape.corners[:], shape.state[COUNT] = mesh.arrays.vertices[:4], 4
    grains = np.where(directions[:, 2] == 0, abs(directions[:, :2]) @ grain(mesh.box), 0)  # where cuts do not round
    for links, levels, values, roots in trees.batches(grains):
        copies, copied = np.empty_like(links), np.empty_like(levels)
        leaves = _prune_all(links, levels, roots, shape, copies, copied, np.empty((len(levels), 2), np.int32))
        count = 2 * len(leaves) - len(roots)
        part = SplitTrees(copies[:count].copy(), copied[:count].copy(), values.take(leaves, axis=0), roots.copy())
        forest = part if forest is None else _extended(forest, part)
        if sum(array.nbytes for array in forest) > BYTES_PER_CELL * max(mesh.max_cells, 100_000):
            raise NotExactError(
                f"This window reaches more of the trees' nodes than max_cells={mesh.max_cells:,} leaves room for. "
                "Raise max_cells, or narrow the window."
            )
    assert forest is not None
    return forest


def _extended(forest: SplitTrees, part: SplitTrees) -> SplitTrees:
    """In place, because joining all parts at the end would take twice the memory."""
    is_leaf = part.links[:, FEATURE] == LEAF
    part.links[:, FIRST:] += np.where(is_leaf, len(forest.values), len(forest.links)).astype(np.int32)[:, None]
    part.roots[:, ROOT] += len(forest.links)
    for whole, more in zip(forest, part):
        whole.resize((len(whole) + len(more), *whole.shape[1:]), refcheck=False)
        whole[-len(more) :] = more
    return forest


def largest_sum(forest: SplitTrees) -> float:
    """That the pruned trees can give for any score."""
    first_leaves = (forest.roots[:, ROOT] + np.arange(len(forest.roots))) // 2
    largest = np.maximum.reduceat(abs(forest.values).ravel(), first_leaves * forest.values.shape[1])
    return float(np.bincount(forest.roots[:, FIRST_SCORE], largest).max())


@inlined
def span(shape: Shape, feature: int) -> tuple[float, float]:
    corners, state, directions, spans, spanned = shape
    if spanned[feature] != state[NUMBER]:
        a, b, low, high = directions[feature, 0], directions[feature, 1], np.inf, -np.inf
        for corner in range(state[COUNT]):
            value = a * corners[corner, 0] + b * corners[corner, 1]
            low, high = value if value < low else low, value if value > high else high
        spans[feature, LOW], spans[feature, HIGH], spanned[feature] = low, high, state[NUMBER]
    return spans[feature, LOW], spans[feature, HIGH]


@inlined
def next_open(links: Ints, levels: Floats, base: int, node: int, shape: Shape) -> int:
    """From a node on, the first that is a leaf or crosses the cell. Children are counted from `base`.

    It rounds just as `split_cell` does, so the two always agree on what crosses.
    """
    while links[node, FEATURE] != LEAF:
        feature = unsigned(links[node, FEATURE])
        (low, high), tolerance = span(shape, feature), shape.directions[feature, 2]
        if high - levels[node] <= tolerance:
            node = base + links[node, FIRST]
        elif low - levels[node] >= -tolerance:
            node = base + links[node, SECOND]
        else:
            break
    return node


@inlined
def prune(
    links: Ints,
    levels: Floats,
    base: int,
    node: int,
    shape: Shape,
    copies: Ints,
    copied: Floats,
    end: int,
    pending: Ints,
) -> int:
    """Copy a tree from an open node on, to `end` on, and return the new end. A leaf's SECOND is where it came from."""
    waiting = 0
    while True:
        copy, end = end, end + 1
        copies[copy, FEATURE] = links[node, FEATURE]
        if links[node, FEATURE] != LEAF:
            copies[copy, FIRST], copied[copy] = end, levels[node]
            pending[waiting, NODE], pending[waiting, PARENT] = base + links[node, SECOND], copy
            node, waiting = base + links[node, FIRST], waiting + 1
        else:
            copies[copy, FIRST], copies[copy, SECOND] = links[node, FIRST], node
            if waiting == 0:
                return end
            waiting -= 1
            node, copies[pending[waiting, PARENT], SECOND] = pending[waiting, NODE], end
        node = next_open(links, levels, base, node, shape)


@kernel(seconds_per_row=2e-6, compile_seconds=0.5)
def _prune_all(
    links: Ints, levels: Floats, roots: Ints, shape: Shape, copies: Ints, copied: Floats, pending: Ints
) -> Ints:
    """Moves the roots to the copies, and numbers the leaves. Returns the node that each leaf came from."""
    end = 0
    for tree in range(len(roots)):
        root, roots[tree, ROOT] = int(roots[tree, ROOT]), end
        node = next_open(links, levels, root, root, shape)
        end = prune(links, levels, root, node, shape, copies, copied, end, pending)
    leaves, count = np.empty((end + len(roots)) // 2, np.int64), 0
    for node in range(end):
        if copies[node, FEATURE] == LEAF:
            leaves[count], copies[node, FIRST] = copies[node, SECOND], count
            count += 1
    return leaves
