"""One mesh of convex cells, and the one way to cut it.

A cut that ends on an edge splits it for both cells beside it, so there are never T-junctions. When the neighbour's
turn comes, it finds the vertex on its line and uses it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import QUICK_STEPS, SLOW_STEPS, filled, heed_interrupt, inlined, kernel, uncounted
from ...basics.errors import NotExactError
from ..box import FRAME, Box, slack
from ..faces import Faces
from ..partition import Edges
from ..predicates import Point

# a·(x - x0) + b·(y - y0) + c about an origin (x0, y0), and the size below which its values count as zero
Function = tuple[float, float, float, float]
A, B, C, TOLERANCE = range(4)  # its parts

TAIL, NEXT, TWIN, IS_SEAM = range(4)  # the columns of edges; a seam only divides the work
EDGE, OWNER = range(2)  # the columns of cells
ORIGIN_X, ORIGIN_Y, SEAM, PARENT = range(4, 8)  # the columns of cuts, after those of a function
VERTICES, EDGES, CELLS, OVERFLOWED = range(4)  # the counts
NO_CELL = -1
TIED = -2  # the owner of a cell that is left to the model
SOME = 256  # cells that stand for all
FIRST_CAPACITY = 2**21


class MeshArrays(NamedTuple):
    """A mesh as kernels take it. Each table has room to spare, and `counts` says how many of its rows are in use."""

    vertices: Floats  # (vertices, 2)
    edges: Ints  # (edges, 4): directed, anticlockwise around the cell on their left; a TWIN may be FRAME
    cells: Ints  # (cells, 2): any one of the cell's edges, and its class
    counts: Ints  # (4,)
    cuts: Floats  # (cells, 8), or no rows: how each cell was cut off, and from which


class Outline(NamedTuple):
    left: Ints  # (edges + 1,): the owner beside each edge
    table: Ints  # (edges, 4): the tails, heads and two sides of the edges between owners
    totals: Floats  # (cells,): the running total of their areas
    greatest: Floats  # (owners,): the area of each one's largest cell
    largest: Ints  # (owners,): that cell


class MeshFullError(Exception):
    pass


class Mesh:
    def __init__(self, box: Box, capacity: int, max_cells: int, keeps_cuts: bool = False) -> None:
        self.box, self.slack, self.max_cells = box, slack(box), max_cells
        # Memory that is never touched is never taken.
        vertices, edges = np.empty((2 * capacity + 4, 2)), np.empty((6 * capacity + 4, 4), np.int32)
        self.cells, self.counts = np.empty((capacity, 2), np.int32), np.empty(4, np.int64)
        self.arrays = MeshArrays(vertices, edges, self.cells, self.counts, np.empty((capacity * keeps_cuts, 8)))
        self.is_unrounded = False  # whether all cuts were parallel to the axes, so that nothing needs repair
        self.clear()

    def clear(self) -> None:
        """Back to one cell."""
        vertices, edges, box = self.arrays.vertices, self.arrays.edges, self.box
        vertices[:4] = [box[0], box[2]], [box[1], box[2]], [box[1], box[3]], [box[0], box[3]]
        edges[:4] = [[corner, (corner + 1) % 4, FRAME, 0] for corner in range(4)]
        self.cells[0], self.counts[:] = 0, (4, 4, 1, 0)

    def __len__(self) -> int:
        return int(self.counts[CELLS])

    def check(self) -> None:
        """To be called after a kernel has cut."""
        if self.counts[OVERFLOWED]:
            raise MeshFullError

    def too_many(self, how_many: str) -> NotExactError:
        return NotExactError(
            f"This window would be cut into {how_many} cells, and max_cells is {self.max_cells:,}. "
            "Raise max_cells, or narrow the window."
        )

    def tolerance(self, a: Floats, b: Floats) -> Floats:
        return abs(a) * self.slack[0] + abs(b) * self.slack[1]

    def split(self, cell: int, function: Function) -> tuple[int, int]:
        """The parts of a cell where the function is negative and positive; either may be NO_CELL."""
        return tuple(self.repeat(cell, np.array([[*function, 0, 0, False, 0]])).tolist())

    def divide(self, cell: int, xs: Sequence[float], ys: Sequence[float]) -> list[int]:
        """A rectangle's tiles between these seams, column by column."""
        cuts = [[1, 0, -x, 0, 0, 0, True, before] for before, x in enumerate(xs)]
        order = []
        for column in range(len(xs) + 1):
            tiles = [column, *range(len(cuts) + 1, len(cuts) + 1 + len(ys))]
            cuts += [[0, 1, -y, 0, 0, 0, True, below] for below, y in zip(tiles, ys)]
            order += tiles
        return self.repeat(cell, np.array(cuts, float).reshape(-1, 8))[order].tolist()

    def repeat(self, cell: int, cuts: Floats) -> Ints:
        """Make in one cell the cuts that another mesh has kept. Gives that mesh's cells here, or NO_CELL."""
        places = np.empty(len(cuts) + 1, np.int32)
        places[0] = cell
        _repeat_cuts(cuts, places, self.arrays)
        self.check()
        return places

    def corners(self, cell: int) -> Floats:
        return _corners(self.arrays, cell)

    def faces(self, chosen: Ints | None = None) -> Faces:
        cells = self.cells[: len(self)] if chosen is None else self.cells.take(chosen, axis=0)
        vertices, edges = self.arrays.vertices[: self.counts[VERTICES]], self.arrays.edges[: self.counts[EDGES]]
        return Faces(vertices, *_rings(cells, edges), cells[:, OWNER])

    def outline(self) -> tuple[Edges, Faces, bool]:
        """The edges between different owners, and some faces that stand for all: the largest of each owner, and more
        that are spread by area. Also whether the edges make a partition as they are, with no repair.
        """
        cells, count = self.cells[: len(self)], self.counts[EDGES]
        owners = cells[:, OWNER].max() + 1
        found = Outline(
            np.empty(count + 1, np.int32),
            np.empty((count, 4), np.int32),
            np.empty(len(cells)),
            np.zeros(owners),
            np.zeros(owners, np.int64),
        )
        per_grain = 1 / (4 * self.slack[0]), 1 / (4 * self.slack[1])
        size, is_sound = _outline(cells, self.arrays, per_grain, found)
        some = np.union1d(
            found.largest, found.totals[:-1].searchsorted(np.arange(0.5, SOME) * (found.totals[-1] / SOME))
        )
        edges = Edges(self.arrays.vertices[: self.counts[VERTICES]], *found.table[:size].T)
        return edges, self.faces(some), is_sound or self.is_unrounded

    def number_cells(self) -> None:
        """Give the pieces that only seams divide one owner, counting from 0."""
        _number_cells(self.cells[: len(self)], self.arrays.edges[: self.counts[EDGES]])


def cut_up(box: Box, max_cells: int, cut: Callable[[Mesh], None]) -> Mesh:
    capacity = FIRST_CAPACITY
    while True:
        mesh = Mesh(box, min(capacity, max_cells), max_cells)
        try:
            cut(mesh)
        except MeshFullError:
            if capacity >= max_cells:
                raise mesh.too_many(f"more than {max_cells:,}") from None
            capacity *= 8
        else:
            return mesh


@inlined
def value_at(vertices: Floats, vertex: int, function: Function, origin: Point) -> float:
    return (
        function[A] * (vertices[vertex, 0] - origin[0]) + function[B] * (vertices[vertex, 1] - origin[1]) + function[C]
    )


@uncounted
def split_cell(arrays: MeshArrays, cell: int, function: Function, origin: Point, is_seam: bool) -> tuple[int, int]:
    """The negative and the positive part. A cell on which the function is zero counts as negative.

    Either part may be NO_CELL, and both are once the mesh is full. The positive part of a cut has no owner yet.
    """
    vertices, edges, cells, counts, cuts = arrays
    edge = highest = lowest = int(cells[cell, EDGE])
    most, least = -np.inf, np.inf
    while True:
        value = value_at(vertices, edges[edge, TAIL], function, origin)
        if value > most:
            most, highest = value, edge
        if value < least:
            least, lowest = value, edge
        edge = int(edges[edge, NEXT])
        if edge == cells[cell, EDGE]:
            break
    if not most > function[TOLERANCE]:
        return cell, NO_CELL
    if least >= -function[TOLERANCE]:
        return NO_CELL, cell
    if counts[CELLS] == len(cells):
        counts[OVERFLOWED] = 1
        return NO_CELL, NO_CELL

    heed_interrupt(counts[CELLS], SLOW_STEPS)
    falling = _edge_to_zero(vertices, edges, counts, highest, 1.0, function, origin)
    rising = _edge_to_zero(vertices, edges, counts, lowest, -1.0, function, origin)
    after_falling, after_rising = edges[falling, NEXT], edges[rising, NEXT]
    chord, positive = counts[EDGES], counts[CELLS]
    _set_edge(edges, chord, edges[after_falling, TAIL], after_rising, chord + 1, is_seam)
    _set_edge(edges, chord + 1, edges[after_rising, TAIL], after_falling, chord, is_seam)
    edges[falling, NEXT], edges[rising, NEXT] = chord, chord + 1
    cells[positive, EDGE], cells[cell, EDGE] = chord, chord + 1
    if len(cuts):
        cuts[positive, A], cuts[positive, B], cuts[positive, C], cuts[positive, TOLERANCE] = function
        cuts[positive, ORIGIN_X], cuts[positive, ORIGIN_Y] = origin
        cuts[positive, SEAM], cuts[positive, PARENT] = is_seam, cell
    counts[EDGES] += 2
    counts[CELLS] += 1
    return cell, int(positive)


@inlined
def _set_edge(edges: Ints, edge: int, tail: int, following: int, twin: int, is_seam: int) -> None:
    edges[edge, TAIL], edges[edge, NEXT], edges[edge, TWIN], edges[edge, IS_SEAM] = tail, following, twin, is_seam


@uncounted
def _edge_to_zero(
    vertices: Floats, edges: Ints, counts: Ints, edge: int, sign: float, function: Function, origin: Point
) -> int:
    """From an extreme vertex on, the first edge that ends where the function is zero, split there if need be."""
    before = sign * value_at(vertices, edges[edge, TAIL], function, origin)
    while True:
        following = int(edges[edge, NEXT])
        after = sign * value_at(vertices, edges[following, TAIL], function, origin)
        if after <= function[TOLERANCE]:
            break
        edge, before = following, after
    if after >= -function[TOLERANCE]:
        return edge

    tail, head, vertex = edges[edge, TAIL], edges[following, TAIL], counts[VERTICES]
    for axis in range(2):
        start, end = vertices[tail, axis], vertices[head, axis]
        place = start + before / (before - after) * (end - start)
        if function[1 - axis] == 0:  # keep an axis-parallel line exactly so
            place = origin[axis] - function[C] / function[axis]
        vertices[vertex, axis] = min(max(place, min(start, end)), max(start, end))
    twin, added = edges[edge, TWIN], counts[EDGES]
    _set_edge(edges, added, vertex, following, twin, edges[edge, IS_SEAM])
    edges[edge, NEXT] = added
    if twin != FRAME:
        _set_edge(edges, added + 1, vertex, edges[twin, NEXT], edge, edges[edge, IS_SEAM])
        edges[twin, NEXT], edges[twin, TWIN], edges[edge, TWIN] = added + 1, added, added + 1
    counts[VERTICES] += 1
    counts[EDGES] += 1 + (twin != FRAME)
    return edge


@uncounted
def load_corners(arrays: MeshArrays, cell: int, origin: Point, corners: Floats) -> int:
    """Write a cell's corners, less the origin, as far as there is room. Returns how many it has."""
    vertices, edges, cells, _, _ = arrays
    edge, count = int(cells[cell, EDGE]), 0
    while count == 0 or edge != cells[cell, EDGE]:
        if count < len(corners):
            corners[count, 0] = vertices[edges[edge, TAIL], 0] - origin[0]
            corners[count, 1] = vertices[edges[edge, TAIL], 1] - origin[1]
        edge, count = int(edges[edge, NEXT]), count + 1
    return count


@kernel(seconds_per_row=1e-5, compile_seconds=0.5, allocates=False)
def _repeat_cuts(cuts: Floats, places: Ints, arrays: MeshArrays) -> None:
    for cut in range(len(cuts)):
        parent, places[cut + 1] = int(cuts[cut, PARENT]), NO_CELL
        if places[parent] != NO_CELL:
            function = cuts[cut, A], cuts[cut, B], cuts[cut, C], cuts[cut, TOLERANCE]
            origin, is_seam = (cuts[cut, ORIGIN_X], cuts[cut, ORIGIN_Y]), cuts[cut, SEAM] != 0
            places[parent], places[cut + 1] = split_cell(arrays, int(places[parent]), function, origin, is_seam)


@kernel(seconds_per_row=0, compile_seconds=0.3)
def _corners(arrays: MeshArrays, cell: int) -> Floats:
    corners = np.empty((load_corners(arrays, cell, (0.0, 0.0), np.empty((0, 2))), 2))
    load_corners(arrays, cell, (0.0, 0.0), corners)
    return corners


@kernel(seconds_per_row=5e-6, compile_seconds=0.25)
def _rings(cells: Ints, edges: Ints) -> tuple[Ints, Ints]:
    corners, starts = np.empty(len(edges) + len(cells), np.int32), filled(len(cells) + 1, 0, np.int64)
    size = 0
    for cell in range(len(cells)):
        heed_interrupt(cell, QUICK_STEPS)
        edge = cells[cell, EDGE]
        while size == starts[cell] or edge != cells[cell, EDGE]:
            corners[size], edge = edges[edge, TAIL], edges[edge, NEXT]
            size += 1
        corners[size] = edges[edge, TAIL]
        size += 1
        starts[cell + 1] = size
    return corners[:size], starts


@kernel(seconds_per_row=7e-6, compile_seconds=0.3, allocates=False)
def _outline(cells: Ints, arrays: MeshArrays, per_grain: Point, found: Outline) -> tuple[int, bool]:
    """Returns the rows of the table, and whether every edge is longer than a grain and clearly left of its middle."""
    vertices, edges, (left, table, totals, greatest, largest) = arrays.vertices, arrays.edges, found
    left[FRAME], total, is_sound = FRAME, 0.0, True
    for cell in range(len(cells)):
        heed_interrupt(cell, QUICK_STEPS)
        first = edge = cells[cell, EDGE]
        owner, start, corners = cells[cell, OWNER], edges[edge, TAIL], 0
        middle_x = middle_y = area = 0.0
        while corners == 0 or edge != first:
            middle_x += vertices[edges[edge, TAIL], 0] - vertices[start, 0]
            middle_y += vertices[edges[edge, TAIL], 1] - vertices[start, 1]
            left[edge], edge, corners = owner, edges[edge, NEXT], corners + 1
        middle_x, middle_y = vertices[start, 0] + middle_x / corners, vertices[start, 1] + middle_y / corners
        x, y = (vertices[start, 0] - middle_x) * per_grain[0], (vertices[start, 1] - middle_y) * per_grain[1]
        for _ in range(corners):
            edge = edges[edge, NEXT]
            next_x = (vertices[edges[edge, TAIL], 0] - middle_x) * per_grain[0]
            next_y = (vertices[edges[edge, TAIL], 1] - middle_y) * per_grain[1]
            cross = x * next_y - y * next_x  # in grains, its rounding is far below the bound
            is_sound &= (cross > (abs(x) + abs(y)) / 8) & (abs(next_x - x) + abs(next_y - y) > 2)
            x, y, area = next_x, next_y, area + cross
        totals[cell] = total = total + area
        if area > greatest[owner]:
            greatest[owner], largest[owner] = area, cell
    size = 0
    for each in range(len(table)):
        if left[each] > left[edges[each, TWIN]]:
            table[size, 0], table[size, 1] = edges[each, TAIL], edges[edges[each, NEXT], TAIL]
            table[size, 2], table[size, 3] = left[each], left[edges[each, TWIN]]
            size += 1
    return size, is_sound


@kernel(seconds_per_row=1e-5, compile_seconds=0.4)
def _number_cells(cells: Ints, edges: Ints) -> None:
    number_at = filled(len(edges), -1, np.int32)
    numbers = 0
    for cell in range(len(cells)):
        heed_interrupt(cell, QUICK_STEPS)
        pending = [cells[cell, EDGE]]
        is_new = number_at[pending[0]] < 0
        while pending:
            edge = pending.pop()
            while number_at[edge] < 0:
                number_at[edge] = numbers
                if edges[edge, IS_SEAM]:
                    pending.append(edges[edge, TWIN])
                edge = edges[edge, NEXT]
        cells[cell, OWNER] = number_at[cells[cell, EDGE]]
        numbers += is_new
