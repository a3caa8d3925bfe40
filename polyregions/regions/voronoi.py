"""The regions of the nearest site."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely

from ..basics.arrays import Floats, Ints, as_floats, is_instance, require_finite
from ..basics.classes import Classes, Label, abridged, as_labels
from ..forms.centres import site_planes
from ..geometry.assembly import assemble
from ..geometry.linear import linear_partition
from ..space.slice import LARGEST_COORDINATE, Slice
from ..space.window import as_slice
from .regions import Regions

Labels = Iterable[Label] | Mapping[int, Label]


def voronoi_regions(sites: Any, window: Any, *, weights: Any = None, labels: Labels | None = None) -> Regions:
    """The regions in which each site has the least ``distance² - weight``, in the order of the sites.

    >>> regions = voronoi_regions([[3, 1], [1, 1]], ((0, 4), (0, 2)), weights=[0, 2], labels=["east", "west"])
    >>> regions["east"].area, regions["west"].area
    (3.0, 5.0)

    Parameters
    ----------
    sites : array of shape (n, 2), or (n, *input_shape) if the window is a slice; or shapely points
        Points may come in a list, an array, a MultiPoint, a GeoSeries or a GeoDataFrame.
    window : Window or (xlim, ylim)
    weights : array of shape (n,), optional
    labels : list of n labels, or dict from each site's index to its label, default 0..n-1
        Sites that share a label share one region. Classes are in the order of their first sites.

    Returns
    -------
    Regions

    Raises
    ------
    ValueError
        If there are no sites, if they are not finite, or if `weights` or `labels` does not have one entry a site.
    """
    window = as_slice(window)
    sites = _without_shapely(sites, window)
    count = sites.shape[0] if hasattr(sites, "shape") else len(sites)
    if count == 0:
        raise ValueError("There are no sites, so there are no classes. Give at least one.")
    numbered = Classes(count)
    classes, owners = (numbered, None) if labels is None else _named(numbered, labels)

    table = as_floats(window.table(sites, "sites"), "sites")
    require_finite(table, "sites")
    if len(table) != count or abs(table).max() > LARGEST_COORDINATE:
        raise ValueError(f"sites must have shape (n, *{window.origin.shape}), and coordinates within ±1e100.")
    if not abs(window.origin).max() <= LARGEST_COORDINATE:
        raise ValueError("The window's origin must be known and lie within ±1e100, like the sites. Rescale both.")
    bonus = np.zeros(count) if weights is None else as_floats(weights, "weights")
    if bonus.shape != (count,):
        raise ValueError(f"weights must have shape ({count},), one for each site, but has shape {bonus.shape}.")
    require_finite(bonus, "weights")

    partition = linear_partition(site_planes(table, bonus, window), window.box)
    if owners is not None:
        partition = assemble(partition.edges().relabelled(owners))
    return Regions(partition, classes, window)


def _without_shapely(sites: Any, window: Slice) -> Any:
    """Points as their coordinates, and anything else as it came."""
    if is_instance(sites, "geopandas", "GeoDataFrame"):
        if window.columns and set(window.columns.numeric) <= set(sites.columns):
            return sites
        sites = sites.geometry
    if isinstance(sites, shapely.Geometry):
        sites = shapely.get_parts(sites)
    holds_objects = isinstance(sites, list | tuple) or getattr(getattr(sites, "dtype", None), "kind", None) == "O"
    if holds_objects and any(issubclass(kind, shapely.Geometry) for kind in set(map(type, sites))):
        return _coordinates(np.fromiter(sites, object, len(sites)), window)
    return sites


def _coordinates(points: Any, window: Slice) -> Floats:
    """As in shapely, z is left out, unless the window is a slice of three features."""
    shapes = np.where(shapely.is_geometry(points), points, None)
    unfit = np.flatnonzero((shapely.get_type_id(shapes) != shapely.GeometryType.POINT) | shapely.is_empty(shapes))
    if len(unfit):
        raise ValueError(
            f"Each site must be a point that is not empty, but site {unfit[0]} is {points[unfit[0]]!r}. "
            "Leave it out, or give a point for it, such as its centroid."
        )
    return shapely.get_coordinates(shapes, include_z=window.origin.size == 3 and bool(shapely.has_z(shapes).all()))


def _named(numbered: Classes, labels: Labels) -> tuple[Classes, Ints | None]:
    """The classes, and each site's class if some share one."""
    count = len(numbered)
    each = as_labels(_in_site_order(labels, count) if isinstance(labels, Mapping) else labels)
    if len(each) != count:
        raise ValueError(f"There are {count:,} sites, but {len(each):,} labels came. Give one a site.")
    try:
        return Classes(count, each, numbered), None
    except ValueError:  # most likely a repeat; any other fault comes up again below
        if not all(label.__hash__ for label in each):
            raise
    indices: dict[Label, int] = {}
    owners = np.array([indices.setdefault(label, len(indices)) for label in each])
    return Classes(len(indices), list(indices)), owners


def _in_site_order(labels: Mapping[Any, Label], count: int) -> list[Label]:
    missing = [index for index in range(count) if index not in labels]
    if missing or len(labels) > count:
        extra = labels.keys() - range(count)
        fault = f"lacks {abridged(missing)}" if missing else f"also has {abridged(extra)}"
        raise ValueError(f"As a dict, labels must have just the sites' indices, 0 to {count - 1}, but it {fault}.")
    return [labels[index] for index in range(count)]
