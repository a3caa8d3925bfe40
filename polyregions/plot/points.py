"""The data points of a picture, and the marks around some of them."""

import functools
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform, Transform

from ..basics.arrays import Bools, Floats, Ints
from ..geometry.partition import run_starts
from ..space.slice import Slice
from .axes import anchors_of, ink, on_paper
from .palette import ALERT, INK, MARKERS, Palette
from .samples import UNLABELLED, Samples

SCATTER_NAMES = {"s": "sizes", "c": "color"}
PILE_WIDTH = 0.75  # of a marker's
DEEP_PILE = 12


class Hundredths(Transform):
    """Rounds to 0.01 of a pixel or point. A PDF would spend most of its size on ten decimals for each marker."""

    input_dims = output_dims = 2

    def transform_non_affine(self, values: Any) -> Any:
        return np.round(values, 2)


class MarkerPath(Path):
    def get_extents(self, transform: Transform | None = None, **options: Any) -> Bbox:
        """Of the control points. A collection asks at every draw, and a circle's exact extents take a millisecond."""
        corners = (transform or IdentityTransform()).transform(self.vertices)
        return Bbox([corners.min(axis=0), corners.max(axis=0)])


def marker_size(count: int) -> float:
    return float(np.clip(900 / max(count, 1) ** 0.6, 2, 32))


def draw_points(ax: Axes, samples: Samples, palette: Palette, options: dict[str, Any]) -> None:
    """One collection for each marker shape in each layer, so that a marker is rendered, and stored in a PDF, once."""
    points, classes = samples.points, samples.classes
    options = _collection_options(options_for(samples.is_shown, len(samples.is_shown), options), len(points))
    marker, size = options.pop("marker", None), marker_size(len(points))
    colours = palette.colours(classes)
    colours[classes == UNLABELLED] = to_rgba(INK)
    shapes = np.where((classes == UNLABELLED) | (marker is not None), 0, classes % len(MARKERS))
    styles = {shape: _style(shape) if marker is None else MarkerStyle(marker) for shape in np.unique(shapes).tolist()}
    layers = _layers(on_paper(ax, points) / np.median(options.get("sizes", size)).clip(min=1) ** 0.5, classes)
    for layer in range(layers.max(initial=0) + 1):
        for shape, style in list(styles.items())[:: (-1) ** layer]:
            if not len(group := np.flatnonzero((shapes == shape) & (layers == layer))):
                continue
            if (colours[group] == colours[group[0]]).all():
                own = colours[group[:1]]
            else:  # data is often sorted by class
                own = colours[group := np.random.default_rng(0).permutation(group)]
            look = {"edgecolors": INK, "linewidths": size / 70} if style.is_filled() else {"edgecolors": own}
            collection = _add_markers(ax, points[group], style, size, facecolors=own, zorder=2, **look)
            for name, value in options_for(group, len(points), options).items():
                collection.set(**{name: np.atleast_1d(value) if name == "sizes" else value})


@functools.cache
def _style(shape: int) -> MarkerStyle:
    """About as large as the circle, so that squares do not outweigh triangles."""
    style = MarkerStyle(MARKERS[shape])
    (outline,) = style.get_path().to_polygons(style.get_transform() + Affine2D().scale(100))
    return style.scaled(min(1.3, (np.pi * 50**2 / shapely.Polygon(np.asarray(outline)).area) ** 0.5))


def _layers(spots: Floats, classes: Ints) -> Ints:
    """Shapes are drawn forwards and backwards in turn. So that no class hides another, each pile of markers is dealt
    out to the layers at random. `spots` are in units of a marker's width."""
    order, layers = np.random.default_rng(0).permutation(len(spots)), np.zeros(len(spots), int)
    columns, rows = np.floor(np.nan_to_num(spots[order]).clip(-(2**20), 2**20) / PILE_WIDTH).astype(np.int64).T
    keys = (columns << 32) + rows
    by_pile = np.argsort(keys, kind="stable")
    order, starts = order[by_pile], run_starts(keys[by_pile])
    if not len(spots) or not np.any((np.diff(classes[order]) != 0) & (np.diff(keys[by_pile]) == 0)):
        return layers
    sizes = np.diff(starts)
    first_depths = np.random.default_rng(1).integers(2, size=len(sizes))
    deepest = 1 if sizes.max() < DEEP_PILE else 3
    layers[order] = (deepest - np.arange(len(spots)) + np.repeat(starts[:-1] - first_depths, sizes)).clip(min=0)
    return layers


def options_for(group: Bools | Ints, count: int, options: dict[str, Any]) -> dict[str, Any]:
    """With only the group's values of an option that has one for each point."""
    return {
        name: np.asarray(value)[group] if not isinstance(value, tuple) and np.shape(value)[:1] == (count,) else value
        for name, value in options.items()
    }


def draw_marks(ax: Axes, samples: Samples) -> list[tuple[Artist, str]]:
    """Ring the highlighted points and box the mistakes. Returns any entry for the legend."""
    box = 8 + 3.2 * marker_size(len(samples.points))
    for points, marker, colour, size in (samples.highlighted, "o", "k", 110), (samples.mistaken, "s", ALERT, box):
        if len(points):
            _add_markers(ax, points, MarkerStyle(marker), size, facecolor="none", edgecolor=colour, zorder=2.5)
    handle = Line2D([], [], marker="s", color=ALERT, markerfacecolor="none", linestyle="")
    return [(handle, "misclassified")] if len(samples.mistaken) else []


def draw_anchors(ax: Axes, window: Slice) -> Floats:
    """Mark the inputs that the window was laid through, by the names of its arguments. Returns where they are."""
    anchors = anchors_of(window)
    for (x, y), name, marker in zip(anchors, "abc", "osD"):
        look: dict[str, Any] = {"markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.3, "zorder": 2.5}
        ax.add_line(Line2D([x], [y], marker=marker, color=ink(ax), linestyle="", **look))
        ax.annotate(name, (x, y), (7, 5), textcoords="offset points", color=ink(ax), fontweight="bold")
    return anchors


def _collection_options(options: dict[str, Any], count: int) -> dict[str, Any]:
    """From the options of `scatter`. Values get their colours here, so that all the collections share one scale."""
    options = {SCATTER_NAMES.get(name, name): value for name, value in normalize_kwargs(options, Collection).items()}
    options = {name: value for name, value in options.items() if value is not None}
    values = np.asarray(options.get("color"))
    if values.shape == (count,) and values.dtype.kind in "biuf":
        norm = Normalize(options.pop("vmin", None), options.pop("vmax", None))
        options["color"] = ScalarMappable(norm, options.pop("cmap", None)).to_rgba(values.astype(float))
    return options


def _add_markers(ax: Axes, points: Floats, marker: MarkerStyle, size: float, **look: Any) -> PathCollection:
    """Several times quicker than `scatter`."""
    path = marker.get_path().transformed(marker.get_transform())
    look |= {"offset_transform": ax.transData + Hundredths(), "transform": IdentityTransform()}
    collection = PathCollection([MarkerPath(path.vertices, path.codes)], [size], offsets=points, **look)
    ax.add_collection(collection, autolim=False)
    return collection
