"""The faces, vertices and volume of a convex region within a box of up to three dimensions."""

import numpy as np

from ..basics.arrays import Floats

SAME = 1e-10  # of the box: vertices this close are one


class Solid:
    """Where `A @ x <= b` within the bounds. It is worked out in the unit cube, with any missing axes added."""

    def __init__(self, A: Floats, b: Floats, bounds: Floats) -> None:
        self.bounds, self.sizes = bounds, bounds[1] - bounds[0]
        normals = np.vstack([np.pad(A * self.sizes, ((0, 0), (0, 3 - A.shape[1]))), np.eye(3), -np.eye(3)])
        levels = np.concatenate([b - A @ bounds[0], np.ones(3), np.zeros(3)])
        lengths = np.linalg.norm(normals, axis=1)
        self.normals, self.levels = normals / lengths[:, None], levels / lengths
        self.unit_faces = [self._face(wall) for wall in range(len(levels))]

    def _face(self, wall: int) -> Floats:
        """A square on the wall that is larger than the cube, cut down by each other wall."""
        normal, walls = self.normals[wall], np.column_stack([self.normals, self.levels])
        if (abs(walls[:wall] - walls[wall]).max(axis=1) < SAME / 10).any():  # an earlier one has this face
            return np.zeros((0, 3))
        along = np.cross(normal, np.eye(3)[abs(normal).argmin()])
        middle, across = 0.5 + normal * (self.levels[wall] - normal.sum() / 2), np.cross(normal, along)
        corners = middle + 2 * np.array([along, across, -along, -across])
        others = np.flatnonzero(abs(walls - walls[wall]).max(axis=1) >= SAME / 10)
        while len(corners) > 2:
            heights = corners @ self.normals[others].T - self.levels[others]
            if heights.max(initial=0) <= 0:
                return corners
            worst = heights.max(axis=0).argmax()
            corners, others = _clipped(corners, heights[:, worst]), np.delete(others, worst)
        return corners[:0]

    def face(self, wall: int) -> Floats:
        """Its corners in order, in the units of the inputs."""
        shares = self.unit_faces[wall][:, : len(self.sizes)]
        return np.where(shares > 1 - SAME, self.bounds[1], self.bounds[0] + (shares > SAME) * shares * self.sizes)

    def vertices(self) -> Floats:
        """In two dimensions they go anticlockwise, and otherwise in sorted order."""
        from scipy.spatial import KDTree

        corners = np.unique(np.vstack([self.face(wall) for wall in range(len(self.levels))]), axis=0)
        corners = np.delete(corners, KDTree(corners / self.sizes).query_pairs(SAME, output_type="ndarray")[:, 1], 0)
        if len(self.sizes) != 2:
            return corners
        x, y = ((corners - corners.mean(axis=0)) / self.sizes).T
        return corners[np.argsort(np.arctan2(y, x))]

    def volume(self) -> float:
        """Of the pyramids from one point to each face."""
        apex, total = np.vstack(self.unit_faces).mean(axis=0), 0.0
        for corners in (face - apex for face in self.unit_faces if len(face)):
            total += abs(np.cross(corners[1:-1] - corners[0], corners[2:] - corners[0]).sum(axis=0) @ corners[0])
        return float(total / 6 * self.sizes.prod())


def _clipped(corners: Floats, heights: Floats) -> Floats:
    """The part of a convex polygon where a height is not positive."""
    following, next_heights = np.roll(corners, -1, axis=0), np.roll(heights, -1)
    crosses = np.sign(heights) * np.sign(next_heights) < 0
    shares = np.divide(heights, heights - next_heights, out=np.zeros(len(heights)), where=crosses)
    both = np.stack([corners, corners + shares[:, None] * (following - corners)], axis=1)
    return both[np.column_stack([heights <= 0, crosses])]
