"""The form in which every method ends, and its conversion to shapely in bulk."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..basics.arrays import Array, Bools, Floats, Ints
from .box import FRAME


class Edges(NamedTuple):
    """Straight edges over shared vertices, with a class (or FRAME) on each side."""

    vertices: Floats  # (vertices, 2)
    tails: Ints  # (edges,), like the rest
    heads: Ints
    left: Ints
    right: Ints

    def take(self, chosen: Ints | Bools) -> "Edges":
        return Edges(self.vertices, *(column[chosen] for column in self[1:]))

    def segments(self) -> Floats:
        """The two ends of each, with shape (edges, 2, 2)."""
        return self.vertices.take(np.stack([self.tails, self.heads], axis=1), axis=0)

    def relabelled(self, owners: Ints) -> "Edges":
        """With each class replaced by its owner. The frame stays."""
        owners = np.append(owners, FRAME)
        return self._replace(left=owners[self.left], right=owners[self.right])


TAIL, HEAD, LEFT, RIGHT = range(4)  # the columns of edges, where a kernel holds them as one table


class Partition(NamedTuple):
    """Closed rings over shared vertices, grouped into polygons and those into regions, in class order.

    Each ring has its region on the left, so shells run anticlockwise and holes clockwise.
    """

    vertices: Floats
    corners: Ints  # vertex indices, ring after ring; a ring's last repeats its first
    across: Ints  # the class beyond the edge that leaves each corner; FRAME on the frame and for a ring's last
    ring_starts: Ints  # into corners
    polygon_starts: Ints  # into rings; the shell comes first
    region_starts: Ints  # into polygons
    winners: Ints  # the class of each region

    def coordinates(self) -> Floats:
        return self.vertices.take(self.corners, axis=0)

    def region_corner_starts(self) -> Ints:
        return self.ring_starts[self.polygon_starts[self.region_starts]]

    def owners(self) -> Ints:
        """The class whose ring each corner belongs to."""
        return np.repeat(self.winners, np.diff(self.region_corner_starts()))

    def edges(self) -> Edges:
        """Every edge once, with the later class on its left. The frame is on the right of its edges."""
        owners = self.owners()
        wanted = self.across < owners
        wanted[self.ring_starts[1:] - 1] = False
        chosen = np.flatnonzero(wanted)
        return Edges(self.vertices, self.corners[chosen], self.corners[chosen + 1], owners[chosen], self.across[chosen])

    def polygons(self) -> Array:
        parts = shapely.from_ragged_array(
            shapely.GeometryType.POLYGON, self.coordinates(), (self.ring_starts, self.polygon_starts)
        )
        return gather(parts, self.region_starts, shapely.multipolygons)

    def geojson(self) -> list[dict[str, Any]]:
        nested = self.coordinates().tolist()
        for starts in (self.ring_starts, self.polygon_starts, self.region_starts):
            nested = split_runs(nested, starts)
        return [
            {"type": "Polygon", "coordinates": parts[0]}
            if len(parts) == 1
            else {"type": "MultiPolygon", "coordinates": parts}
            for parts in nested
        ]

    def chains(self) -> tuple[Floats, Ints, Ints, Ints]:
        """Each boundary once, as unbroken lines: coordinates, where each line starts, and its two classes."""
        owners = self.owners()
        on_boundary = self.across > owners
        carries_on = np.append(False, on_boundary[:-1] & (self.across[1:] == self.across[:-1]))
        firsts = np.flatnonzero(on_boundary & ~carries_on)
        sizes = np.flatnonzero(on_boundary & ~np.append(carries_on[1:], False)) - firsts + 2
        starts = np.append(0, np.cumsum(sizes))
        positions = np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])
        return self.vertices.take(self.corners[positions], axis=0), starts, owners[firsts], self.across[firsts]

    def boundaries(self) -> tuple[Ints, Ints, Array]:
        """The pairs of classes that touch, in order, and the line or lines between each."""
        coordinates, starts, first, second = self.chains()
        lines = shapely.from_ragged_array(shapely.GeometryType.LINESTRING, coordinates, (starts,))
        keys = (first.astype(np.int64) << 32) | second
        order = np.argsort(keys, kind="stable")
        pair_starts = run_starts(keys[order])
        leaders = order[pair_starts[:-1]]
        return first[leaders], second[leaders], gather(lines[order], pair_starts, shapely.multilinestrings)

    def junctions(self) -> tuple[Floats, Ints, Ints]:
        """The vertices where three or more classes meet: coordinates, their classes, and where each one's start."""
        keys = np.sort((self.corners.astype(np.int64) << 32) | self.owners())
        keys = keys[run_starts(keys)[:-1]]
        starts = run_starts(keys >> 32)
        sizes = np.diff(starts)
        meets = sizes >= 3
        classes = keys[np.repeat(meets, sizes)] & 0xFFFFFFFF
        return self.vertices[keys[starts[:-1][meets]] >> 32], classes, np.append(0, np.cumsum(sizes[meets]))

    def numbered(self) -> "Partition":
        """The same with the winners called 0, 1, 2, ..."""
        across = np.where(self.across == FRAME, FRAME, self.winners.searchsorted(self.across))
        return self._replace(across=across, winners=np.arange(len(self.winners)))


def edges_of_rings(vertices: Floats, corners: Ints, ring_starts: Ints, polygon_starts: Ints) -> Edges:
    """Every edge as each of its rings has it, with polygons in place of classes on its sides."""
    places = np.delete(np.arange(len(corners)), ring_starts[1:] - 1)
    left: Ints = ring_starts[polygon_starts].searchsorted(places, "right") - 1
    tails, heads = (corners[places + end].astype(np.int64) for end in (0, 1))
    order = np.argsort(tails << 32 | heads)
    twin = order[(tails << 32 | heads)[order][:-1].searchsorted(heads << 32 | tails)]
    return Edges(
        vertices, tails, heads, left, np.where((tails[twin] == heads) & (heads[twin] == tails), left[twin], FRAME)
    )


def split_runs(values: Array | Sequence[Any], starts: Ints) -> list[Any]:
    """From each start to the next. Quicker than `np.split`."""
    return [values[start:stop] for start, stop in pairwise(starts.tolist())]


def run_positions(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions of the chosen runs, one run after another, and where each starts among them."""
    sizes = starts[chosen + 1] - starts[chosen]
    new_starts = np.append(0, sizes.cumsum())
    return (starts[chosen] - new_starts[:-1]).repeat(sizes) + np.arange(new_starts[-1]), new_starts


def run_starts(keys: Array) -> Ints:
    """Where each run of equal keys starts, and after those the length."""
    changes = np.ones(len(keys) + 1, bool)
    changes[1:-1] = keys[1:] != keys[:-1]
    return np.flatnonzero(changes)


def gather(parts: Any, starts: Ints, collect: Callable[..., Any]) -> Array:
    """One geometry a group: a lone part as it is, and several as their multi-part kind."""
    if len(parts) == len(starts) - 1:
        return parts
    sizes = np.diff(starts)
    several = sizes > 1
    wholes = parts[starts[:-1]]
    groups = np.repeat(np.arange(several.sum()), sizes[several])
    wholes[several] = collect(parts[np.repeat(several, sizes)], indices=groups)
    return wholes
