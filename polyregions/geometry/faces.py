"""Convex faces that tile a box, before they are merged by class."""

from typing import NamedTuple

import numpy as np

from ..basics.arrays import PLASTIC_STEPS, Floats, Ints
from .partition import Partition, run_starts

SLIVER = 1000  # grains


class Faces(NamedTuple):
    """Closed anticlockwise rings that share whole edges."""

    vertices: Floats
    corners: Ints  # vertex indices, ring after ring; a ring's last repeats its first
    starts: Ints
    owners: Ints

    @classmethod
    def of(cls, partition: Partition) -> "Faces":
        """The rings of a partition into convex regions."""
        starts = partition.ring_starts
        return cls(partition.vertices, partition.corners, starts, partition.owners()[starts[:-1]])

    def sides(self) -> tuple[Ints, Ints]:
        """The face of every edge, and the place of its tail among the corners."""
        face = np.repeat(np.arange(len(self.owners)), np.diff(self.starts) - 1)
        return face, np.arange(len(face)) + face

    def spokes(self) -> Floats:
        """Each corner as seen from its face's first. This keeps the digits, and the repeated last corner is zero."""
        firsts = self.vertices.take(self.corners[self.starts[:-1]], axis=0)
        return self.vertices.take(self.corners, axis=0) - firsts.repeat(np.diff(self.starts), axis=0)

    def middles(self) -> Floats:
        """The mean of each face's corners."""
        sums = np.add.reduceat(self.spokes(), self.starts[:-1])
        return self.vertices[self.corners[self.starts[:-1]]] + sums / (np.diff(self.starts)[:, None] - 1)

    def inner_points(self, grain: tuple[float, float], by_owner: int, by_area: int) -> tuple[Floats, Ints]:
        """Points well inside the faces, and the owner at each.

        Up to `by_owner` go to the owners one by one, the largest first, and `by_area` are spread evenly.
        """
        spokes = self.spokes()
        steps = spokes / grain
        # Each corner starts a triangle of its face's fan. One that is hardly wider than rounding has no inside.
        areas = abs(cross(steps[:-1], steps[1:]))
        reach = np.maximum(abs(steps[:, 0]), abs(steps[:, 1]))
        areas[areas < np.minimum(SLIVER * np.maximum(reach[:-1], reach[1:]), areas.max())] = 0
        owners = self.owners.repeat(np.diff(self.starts))[:-1]
        order = np.flatnonzero(areas)
        order = order[np.argsort(owners[order].astype(np.min_scalar_type(self.owners.max())), kind="stable")]
        totals = np.append(0, np.cumsum(areas[order]))
        bounds = totals[run_starts(owners[order])]
        sizes = np.diff(bounds)
        largest = np.argsort(-sizes)[:by_owner]
        each = min(max(min(by_owner, 256) // len(sizes), 1), 4)
        targets = bounds[largest, None] + sizes[largest, None] * (np.arange(each) + 0.5) / each
        targets = np.append(targets, (np.arange(by_area) + 0.5) * (totals[-1] / max(by_area, 1)))
        corner = order[totals[1:-1].searchsorted(targets)]

        shares = np.arange(1, len(corner) + 1)[:, None] * PLASTIC_STEPS % 1
        shares = np.where(shares[:, :1] + shares[:, 1:] > 1, 1 - shares, shares) * 0.85 + 0.05
        points = self.vertices[self.corners[corner]] + (shares[:, :1] - 1) * spokes[corner]
        return points + shares[:, 1:] * spokes[corner + 1], owners[corner]


def cross(first: Floats, second: Floats) -> Floats:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
