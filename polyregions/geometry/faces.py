"""Convex faces that tile a box, before they are merged by class."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints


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

    def middles(self) -> Floats:
        """The mean of each face's corners."""
        coordinates, firsts = self.vertices.take(self.corners, axis=0), self.starts[:-1]
        # From the first corner, which keeps the digits and makes the repeated last corner count for nothing.
        origins, sizes = coordinates[firsts], np.diff(self.starts)
        return origins + np.add.reduceat(coordinates - origins.repeat(sizes, axis=0), firsts) / (sizes[:, None] - 1)

    def inner_points(self, count: int) -> tuple[Floats, Ints]:
        """Points well inside the faces, which are chosen by their area, and the owner at each."""
        coordinates, rng = self.vertices.take(self.corners, axis=0), np.random.default_rng(0)
        spokes = coordinates - coordinates[self.starts[:-1]].repeat(np.diff(self.starts), axis=0)
        areas = np.cumsum(abs(spokes[:-1, 0] * spokes[1:, 1] - spokes[:-1, 1] * spokes[1:, 0]))
        corner = areas.searchsorted((np.arange(count) + 0.5) / count * areas[-1])
        shares = rng.dirichlet([1, 1, 1], count) * 0.7 + 0.1
        points = coordinates[corner] + (shares[:, :1] - 1) * spokes[corner] + shares[:, 1:2] * spokes[corner + 1]
        return points, self.owners[self.starts.searchsorted(corner, "right") - 1]
