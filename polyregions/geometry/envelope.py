r"""The upper envelope of score planes over a box, built one plane at a time with exact predicates.

The space above all planes and inside the four walls is a polytope. Each of its vertices is named by the three
rows that meet there, so it is stored as a triangle of rows, and each row's face is the fan of triangles around it.
A new plane cuts off the vertices below it:

      j ------ k           j ------ k
      | \   t2 |           | \    / |      t1 and t2 lie under plane p. They go,
      |    \   |    -->    |   p    |      and each edge of their rim makes
      | t1   \ |           | /    \ |      a new triangle with p.
      i ------ l           i ------ l

Triangle t owns the slots 4t, 4t + 1 and 4t + 2. A slot is a corner, and also the edge to the next corner.
"""

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import inlined, jitable, kernel
from .box import FRAME, Box, clamp
from .exact import Row
from .order import insertion_order
from .predicates import Point, meeting_point, point_at, rises_above, slope_turn

WALLS = 4  # rows 0 to 3 face +x, +y, -x and -y
OUTSIDE = 0  # the slot beyond an edge between two walls; triangle 0 is not used


@kernel(seconds_per_row=2.5e-4)
def envelope(planes: Floats, box: Box, grain: Point) -> tuple[Floats, Ints, Ints, Ints, Ints, bool]:
    """The faces of the planes (a, b, c, c_low) that are on top somewhere, as closed rings in plane order.

    Returns the vertices, each ring's corners, the plane across the edge that leaves each corner, where the rings
    start, the winners, and whether the rings are sound: clearly convex after rounding, with no tiny edge.
    """
    order = insertion_order(planes, box)
    rows = np.zeros((WALLS + len(planes), 4))
    rows[0, 0], rows[1, 1], rows[2, 0], rows[3, 1] = 1.0, 1.0, -1.0, -1.0
    rows[0, 2], rows[1, 2], rows[2, 2], rows[3, 2] = -box[1], -box[3], box[0], box[2]
    plane_of = np.full(len(rows), FRAME, np.int32)
    for position, plane in enumerate(order):
        plane_of[WALLS + position] = plane
        for column in range(4):
            rows[WALLS + position, column] = planes[plane, column]

    row_at, twin = _insert_all(rows)
    vertices = _place_vertices(rows, row_at, box, grain)
    corners, across, starts, winners = _walk_faces(row_at, twin, plane_of)
    return vertices, corners, across, starts, winners, _are_sound(vertices, row_at, twin, grain)


@inlined
def _row(rows: Floats, index: int) -> Row:
    return rows[index, 0], rows[index, 1], rows[index, 2], rows[index, 3], 1.0 if index >= WALLS else 0.0


@inlined
def _next(slot: int) -> int:
    return slot + 1 - 3 * (slot >> 1 & 1)


@inlined
def _previous(slot: int) -> int:
    return slot - 1 if slot & 3 else slot + 2


@jitable
def _insert_all(rows: Floats) -> tuple[Ints, Ints]:
    """The row at each slot and the same edge's slot in the next triangle. Unused triangles hold zeros."""
    capacity = 2 * len(rows)
    row_at = np.zeros(4 * capacity, np.uint32)
    twin = np.zeros(4 * capacity, np.uint32)
    for wall in range(WALLS):
        slot = 4 * (wall + 1)
        row_at[slot], row_at[slot + 1], row_at[slot + 2] = wall, (wall + 1) % WALLS, WALLS
        twin[slot + 1], twin[slot + 2] = 4 * ((wall + 1) % WALLS + 1) + 2, 4 * ((wall - 1) % WALLS + 1) + 1
    used = WALLS + 1

    cut_by = np.zeros(capacity, np.uint32)
    spare = np.empty(capacity, np.uint32)  # first slots of the triangles that were cut off
    spares = 0
    rim = np.empty((len(rows), 3), np.uint32)  # from row, to row, slot beyond
    made_from = np.empty(len(rows), np.uint32)
    here = 4

    for new in range(WALLS + 1, len(rows)):
        plane = _row(rows, new)

        # Walk to the vertex where the plane stands highest over the envelope: the triangle that holds its slope.
        slot, edges_left = here, 3
        while edges_left:
            if slope_turn(_row(rows, row_at[slot]), _row(rows, row_at[_next(slot)]), plane) < 0:
                slot, edges_left = int(twin[slot]), 3
            slot, edges_left = _next(slot), edges_left - 1
        here = slot & ~3
        if not rises_above(_row(rows, row_at[here]), _row(rows, row_at[here + 1]), _row(rows, row_at[here + 2]), plane):
            continue

        # Spread over the vertices under the plane, and note their rim.
        cut_by[here >> 2] = new
        spare[spares] = here
        visited, spares, rim_size = spares, spares + 1, 0
        while visited < spares:
            for slot in range(spare[visited], spare[visited] + 3):
                beyond = int(twin[slot])
                if cut_by[beyond >> 2] == new:
                    continue
                tail, head = row_at[slot], row_at[_next(slot)]
                if beyond != OUTSIDE and rises_above(
                    _row(rows, head), _row(rows, tail), _row(rows, row_at[_previous(beyond)]), plane
                ):
                    cut_by[beyond >> 2] = new
                    spare[spares] = beyond & ~3
                    spares += 1
                else:
                    rim[rim_size, 0], rim[rim_size, 1], rim[rim_size, 2] = tail, head, beyond
                    rim_size += 1
            visited += 1

        # Stitch the rim to the new plane.
        for edge in range(rim_size):
            if spares:
                spares -= 1
                here = int(spare[spares])
            else:
                here, used = 4 * used, used + 1
            row_at[here], row_at[here + 1], row_at[here + 2] = rim[edge, 0], rim[edge, 1], new
            twin[here], twin[rim[edge, 2]] = rim[edge, 2], here
            made_from[rim[edge, 0]] = here
        for edge in range(rim_size):
            made, following = made_from[rim[edge, 0]], made_from[rim[edge, 1]]
            twin[made + 1], twin[following + 2] = following + 2, made + 1

    for slot in spare[:spares]:
        row_at[slot] = row_at[slot + 1] = row_at[slot + 2] = 0
    return row_at[: 4 * used], twin


@jitable
def _place_vertices(rows: Floats, row_at: Ints, box: Box, grain: Point) -> Floats:
    """Each vertex is computed once, so the faces around it share its bits."""
    vertices = np.zeros((len(row_at) // 4, 2))
    tolerance = (grain[0] / 4, grain[1] / 4)
    for vertex in range(len(vertices)):
        first, second, newest = row_at[4 * vertex], row_at[4 * vertex + 1], row_at[4 * vertex + 2]
        if newest < WALLS:
            continue
        x, y = meeting_point(_row(rows, first), _row(rows, second), _row(rows, newest), tolerance)
        x = box[1] if first == 0 or second == 0 else box[0] if first == 2 or second == 2 else x
        y = box[3] if first == 1 or second == 1 else box[2] if first == 3 or second == 3 else y
        vertices[vertex, 0], vertices[vertex, 1] = clamp(x, box[0], box[1]) + 0.0, clamp(y, box[2], box[3]) + 0.0
    return vertices


@jitable
def _walk_faces(row_at: Ints, twin: Ints, plane_of: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Rings are laid out in plane order but walked in row order, which keeps the reads close together."""
    a_slot, degree = np.zeros(len(plane_of), np.uint32), np.zeros(len(plane_of), np.int32)
    for triangle in range(len(row_at) // 4):
        for slot in range(4 * triangle, 4 * triangle + 3):
            a_slot[row_at[slot]] = slot
            degree[row_at[slot]] += 1
    place = np.zeros(len(plane_of) - WALLS, np.int32)  # first each plane's degree, then where its ring starts
    for row in range(WALLS, len(plane_of)):
        place[plane_of[row]] = degree[row]
    winners, starts = np.empty(len(place), np.int64), np.zeros(len(place) + 1, np.int64)
    rings = 0
    for plane in range(len(place)):
        if place[plane]:
            winners[rings], starts[rings + 1] = plane, starts[rings] + place[plane] + 1
            place[plane] = starts[rings]
            rings += 1

    corners, across = np.empty(starts[rings], np.int32), np.empty(starts[rings], np.int32)
    for row in range(WALLS, len(plane_of)):
        if degree[row]:
            slot, start = int(a_slot[row]), place[plane_of[row]]
            for position in range(start, start + degree[row]):
                corners[position], across[position] = slot >> 2, plane_of[row_at[_previous(slot)]]
                slot = int(twin[_previous(slot)])
            corners[start + degree[row]], across[start + degree[row]] = slot >> 2, FRAME
    return corners, across, starts[: rings + 1], winners[:rings]


@jitable
def _are_sound(vertices: Floats, row_at: Ints, twin: Ints, grain: Point) -> bool:
    per_grain = (1 / grain[0], 1 / grain[1])
    for vertex in range(len(vertices)):
        here = point_at(vertices, vertex)
        for slot in range(4 * vertex, 4 * vertex + 3):
            if row_at[slot] >= WALLS:
                before, after = point_at(vertices, twin[slot] >> 2), point_at(vertices, twin[_previous(slot)] >> 2)
                in_x, in_y = (here[0] - before[0]) * per_grain[0], (here[1] - before[1]) * per_grain[1]
                out_x, out_y = (after[0] - here[0]) * per_grain[0], (after[1] - here[1]) * per_grain[1]
                arriving, leaving = max(abs(in_x), abs(in_y)), max(abs(out_x), abs(out_y))
                # In grains, the rounding of this cross product is far below the bound.
                if (leaving <= 1) | (in_x * out_y - in_y * out_x <= max(arriving, leaving) / 8):
                    return False
    return True
