"""The cells of a nearest-neighbour rule."""

from collections.abc import Callable

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import NotExactError
from ...forms import Sites
from ..box import Box
from ..faces import Faces
from ..linear import linear_faces

SHARES = np.linspace(0.1, 0.98, 16)  # of the way from a face's middle to each corner


def site_faces(sites: Sites, box: Box, ask: Callable[[Floats], Ints]) -> Faces:
    faces = linear_faces(sites.rows, box)[0]
    owners, contested = sites.owners[faces.owners], _contested(sites)[faces.owners]
    if contested.any():
        # Who gets a tie over an area depends on the model's search, so ask it all around each such face.
        face, place = faces.sides()
        face, place = face[contested[face]], place[contested[face]]
        middles = faces.middles()[face]
        spokes = faces.vertices[faces.corners[place]] - middles
        answers = ask(np.vstack([middles + share * spokes for share in SHARES])).reshape(len(SHARES), -1)
        owners[face] = answers[0]
        if (answers != owners[face])[:, (abs(spokes) > 1e-9 * np.subtract(box[1::2], box[::2])).any(axis=1)].any():
            raise NotExactError(
                "Training points with different labels tie over an area, which the model's search splits. "
                "With algorithm='brute' it gives the area to one of them."
            )
    return faces._replace(owners=owners)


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
