"""The answer to how far a sample is from a different decision."""

from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Bools, Floats, Ints
from ..basics.classes import Classes


class NearestBoundary(NamedTuple):
    """For each sample. Where no other class can win, these are infinity, NaN and None."""

    distance: Floats
    point: Any  # just beyond the nearest boundary, in the form that the samples came in
    label: Array  # the class there
    exact: Bools  # whether the distance is proved to be the least


def labels_beyond(classes: Classes, beyond: Ints) -> Array:
    labels = classes.take(beyond.clip(min=0))
    return np.where(beyond < 0, None, labels) if (beyond < 0).any() else labels  # type: ignore[call-overload]
