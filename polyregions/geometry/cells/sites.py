"""The cells of a nearest-neighbour rule."""

from collections.abc import Callable

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.errors import NotExactError
from ...forms.planar import Sites
from ..box import Box
from ..faces import Faces, cross
from ..linear import linear_faces

TIE_POINTS = 2**14  # spread over the tied faces by their area
REACH = 0.98  # of the way from a face's middle to its edge


def site_faces(sites: Sites, box: Box, ask: Callable[[Floats], Ints]) -> Faces:
    faces = linear_faces(sites.rows, box)[0]
    owners, contested = sites.owners[faces.owners], _contested(sites)[faces.owners]
    if contested.any():
        # Who gets a tie over an area depends on the model's search and rounding, so ask it all over each such face.
        points, face, is_sliver = _points_all_over(faces, contested, box)
        answers = ask(points)
        owners[face] = answers  # stands only where a face is all slivers
        owners[face[~is_sliver]] = answers[~is_sliver]
        if (answers != owners[face])[~is_sliver].any():
            raise NotExactError(
                "Training points with different labels tie over an area, which the model's search or rounding splits. "
                "If they are duplicates, algorithm='brute' gives the area to one of them."
            )
    return faces._replace(owners=owners)


def _points_all_over(faces: Faces, chosen: Bools, box: Box) -> tuple[Floats, Ints, Bools]:
    """Points near every corner and at random inside the chosen faces, their faces, and which lie in mere slivers."""
    face, place = faces.sides()
    face, place = face[chosen[face]], place[chosen[face]]
    middles = faces.middles()[face]
    tails, heads = (faces.vertices[faces.corners[place + end]] - middles for end in (0, 1))
    size = np.subtract(box[1::2], box[::2])
    areas = abs(cross(tails / size, heads / size)) + 1e-30  # of the triangles from the middle to each edge
    inner = np.repeat(np.arange(len(face)), 8 + (TIE_POINTS * areas / areas.sum()).astype(int))
    outward, along = np.random.default_rng(0).random((2, len(inner), 1))
    spokes = np.vstack([tails, np.sqrt(outward) * (tails[inner] + along * (heads - tails)[inner])])
    triangle = np.append(np.arange(len(face)), inner)
    return middles[triangle] + REACH * spokes, face[triangle], areas[triangle] < 1e-12


def _contested(sites: Sites) -> Bools:
    """The sites whose score equals, within rounding, that of a site with another owner."""
    rows = sites.rows[:, :3]
    rounding = 1e-13 * abs(rows).max(axis=0)
    order = np.argsort(rows @ (np.array([1, 0.618, 0.382]) / rounding.clip(min=1e-290)))
    group = np.append(0, np.cumsum((abs(np.diff(rows[order], axis=0)) > rounding).any(axis=1)))
    mixed = group[1:][(np.diff(group) == 0) & (np.diff(sites.owners[order]) != 0)]
    contested = np.empty(len(rows), bool)
    contested[order] = np.isin(group, mixed)
    return contested
