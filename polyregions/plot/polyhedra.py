"""The boundary facets of a linear model of three features, on a 3D Axes."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from ..basics.arrays import Floats, as_floats
from ..basics.classes import Names
from ..basics.errors import NotExactError
from ..fullspace.polyhedra import Polyhedra, polyhedra
from ..regions.framing import MARGIN
from ..regions.regions import Layer
from ..space.choosing import Room
from ..space.tables import read_table
from .axes import AS_TYPED, is_3d, options_of
from .keys import add_legend
from .palette import FILL_ALPHA, INK, MARKERS, Palette
from .points import marker_size, options_for
from .samples import UNLABELLED, read_classes
from .touching import draw_links

NEEDS = "A 3D Axes needs a linear model of three features, and their data as X."


def around_data(model: Any, X: Any, labels: Names, threshold: float | None) -> Polyhedra:
    numbers = None if X is None else read_table(X)[0]
    if numbers is None or numbers.shape[1:] != (3,):
        given = "There is no X" if numbers is None else f"X has the shape {numbers.shape}"
        raise ValueError(f"{NEEDS} {given}. Pass an ordinary Axes to draw a slice.")
    room = Room(MARGIN)
    bounds = np.column_stack(room.widened(*room.range_of(as_floats(numbers, "X"))))
    try:
        return polyhedra(model, bounds=bounds, like=X, labels=labels, threshold=threshold)
    except NotExactError as error:
        raise NotExactError(f"{NEEDS} {error}") from None


def draw_polyhedra(
    regions: Polyhedra,
    X: Any,
    y: Any,
    ax: Any,
    colors: Any,
    names: Any,
    boundaries: Layer,
    points: Layer,
    legend: Layer,
) -> Axes:
    has_facets = len(regions.bounds) == 3 and bool(np.isfinite(regions.bounds).all())
    if not has_facets or (ax is not None and ax.name != "3d"):
        if X is not None or y is not None or getattr(ax, "name", "") == "3d":
            raise ValueError("Facets and points are drawn for three features with finite bounds=, on a 3D Axes.")
        options, pairs = options_of(boundaries), regions.pairs
        links = [("touch", pairs._first, pairs._second, {"color": INK, "linewidth": 1.2} | (options or {}))]
        return draw_links(regions, [] if options is None else links, ax, colors, names, legend)

    if ax is None:
        figure = plt.gcf()
        ax = figure.gca() if is_3d(None) else (plt.figure() if figure.axes else figure).add_subplot(projection="3d")
    data = np.zeros((0, 3)) if X is None else as_floats(regions._plane.table(X), "X")
    classes, strangers = read_classes(X, y, len(data), regions._classes)
    palette = Palette(regions._classes, strangers, colors, names)
    shown = np.union1d(regions._contest.chart.classes, classes[classes != UNLABELLED])
    palette.separate(shown, regions.pairs._first, regions.pairs._second)
    if (options := options_of(boundaries)) is not None:
        _draw_facets(ax, regions, palette, options)
    if (options := options_of(points)) is not None:
        is_inside: Any = ((data >= regions.bounds[:, 0]) & (data <= regions.bounds[:, 1])).all(axis=1)
        _draw_points(ax, data[is_inside], classes[is_inside], palette, options_for(is_inside, len(data), options))
    for axis, limits, name in zip("xyz", regions.bounds, regions.features):
        ax.set(**{f"{axis}lim": limits})
        getattr(ax, f"set_{axis}label")(str(name), **AS_TYPED)
    if (options := options_of(legend)) is not None and palette.fits_legend(shown):
        add_legend(ax, palette.marker_entries(shown, None), {"loc": "upper left"} | options)
    return ax


def _draw_facets(ax: Any, regions: Polyhedra, palette: Palette, options: dict[str, Any]) -> None:
    """Each is tinted with the colours of its two classes."""
    faces: list[Floats] = []
    colours = []
    for region in regions.values():
        for wall, other in enumerate(region._neighbours):
            if other > region._index and region._solid and len(face := region._solid.face(wall)):
                faces.append(face)
                colours.append(palette.colours(np.array([region._index, other])).mean(axis=0))
    if faces:
        facets = Poly3DCollection(
            faces, facecolors=np.array(colours) * [1, 1, 1, FILL_ALPHA], edgecolors=INK, linewidths=0.7
        )
        facets.set(**{"edgecolor" if name == "color" else name: value for name, value in options.items()})
        ax.add_collection3d(facets)


def _draw_points(ax: Any, data: Floats, classes: Any, palette: Palette, options: dict[str, Any]) -> None:
    size = marker_size(len(data))
    for index in np.unique(classes).tolist():
        is_labelled, own = index != UNLABELLED, classes == index
        look = {
            "s": size,
            "marker": MARKERS[index % len(MARKERS) * is_labelled],
            "edgecolors": INK,
            "linewidths": size / 70,
        }
        if "c" not in options:
            look["color"] = palette.colours(np.array([index]))[0] if is_labelled else INK
        ax.scatter(*data[own].T, depthshade=False, **look | options_for(own, len(data), options))
