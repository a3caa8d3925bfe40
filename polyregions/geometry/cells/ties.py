"""Ties that cover an area. Who gets one depends on the model's search and rounding, so the model is asked."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.errors import NotExactError
from ...forms.planar import Sites
from ..box import Box
from ..faces import Faces, cross

ALONE = -1
TIE_POINTS = 2**14  # spread over the tied faces by their area
MOST_CORNERS = 2**12  # that are asked at, those of the largest faces first
REACH = 0.98  # of the way from a face's middle to its edge


class Ask(NamedTuple):
    """The model's own answers, at no more than `most` points."""

    winners_at: Callable[[Floats], Ints]
    most: float

    def __call__(self, points: Floats) -> Ints:
        if len(points) > self.most:
            raise NotExactError("The model must be asked about more tied areas than max_evaluations= allows.")
        return self.winners_at(points)


def twins_of(sites: Sites) -> tuple[Ints, Ints]:
    """Sites are twins if their scores are equal within rounding, as for duplicates or mirror images in the plane.

    Gives each site's group, or ALONE unless its twins have several classes; and one site that stands for its group.
    """
    rows = sites.rows[:, :3]
    rounding = 1e-13 * abs(rows).max(axis=0)
    order = np.argsort(rows @ (np.array([1, 0.618, 0.382]) / rounding.clip(min=1e-290)))
    is_first = np.append(True, (abs(np.diff(rows[order], axis=0)) > rounding).any(axis=1))
    group = is_first.cumsum() - 1
    is_mixed = np.zeros(len(rows), bool)
    is_mixed[group[1:][~is_first[1:] & (np.diff(sites.owners[order]) != 0)]] = True
    groups, equals = np.empty((2, len(rows)), np.int64)
    groups[order], equals[order] = np.where(is_mixed[group], group, ALONE), order[is_first][group]
    return groups, equals


def owners_all_over(tied: Faces, box: Box, ask: Ask) -> Ints:
    """The model's answer for each face. Raises NotExactError if it splits one."""
    points, face, is_sliver = _points_all_over(tied, box, max(ask.most - len(tied.owners), 2 * len(tied.owners)))
    answers = ask(np.vstack([tied.middles(), points]))
    owners, answers = answers[: len(tied.owners)], answers[len(tied.owners) :]
    if (answers != owners[face])[~is_sliver].any():
        raise NotExactError(
            "Training points with different labels tie over an area, which the model's search or rounding splits."
        )
    return owners


def _points_all_over(faces: Faces, box: Box, most: float) -> tuple[Floats, Ints, Bools]:
    """Points near the corners and at random inside, their faces, and which lie in mere slivers."""
    face, place = faces.sides()
    middles = faces.middles()[face]
    tails, heads = (faces.vertices[faces.corners[place + end]] - middles for end in (0, 1))
    size = np.subtract(box[1::2], box[::2])
    areas = abs(cross(tails / size, heads / size)) + 1e-30  # of the triangles from the middle to each edge
    totals, corners = areas.cumsum(), np.argsort(-areas)[: int(min(MOST_CORNERS, most / 2))]
    count = int(np.clip(2**20 * totals[-1], 2**10, TIE_POINTS))  # a small area needs fewer to show a visible speck
    count = int(min(count, most - len(corners)))
    inner = totals[:-1].searchsorted(np.arange(0.5, count) * (totals[-1] / count))
    outward, along = np.random.default_rng(0).random((2, len(inner), 1))
    spokes = np.vstack([tails[corners], np.sqrt(outward) * (tails[inner] + along * (heads - tails)[inner])])
    triangle = np.append(corners, inner)
    return middles[triangle] + REACH * spokes, face[triangle], areas[triangle] < 1e-12
