"""Convex faces that tile a box, before they are merged by class."""

from typing import NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints, even_shares
from .partition import Partition, run_positions, run_starts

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
        starts, winners = partition.ring_starts, partition.winners
        owners = winners if len(winners) == len(starts) - 1 else partition.owners()[starts[:-1]]
        return cls(partition.vertices, partition.corners, starts, owners)

    def take(self, chosen: Ints) -> "Faces":
        places, starts = run_positions(self.starts, chosen)
        return Faces(self.vertices, self.corners[places], starts, self.owners[chosen])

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
        x, y = spokes[:, 0] / grain[0], spokes[:, 1] / grain[1]
        # Each corner starts a triangle of its face's fan. One that is hardly wider than rounding has no inside.
        areas, reach = abs(x[:-1] * y[1:] - y[:-1] * x[1:]), abs(x) + abs(y)
        order = (areas >= np.minimum(SLIVER * (reach[:-1] + reach[1:] + 1), areas.max())).nonzero()[0]
        owners = self.owners[self.starts.searchsorted(order, "right") - 1]
        if (owners[1:] < owners[:-1]).any():
            by_class = owners.astype(np.min_scalar_type(owners.max())).argsort(kind="stable")
            order, owners = order[by_class], owners[by_class]
        totals = np.zeros(len(order) + 1)
        areas[order].cumsum(out=totals[1:])
        bounds = totals[run_starts(owners)]
        sizes = bounds[1:] - bounds[:-1]
        largest = (-sizes).argsort()[:by_owner, None]
        each = min(max(min(by_owner, 128) // len(sizes), 1), 4)
        targets = (bounds[largest] + sizes[largest] * np.arange(0.5 / each, 1, 1 / each)).ravel()
        if by_area:
            targets = np.append(targets, np.arange(0.5, by_area) * (totals[-1] / by_area))
        chosen = totals[1:-1].searchsorted(targets)

        corner, (outward, along) = order[chosen], even_shares(len(chosen) + 5)[5:].T  # past those at the corners
        outward, along = np.sqrt(0.01 + 0.89 * outward)[:, None], 0.05 + 0.9 * along[:, None]
        tails, heads = spokes[corner], spokes[corner + 1]
        return self.vertices[self.corners[corner]] - tails + outward * (tails + along * (heads - tails)), owners[chosen]


def cross(first: Floats, second: Floats) -> Floats:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
