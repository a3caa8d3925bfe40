"""The regions of the nearest site."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import as_array, as_floats, require_finite
from ..basics.classes import Classes, Label, as_labels
from ..forms.centres import anchor_of, centre_planes
from ..geometry.linear import linear_partition
from ..space.slice import LARGEST_COORDINATE
from ..space.window import as_slice
from .regions import Regions


def voronoi_regions(sites: Any, window: Any, *, weights: Any = None, labels: Iterable[Label] | None = None) -> Regions:
    """The regions in which each site has the least ``distance² - weight``, in the order of the sites.

    >>> regions = voronoi_regions([[3, 1], [1, 1]], ((0, 4), (0, 2)), weights=[0, 2], labels=["east", "west"])
    >>> regions["east"].area, regions["west"].area
    (3.0, 5.0)

    Parameters
    ----------
    sites : array of shape (n, 2), or (n, *input_shape) if the window is a slice
    window : Window or (xlim, ylim)
    weights : array of shape (n,), optional
    labels : list of n labels, default 0..n-1
    """
    window = as_slice(window)
    count = sites.shape[0] if hasattr(sites, "shape") else len(sites)
    if count == 0:
        raise ValueError("There are no sites, so there are no classes. Give at least one.")
    classes = Classes(count, None if labels is None else as_labels(labels))
    table = as_array(window.table(sites, "sites"))
    require_finite(table, "sites")
    if len(table) != count or abs(table).max() > LARGEST_COORDINATE:
        raise ValueError(f"sites must have shape (n, *{window.origin.shape}), and coordinates within ±1e100.")
    bonus = np.zeros(len(table)) if weights is None else as_floats(weights, "weights")
    if bonus.shape != (len(table),):
        raise ValueError(f"weights must have shape ({len(table)},), one for each site, but has shape {bonus.shape}.")
    require_finite(bonus, "weights")

    anchor = anchor_of(window)
    offsets = table - window.numbers_at(anchor[None]).ravel()
    planes = centre_planes(offsets @ (2 * window.basis.reshape(2, -1).T), offsets, bonus, anchor)
    return Regions(linear_partition(planes, window.box), classes, window)
