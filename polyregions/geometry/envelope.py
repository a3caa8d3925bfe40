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

from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import QUICK_STEPS, SLOW_STEPS, filled, heed_interrupt, inlined, jitable, kernel
from .box import FRAME, Box, clamp
from .exact import C_LOW, TAILS, A, B, C, Row
from .order import insertion_order
from .predicates import Point, meeting_point, point_at, rises_above, slope_turn

WALLS = 4
EAST, NORTH, WEST, SOUTH = range(WALLS)  # the first rows; the planes follow
OUTSIDE = 0  # the slot beyond an edge between two walls; triangle 0 is not used
RIM_TAIL, RIM_HEAD, RIM_BEYOND = range(3)  # the columns of a rim: an edge's two rows, and the slot across it


class Envelope(NamedTuple):
    """The faces of the planes that are on top somewhere, as closed rings in plane order."""

    vertices: Floats  # (triangles, 2)
    corners: Ints  # (corners,): vertices, ring after ring; a ring's last repeats its first
    across: Ints  # (corners,): the plane beyond the edge that leaves each corner, or FRAME
    starts: Ints  # (rings + 1,): into corners
    winners: Ints  # (rings,): planes
    is_sound: bool  # the rings are clearly convex after rounding, with no tiny edge


@kernel(seconds_per_row=2.5e-4, compile_seconds=2.8)
def envelope(planes: Floats, box: Box, grain: Point) -> Envelope:
    """Planes are rows (a, b, c, c_low), with any tails of their constants after those."""
    order = insertion_order(planes, box)
    # The largest arrays start empty: clearing a gigabyte at once would keep Ctrl-C waiting.
    rows = np.empty((WALLS + len(planes), planes.shape[1]))
    for column in range(planes.shape[1]):
        rows[EAST, column] = rows[NORTH, column] = rows[WEST, column] = rows[SOUTH, column] = 0.0
    x_min, x_max, y_min, y_max = box
    rows[EAST, A], rows[NORTH, B], rows[WEST, A], rows[SOUTH, B] = 1.0, 1.0, -1.0, -1.0
    rows[EAST, C], rows[NORTH, C], rows[WEST, C], rows[SOUTH, C] = -x_max, -y_max, x_min, y_min
    plane_of = filled(len(rows), FRAME, np.int32)
    for position, plane in enumerate(order):
        heed_interrupt(position, QUICK_STEPS)
        plane_of[WALLS + position] = plane
        for column in range(TAILS):  # apart from the tails, so that it is unrolled
            rows[WALLS + position, column] = planes[plane, column]
        for column in range(TAILS, planes.shape[1]):
            rows[WALLS + position, column] = planes[plane, column]

    row_at, twin = _insert_all(rows)
    vertices = _place_vertices(rows, row_at, box, grain)
    corners, across, starts, winners = _walk_faces(row_at, twin, plane_of)
    return Envelope(vertices, corners, across, starts, winners, _are_sound(vertices, row_at, twin, grain))


@inlined
def _row(rows: Floats, index: int) -> Row:
    w = 1.0 if index >= WALLS else 0.0
    place: Any = np.int64(index)  # one type for all rows, or each helper is compiled several times
    return Row(rows[index, A], rows[index, B], rows[index, C], rows[index, C_LOW], w, place)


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
    row_at, twin = np.empty(4 * capacity, np.uint32), np.empty(4 * capacity, np.uint32)
    for slot in range(4 * (WALLS + 1)):
        row_at[slot], twin[slot] = 0, OUTSIDE
    for wall in range(WALLS):
        slot = 4 * (wall + 1)
        row_at[slot], row_at[slot + 1], row_at[slot + 2] = wall, (wall + 1) % WALLS, WALLS
        twin[slot + 1], twin[slot + 2] = 4 * ((wall + 1) % WALLS + 1) + 2, 4 * ((wall - 1) % WALLS + 1) + 1
    used = WALLS + 1

    cut_by = filled(capacity, 0, np.uint32)  # the last row that cut each triangle off
    spare = np.empty(capacity, np.uint32)  # first slots of the triangles that were cut off
    spares = 0
    rim = np.empty((len(rows), 3), np.uint32)
    made_from = np.empty(len(rows), np.uint32)  # the first slot of the triangle on the rim's edge from each row
    here = 4
    steps = recent = 0  # counted in bulk, because a look for Ctrl-C would slow the inner loops

    for new in range(WALLS + 1, len(rows)):
        steps, recent = heed_interrupt(steps, QUICK_STEPS, recent), 1
        plane = _row(rows, new)

        # Walk to the vertex where the plane stands highest over the envelope: the triangle that holds its slope.
        slot, edges_left = here, 3
        while edges_left:
            if slope_turn(_row(rows, row_at[slot]), _row(rows, row_at[_next(slot)]), plane) < 0:
                slot, edges_left = int(twin[slot]), 3
                recent += 1
            slot, edges_left = _next(slot), edges_left - 1
        here = slot & ~3
        first, second, third = _row(rows, row_at[here]), _row(rows, row_at[here + 1]), _row(rows, row_at[here + 2])
        if not rises_above(first, second, third, plane, rows):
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
                    _row(rows, head), _row(rows, tail), _row(rows, row_at[_previous(beyond)]), plane, rows
                ):
                    cut_by[beyond >> 2] = new
                    spare[spares] = beyond & ~3
                    spares += 1
                else:
                    rim[rim_size, RIM_TAIL], rim[rim_size, RIM_HEAD], rim[rim_size, RIM_BEYOND] = tail, head, beyond
                    rim_size += 1
            visited += 1
        recent += 3 * rim_size

        # Stitch the rim to the new plane.
        for edge in range(rim_size):
            if spares:
                spares -= 1
                here = int(spare[spares])
            else:
                here, used = 4 * used, used + 1
            row_at[here], row_at[here + 1], row_at[here + 2] = rim[edge, RIM_TAIL], rim[edge, RIM_HEAD], new
            twin[here], twin[rim[edge, RIM_BEYOND]] = rim[edge, RIM_BEYOND], here
            made_from[rim[edge, RIM_TAIL]] = here
        for edge in range(rim_size):
            made, following = made_from[rim[edge, RIM_TAIL]], made_from[rim[edge, RIM_HEAD]]
            twin[made + 1], twin[following + 2] = following + 2, made + 1

    for slot in spare[:spares]:
        row_at[slot] = row_at[slot + 1] = row_at[slot + 2] = 0
    return row_at[: 4 * used], twin


@jitable
def _place_vertices(rows: Floats, row_at: Ints, box: Box, grain: Point) -> Floats:
    """Each vertex is computed once, so the faces around it share its bits."""
    vertices = np.empty((len(row_at) // 4, 2))
    tolerance = (grain[0] / 4, grain[1] / 4)
    x_min, x_max, y_min, y_max = box
    for vertex in range(len(vertices)):
        heed_interrupt(vertex, SLOW_STEPS)
        first, second, newest = row_at[4 * vertex], row_at[4 * vertex + 1], row_at[4 * vertex + 2]
        if newest < WALLS:
            vertices[vertex, 0] = vertices[vertex, 1] = 0.0
            continue
        x, y = meeting_point(_row(rows, first), _row(rows, second), _row(rows, newest), rows, tolerance)
        x = x_max if first == EAST or second == EAST else x_min if first == WEST or second == WEST else x
        y = y_max if first == NORTH or second == NORTH else y_min if first == SOUTH or second == SOUTH else y
        vertices[vertex, 0], vertices[vertex, 1] = clamp(x, x_min, x_max) + 0.0, clamp(y, y_min, y_max) + 0.0
    return vertices


@jitable
def _walk_faces(row_at: Ints, twin: Ints, plane_of: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Rings are laid out in plane order but walked in row order, which keeps the reads close together."""
    a_slot, degree = filled(len(plane_of), 0, np.uint32), filled(len(plane_of), 0, np.int32)
    for triangle in range(len(row_at) // 4):
        heed_interrupt(triangle, QUICK_STEPS)
        for slot in range(4 * triangle, 4 * triangle + 3):
            a_slot[row_at[slot]] = slot
            degree[row_at[slot]] += 1
    place = filled(len(plane_of) - WALLS, 0, np.int32)  # first each plane's degree, then where its ring starts
    for row in range(WALLS, len(plane_of)):
        heed_interrupt(row, QUICK_STEPS)
        place[plane_of[row]] = degree[row]
    winners, starts = np.empty(len(place), np.int64), filled(len(place) + 1, 0, np.int64)
    rings = 0
    for plane in range(len(place)):
        if place[plane]:
            winners[rings], starts[rings + 1] = plane, starts[rings] + place[plane] + 1
            place[plane] = starts[rings]
            rings += 1

    corners, across = np.empty(starts[rings], np.int32), np.empty(starts[rings], np.int32)
    for row in range(WALLS, len(plane_of)):
        heed_interrupt(row, SLOW_STEPS)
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
        heed_interrupt(vertex, QUICK_STEPS)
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
