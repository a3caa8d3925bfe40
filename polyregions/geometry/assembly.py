"""From labelled edges that do not cross to the rings, holes and polygons of each class."""

from typing import NamedTuple

import numpy as np
import shapely

from ..basics.arrays import Bools, Floats, Ints
from ..basics.bulk import collector_paused
from ..basics.compiling import QUICK_STEPS, filled, heed_interrupt, kernel, uncounted
from .box import FRAME
from .partition import HEAD, LEFT, RIGHT, TAIL, Edges, Partition, run_positions, run_starts
from .predicates import point_at, turn

NONE = -1


class Rings(NamedTuple):
    """Closed simple rings in class order, not yet grouped into polygons."""

    corners: Ints  # (corners,): vertices, ring after ring; a ring's last repeats its first
    across: Ints  # (corners,): the class beyond the edge that leaves each corner, or FRAME
    starts: Ints  # (rings + 1,): into corners
    owners: Ints  # (rings,): the class on the left
    is_shell: Bools  # (rings,): or else a hole


def assemble(edges: Edges) -> Partition:
    """Link edges, each given once, into a partition. Edges with the same class on both sides cancel."""
    tails, heads = np.append(edges.tails, edges.heads), np.append(edges.heads, edges.tails)
    left, right = np.append(edges.left, edges.right), np.append(edges.right, edges.left)
    kept = np.flatnonzero((left != right) & (left != FRAME))
    kept = kept[left[kept].astype(np.min_scalar_type(left.max())).argsort(kind="stable")]  # small types sort by radix
    table = np.stack([tails[kept], heads[kept], left[kept], right[kept]], axis=1, dtype=np.int32)
    corners, across, starts, owners, is_shell = _link_rings(table, edges.vertices)

    used = np.zeros(len(edges.vertices), bool)
    used[corners] = True
    vertices, corners = edges.vertices.compress(used, axis=0), (np.cumsum(used, dtype=np.int32) - 1)[corners]

    shell_of = np.arange(len(owners))
    if not is_shell.all():
        shell_of[~is_shell] = _shells_around_holes(vertices.take(corners, axis=0), starts, owners, is_shell)
        order = np.lexsort((~is_shell, shell_of))
        positions, starts = run_positions(starts, order)
        corners, across, shell_of = corners[positions], across[positions], shell_of[order]
    owners = owners[is_shell]
    region_starts = run_starts(owners)
    return Partition(vertices, corners, across, starts, run_starts(shell_of), region_starts, owners[region_starts[:-1]])


@collector_paused()
def _shells_around_holes(coordinates: Floats, starts: Ints, owners: Ints, is_shell: Bools) -> Ints:
    """For each hole, the smallest shell of its class that covers it."""
    low, high = np.minimum.reduceat(coordinates, starts[:-1]), np.maximum.reduceat(coordinates, starts[:-1])
    holes, sizes = np.flatnonzero(~is_shell), high - low
    # A shell needs room for at least the least hole of its class, and nested shells come in the order of their boxes.
    least = np.full((owners.max() + 1, 2), np.inf)
    np.minimum.at(least, owners[holes], sizes[holes])
    shells = np.flatnonzero(is_shell & (sizes >= least[owners]).all(axis=1))
    diagonals = np.asarray(shapely.linestrings(np.stack([low[shells], high[shells]], axis=1)))  # cheaper than boxes
    shell, hole = shapely.STRtree(np.asarray(shapely.points(low[holes]))).query(diagonals)
    shell, hole = shells[shell], holes[hole]
    fits = (owners[shell] == owners[hole]) & (high[shell] >= high[hole]).all(axis=1)
    order = np.lexsort((sizes.sum(axis=1)[shell[fits]], hole[fits]))
    shell, hole = shell[fits][order], hole[fits][order]

    # The largest shell that may hold a hole needs no test: it has the hole if no other does.
    covers = np.append(hole[1:] != hole[:-1], True)
    if len(doubtful := np.flatnonzero(~covers)):
        rings, places = np.unique([shell[doubtful], hole[doubtful]], return_inverse=True)
        positions, ring_starts = run_positions(starts, rings)
        offsets = ring_starts, np.arange(len(rings) + 1)
        filled = shapely.from_ragged_array(shapely.GeometryType.POLYGON, coordinates[positions], offsets)
        outer, inner = filled[places.reshape(2, -1)]
        shapely.prepare(outer)
        covers[doubtful] = shapely.covers(outer, inner)
    return shell[covers][run_starts(hole[covers])[:-1]]


@kernel(seconds_per_row=1.2e-5, compile_seconds=1)
def _link_rings(edges: Ints, vertices: Floats) -> Rings:
    """Follow directed edges, sorted by the class on their left, into simple rings."""
    count = len(edges)
    corners, across = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
    starts, owners, is_shell = filled(count + 1, 0, np.int64), np.empty(count, np.int64), np.empty(count, np.bool_)
    rings = 0
    degree = filled(len(vertices), 0, np.int32)
    for edge in range(count):
        degree[edges[edge, TAIL]] += 1

    # For each vertex, a linked list of the present class's edges that leave it.
    first_out, next_out = filled(len(vertices), NONE, np.int32), np.empty(count, np.int32)
    taken = filled(count, False, np.bool_)
    path, place_on_path = np.empty(count, np.int32), filled(len(vertices), NONE, np.int32)
    stop = steps = 0
    while stop < count:
        start = stop
        while stop < count and edges[stop, LEFT] == edges[start, LEFT]:
            next_out[stop], first_out[edges[stop, TAIL]] = first_out[edges[stop, TAIL]], stop
            stop += 1
        for edge in range(start, stop):
            length = 0
            while not taken[edge]:
                taken[edge] = True
                path[length], place_on_path[edges[edge, TAIL]] = edge, length
                length += 1
                # Coming back to a vertex closes a ring, so that none touches itself.
                loop = place_on_path[edges[edge, HEAD]]
                if loop != NONE:
                    ring = path[loop:length]
                    starts[rings + 1] = _write_ring(ring, edges, vertices, degree, corners, across, starts[rings])
                    owners[rings] = edges[edge, LEFT]
                    is_shell[rings] = _is_anticlockwise(corners[starts[rings] : starts[rings + 1] - 1], vertices)
                    rings += 1
                    for member in ring:
                        place_on_path[edges[member, TAIL]] = NONE
                    length = loop
                edge, steps = _sharpest_left(edge, edges, vertices, first_out, next_out, steps)
        for edge in range(start, stop):
            first_out[edges[edge, TAIL]] = NONE
    size = starts[rings]
    return Rings(corners[:size], across[:size], starts[: rings + 1], owners[:rings], is_shell[:rings])


@uncounted
def _sharpest_left(
    edge: int, edges: Ints, vertices: Floats, first_out: Ints, next_out: Ints, steps: int
) -> tuple[int, int]:
    """The edge that goes on around the same wedge, where a class meets itself at a point, and the steps so far."""
    steps = heed_interrupt(steps, QUICK_STEPS)
    best = int(first_out[edges[edge, HEAD]])
    rival = int(next_out[best])
    while rival != NONE:
        steps = heed_interrupt(steps, QUICK_STEPS)
        before, here = point_at(vertices, edges[edge, TAIL]), point_at(vertices, edges[edge, HEAD])
        best_end, rival_end = point_at(vertices, edges[best, HEAD]), point_at(vertices, edges[rival, HEAD])
        best_is_left, rival_is_left = turn(before, here, best_end) > 0, turn(before, here, rival_end) > 0
        if rival_is_left if best_is_left != rival_is_left else turn(here, best_end, rival_end) > 0:
            best = rival
        rival = int(next_out[rival])
    return best, steps


@uncounted
def _write_ring(ring: Ints, edges: Ints, vertices: Floats, degree: Ints, corners: Ints, across: Ints, size: int) -> int:
    """Append a ring without its needless vertices, and return the new size."""
    # Start where the neighbour changes, so that no boundary is broken at the ring's ends.
    offset = 0
    while offset < len(ring) - 1 and edges[ring[offset], RIGHT] == edges[ring[-1], RIGHT]:
        offset += 1
    start = size
    for step in range(offset - len(ring), offset):
        heed_interrupt(step - offset + len(ring), QUICK_STEPS)
        arriving, leaving = ring[(step - 1) % len(ring)], ring[step]
        vertex = edges[leaving, TAIL]
        if degree[vertex] <= 2 and edges[arriving, RIGHT] == edges[leaving, RIGHT]:
            before, after = point_at(vertices, edges[arriving, TAIL]), point_at(vertices, edges[leaving, HEAD])
            here = point_at(vertices, vertex)
            if before[0] == here[0] == after[0] or before[1] == here[1] == after[1] or turn(before, here, after) == 0:
                continue
        corners[size], across[size] = vertex, edges[leaving, RIGHT]
        size += 1
    corners[size], across[size] = corners[start], FRAME
    return size + 1


@uncounted
def _is_anticlockwise(ring: Ints, vertices: Floats) -> bool:
    """Read from the turn at the ring's least vertex, which stays exact where a sliver's area would not."""
    least = 0
    for position in range(1, len(ring)):
        if point_at(vertices, ring[position]) < point_at(vertices, ring[least]):
            least = position
    before, after = ring[least - 1], ring[(least + 1) % len(ring)]
    return turn(point_at(vertices, before), point_at(vertices, ring[least]), point_at(vertices, after)) > 0
