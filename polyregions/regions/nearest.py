"""The answer to how far a sample is from a different decision."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Bools, Floats, Ints
from ..basics.classes import Classes
from ..geometry.box import FRAME, Box, grain
from ..geometry.search import EdgeTree, Nearest, steps_across


class NearestBoundary(NamedTuple):
    """For each sample. Where no other class can win, these are infinity, NaN and None."""

    distance: Floats
    point: Any  # just beyond the nearest boundary, in the form that the samples came in
    label: Array  # the class there
    exact: Bools  # whether the distance is proved to be the least


def labels_beyond(classes: Classes, beyond: Ints) -> Array:
    labels = classes.take(beyond.clip(min=0))
    return np.where(beyond < 0, None, labels) if (beyond < 0).any() else labels  # type: ignore[call-overload]


def just_beyond(
    tree: EdgeTree, found: Nearest, own: Ints, box: Box, classes_at: Callable[[Floats], Ints]
) -> tuple[Floats, Ints]:
    """Points across the nearest edges at which the class has changed, and those classes."""
    waiting = np.flatnonzero(found.edges != FRAME)
    feet, beyond = found.feet.copy(), np.full(len(own), FRAME)
    for along in (0, *(16.0 ** np.arange(1, 12))):
        some = Nearest(found.distances, found.feet.take(waiting, axis=0), found.edges[waiting])
        points = steps_across(tree, some, own[waiting], grain(box), along).clip(box[::2], box[1::2])
        classes = classes_at(points)
        flips = (classes != own[waiting]) & (classes != FRAME)
        feet[waiting[flips]], beyond[waiting[flips]] = points[flips], classes[flips]
        if not len(waiting := waiting[~flips]):
            break
    beyond[waiting] = tree.sides[found.edges[waiting]].sum(axis=1) - own[waiting]  # thinner than rounding
    return feet, beyond
