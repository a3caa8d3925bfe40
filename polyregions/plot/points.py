"""The data points of a picture, and the marks around some of them."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import IdentityTransform, Transform

from ..basics.arrays import Bools, Floats
from .palette import ALERT, INK, MARKERS, Palette
from .samples import UNLABELLED, Samples

SCATTER_NAMES = {"s": "sizes", "c": "color"}


class Hundredths(Transform):
    """Rounds to 0.01 of a pixel or point. A PDF would spend most of its size on ten decimals for each marker."""

    input_dims = output_dims = 2

    def transform_non_affine(self, values: Any) -> Any:
        return np.round(values, 2)


def marker_size(count: int) -> float:
    return float(np.clip(900 / max(count, 1) ** 0.6, 2, 32))


def draw_points(ax: Axes, samples: Samples, palette: Palette, options: dict[str, Any]) -> None:
    """One collection for each marker shape, which is then rendered, and stored in a PDF, only once."""
    points, classes = samples.points, samples.classes
    options = _collection_options(options, len(points))
    marker, size = options.pop("marker", None), marker_size(len(points))
    colours = palette.colours(classes)
    colours[classes == UNLABELLED] = to_rgba(INK)
    shapes = np.where((classes == UNLABELLED) | (marker is not None), 0, classes % len(MARKERS))
    for shape in np.unique(shapes).tolist():
        group, style = shapes == shape, MarkerStyle(MARKERS[shape] if marker is None else marker)
        own = colours[group][: 1 if (colours[group] == colours[group][0]).all() else None]
        look = {"edgecolor": INK, "linewidth": size / 70} if style.is_filled() else {"edgecolor": own}
        collection = _add_markers(ax, points[group], style, size, facecolor=own, zorder=2, **look)
        for name, value in options_for(group, options).items():
            collection.set(**{name: np.atleast_1d(value) if name == "sizes" else value})


def options_for(group: Bools, options: dict[str, Any]) -> dict[str, Any]:
    """With only the group's values of an option that has one for each point."""
    return {
        name: np.asarray(value)[group] if not isinstance(value, tuple) and np.shape(value)[:1] == group.shape else value
        for name, value in options.items()
    }


def draw_marks(ax: Axes, samples: Samples) -> list[tuple[Artist, str]]:
    """Ring the highlighted points and box the mistakes. Returns any entry for the legend."""
    for points, marker, colour in (samples.highlighted, "o", "k"), (samples.mistaken, "s", ALERT):
        if len(points):
            _add_markers(ax, points, MarkerStyle(marker), 110, facecolor="none", edgecolor=colour, zorder=2.5)
    handle = Line2D([], [], marker="s", color=ALERT, markerfacecolor="none", linestyle="")
    return [(handle, "misclassified")] if len(samples.mistaken) else []


def _collection_options(options: dict[str, Any], count: int) -> dict[str, Any]:
    """From the options of `scatter`. Values get their colours here, so that all the collections share one scale."""
    options = {SCATTER_NAMES.get(name, name): value for name, value in normalize_kwargs(options, Collection).items()}
    values = np.asarray(options.get("color"))
    if values.shape == (count,) and values.dtype.kind in "biuf":
        norm = Normalize(options.pop("vmin", None), options.pop("vmax", None))
        options["color"] = ScalarMappable(norm, options.pop("cmap", None)).to_rgba(values.astype(float))
    return options


def _add_markers(ax: Axes, points: Floats, marker: MarkerStyle, size: float, **look: Any) -> PathCollection:
    """Several times quicker than `scatter`."""
    path = marker.get_path().transformed(marker.get_transform())
    look |= {"offset_transform": ax.transData + Hundredths(), "transform": IdentityTransform()}
    collection = PathCollection([path], [size], offsets=points, **look)
    ax.add_collection(collection, autolim=False)
    return collection
