"""Convex faces that tile a box, before they are merged by class."""

from typing import NamedTuple

import numpy as np

from ..basics.arrays import Floats, Ints


class Faces(NamedTuple):
    """Closed anticlockwise rings that share whole edges."""

    vertices: Floats
    corners: Ints  # vertex indices, ring after ring; a ring's last repeats its first
    starts: Ints
    owners: Ints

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

    def inner_points(self, count: int) -> tuple[Floats, Ints]:
        """Points well inside the faces, which are chosen by their area, and the owner at each."""
        spokes = self.spokes()
        areas = np.cumsum(abs(cross(spokes[:-1], spokes[1:])))
        corner = areas.searchsorted((np.arange(count) + 0.5) / count * areas[-1])
        shares = np.random.default_rng(0).dirichlet([1, 1, 1], count) * 0.7 + 0.1
        points = (
            self.vertices[self.corners[corner]]
            + (shares[:, :1] - 1) * spokes[corner]
            + shares[:, 1:2] * spokes[corner + 1]
        )
        return points, self.owners[self.starts.searchsorted(corner, "right") - 1]


def cross(first: Floats, second: Floats) -> Floats:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
