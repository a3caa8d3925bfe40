"""Make convex faces whose vertices were rounded into a true partition again.

Rounding can turn a sliver inside out. The faces are cut into triangles, and every triangle that is tiny or not
anticlockwise is removed by a local step that moves no boundary by more than about the grain. Once all triangles are
anticlockwise and their outline is the frame, they cover each point exactly once.

Triangle t owns the slots 3t, 3t + 1 and 3t + 2. A slot is a corner, and also the edge to the next corner.

    owner         (triangles,)  the class, or GONE
    vertex_at     (slots,)      the corner's vertex
    twin          (slots,)      the same edge's slot in the next triangle, or FRAME
    merged_into   (vertices,)   the vertex that took each one's place, or itself
    merged_count  (vertices,)   how many vertices each one stands for
"""

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import QUICK_STEPS, counting, filled, heed_interrupt, inlined, jitable, kernel
from .box import FRAME, Box, grain
from .faces import Faces
from .partition import HEAD, LEFT, RIGHT, TAIL, Edges
from .predicates import Point, point_at, turn

GONE = -2


def repair(faces: Faces, box: Box) -> Edges:
    """The edges between the faces' owners."""
    face, place = faces.sides()
    tails, heads = faces.corners[place], faces.corners[place + 1]
    vertex_at = np.stack([tails, heads, len(faces.vertices) + face], axis=1, dtype=np.int32)  # a fan about the middle
    vertices = np.vstack([faces.vertices, faces.middles().clip(box[::2], box[1::2])])

    twin = np.full(vertex_at.shape, FRAME, np.int32)
    keys = (np.minimum(tails, heads).astype(np.int64) << 32) | np.maximum(tails, heads)
    order = np.argsort(keys)
    paired = np.flatnonzero(np.diff(keys[order]) == 0)
    twin[order[paired], 0], twin[order[paired + 1], 0] = 3 * order[paired + 1], 3 * order[paired]
    following, firsts = np.arange(1, len(face) + 1), faces.starts - np.arange(len(faces.starts))
    following[firsts[1:] - 1] = firsts[:-1]
    twin[:, 1], twin[following, 2] = 3 * following + 2, 3 * np.arange(len(face)) + 1

    owner = faces.owners[face].astype(np.int32)
    return Edges(vertices, *_untangle(owner, vertex_at.ravel(), twin.ravel(), vertices, box, grain(box)).T)


@inlined
def _next(slot: int) -> int:
    return slot + 1 if slot % 3 < 2 else slot - 2


@kernel(seconds_per_row=6e-5, compile_seconds=1.1)
def _untangle(owner: Ints, vertex_at: Ints, twin: Ints, vertices: Floats, box: Box, grain: Point) -> Ints:
    """Rows of (tail, head, left, right) for the edges that are left between classes."""
    merged_into = counting(len(vertices))
    merged_count = filled(len(vertices), 1, np.int32)
    flips_left = 1000 + 1000 * len(owner)
    pending, steps = [0], 0
    moved = True
    while moved:  # a vertex that moves can spoil triangles that were checked before
        moved = False
        for start in range(len(owner)):
            pending.append(start)
            while pending:
                steps = heed_interrupt(steps, QUICK_STEPS)
                triangle = pending.pop()
                if triangle < 0 or owner[triangle] == GONE:
                    continue
                shortest, longest, least = _measure(triangle, vertex_at, merged_into, vertices, grain)
                area = _area_sign(triangle, vertex_at, vertices)
                beyond = int(twin[longest])
                if least <= 1 or (area < 0 and beyond == FRAME):
                    # A needle: its short edge shrinks to a point, and its two long ones become one.
                    tail, head = vertex_at[shortest], vertex_at[_next(shortest)]
                    moved |= _merge(tail, head, merged_into, merged_count, vertices, box)
                    first, second = int(twin[_next(shortest)]), int(twin[_next(_next(shortest))])
                    _join(twin, first, second)
                    owner[triangle] = GONE
                    pending.append(first // 3)
                    pending.append(second // 3)
                elif area == 0 and beyond == FRAME:
                    _join(twin, int(twin[_next(longest)]), FRAME)
                    _join(twin, int(twin[_next(_next(longest))]), FRAME)
                    owner[triangle] = GONE
                elif area <= 0:
                    # A cap: its tip has reached its long edge. The neighbour there takes it over, if it is fit to.
                    neighbour = beyond // 3
                    pending.append(triangle)
                    pending.append(neighbour)
                    _, its_longest, its_least = _measure(neighbour, vertex_at, merged_into, vertices, grain)
                    if its_least > 1 and (its_longest == beyond or _area_sign(neighbour, vertex_at, vertices) > 0):
                        _flip(longest, beyond, vertex_at, twin)
                        owner[triangle] = owner[neighbour]
                    flips_left -= 1
                    if flips_left < 0:
                        raise RuntimeError("Rounded regions could not be untangled. Please report this input.")

    edges = np.empty((len(vertex_at), 4), np.int32)
    count = 0
    for slot in range(len(vertex_at)):
        heed_interrupt(slot, QUICK_STEPS)
        left, right = owner[slot // 3], (FRAME if twin[slot] == FRAME else owner[twin[slot] // 3])
        if left != GONE and left > right:
            edges[count, TAIL], edges[count, HEAD] = vertex_at[slot], vertex_at[_next(slot)]
            edges[count, LEFT], edges[count, RIGHT] = left, right
            count += 1
    return edges[:count]


@inlined
def _area_sign(triangle: int, vertex_at: Ints, vertices: Floats) -> float:
    first, second, third = vertex_at[3 * triangle], vertex_at[3 * triangle + 1], vertex_at[3 * triangle + 2]
    return turn(point_at(vertices, first), point_at(vertices, second), point_at(vertices, third))


@inlined
def _measure(
    triangle: int, vertex_at: Ints, merged_into: Ints, vertices: Floats, grain: Point
) -> tuple[int, int, float]:
    """Bring the corners up to date. Returns the shortest and longest edges, and the shortest's length in grains."""
    for slot in range(3 * triangle, 3 * triangle + 3):
        while merged_into[vertex_at[slot]] != vertex_at[slot]:
            vertex_at[slot] = merged_into[vertex_at[slot]]
    shortest = longest = 3 * triangle
    least, most = np.inf, (0.0, 0, 0)
    for slot in range(3 * triangle, 3 * triangle + 3):
        tail, head = int(vertex_at[slot]), int(vertex_at[_next(slot)])
        length = max(
            abs(vertices[head, 0] - vertices[tail, 0]) / grain[0], abs(vertices[head, 1] - vertices[tail, 1]) / grain[1]
        )
        if length < least:
            shortest, least = slot, length
        rank = (length, min(tail, head), max(tail, head))  # both sides of an edge must break a tie alike
        if rank > most:
            longest, most = slot, rank
    return shortest, longest, least


@jitable
def _merge(kept: int, lost: int, merged_into: Ints, merged_count: Ints, vertices: Floats, box: Box) -> bool:
    """Make two vertices one, and say whether either had to move. The larger group stays, so that none drifts far."""
    if kept == lost:
        return False
    if merged_count[kept] < merged_count[lost]:
        kept, lost = lost, kept
    merged_into[lost] = kept
    merged_count[kept] += merged_count[lost]
    for axis in range(2):
        if vertices[lost, axis] == box[2 * axis] or vertices[lost, axis] == box[2 * axis + 1]:
            vertices[kept, axis] = vertices[lost, axis]
    return True


@inlined
def _join(twin: Ints, first: int, second: int) -> None:
    if first != FRAME:
        twin[first] = second
    if second != FRAME:
        twin[second] = first


@jitable
def _flip(slot: int, beyond: int, vertex_at: Ints, twin: Ints) -> None:
    """Replace the edge between two triangles by the other diagonal."""
    tip, far_tip = _next(_next(slot)), _next(_next(beyond))
    vertex_at[slot], vertex_at[beyond] = vertex_at[far_tip], vertex_at[tip]
    outer, far_outer = int(twin[tip]), int(twin[far_tip])
    _join(twin, slot, far_outer)
    _join(twin, beyond, outer)
    _join(twin, tip, far_tip)
