"""The picture of regions, layer by layer."""

import io
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection, LineCollection, PathCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from ..arrays import Array, Floats, Ints
from . import Layer
from .axes import (
    MOST_NAMES,
    NAME_SIZE,
    add_legend,
    background,
    current_axes,
    frame_axes,
    half_size,
    options_of,
    size_in_points,
    write_name,
)
from .palette import FILL_ALPHA, MARKERS, Palette
from .samples import UNLABELLED, Samples

if TYPE_CHECKING:
    from ..regions import Regions

INK = "0.15"
MISTAKE_COLOUR = "#C40000"
SCATTER_NAMES = {"s": "sizes", "c": "color"}


class Picture:
    def __init__(
        self, regions: "Regions", samples: Samples, ax: Axes | None, colors: Any, names: Any, note: str = ""
    ) -> None:
        self.regions, self.partition, self.samples, self.note = regions, regions._partition, samples, note
        self.palette = Palette(regions._classes, samples.strangers, colors, names)
        self.shown = np.union1d(self.partition.winners, samples.classes[samples.classes != UNLABELLED])
        self.chains = self.partition.chains()
        self.palette.separate(self.shown, *self.chains[2:])
        self.ax = current_axes(ax)
        self.strength = FILL_ALPHA  # of the regions' colours, against the background

    def draw(
        self, fill: Layer, boundaries: Layer, points: Layer, legend: Layer, more: Sequence[tuple[Artist, str]] = ()
    ) -> Axes:
        """`more` are further entries for the legend."""
        fill_options, line_options, point_options, legend_options = map(options_of, (fill, boundaries, points, legend))
        if fill_options is not None:
            self._fill(fill_options)
        if line_options is not None:
            self.add_lines(_pieces(*self.chains[:2]), line_options)
        if point_options is not None:
            self._points(normalize_kwargs(point_options, Collection))
        entries = [*more, *self._marks()]
        note = frame_axes(self.ax, self.regions.window, self.note, self.samples.points)
        if legend_options is not None:
            if self.palette.is_crowded:
                self._names_inside()
            fits = self.palette.fits_legend(self.shown)
            is_by_class = point_options is not None and not {"c", "color", "fc", "facecolor", "facecolors"} & set(
                point_options
            )
            if fits and point_options is not None and is_by_class and (self.samples.classes != UNLABELLED).any():
                entries[:0] = self.palette.marker_entries(self.shown, point_options.get("marker"))
            elif fits and fill_options is not None:
                entries[:0] = self.palette.patch_entries(self.shown, fill_options.get("alpha", self.strength))
            add_legend(self.ax, entries, legend_options, self.samples.points, note)
        return self.ax

    def _fill(self, options: dict[str, Any]) -> None:
        partition = self.partition
        codes = np.full(len(partition.corners), Path.LINETO)
        codes[partition.ring_starts[:-1]], codes[partition.ring_starts[1:] - 1] = Path.MOVETO, Path.CLOSEPOLY
        colours = self.palette.colours(partition.winners)
        if "alpha" not in options:
            colours[:, :3] += (1 - self.strength) * (background(self.ax) - colours[:, :3])
        regions = PolyCollection([], facecolors=colours, linewidths=0, zorder=0.5)
        starts = partition.region_corner_starts()
        regions.set_verts_and_codes(_pieces(partition.coordinates(), starts), _pieces(codes, starts))
        if options.get("alpha") in (None, 1) and "hatch" not in options:
            # Opaque regions can overlap by a hair, which leaves no seam on a screen or in a PDF viewer.
            regions.set(antialiased=False, edgecolor="face", linewidth=0.3 * (len(starts) < 1000))
        regions.set(**options)
        self.ax.add_collection(regions, autolim=False)

    def add_lines(self, lines: list[Floats], options: dict[str, Any]) -> LineCollection:
        width = min(1, max(0.1, 12 / len(self.partition.winners) ** 0.5))
        collection = LineCollection(
            lines, colors=INK, linewidths=width, zorder=1.5, capstyle="round", joinstyle="round"
        )
        collection.set(**options)
        self.ax.add_collection(collection, autolim=False)
        return collection

    def _points(self, options: dict[str, Any]) -> None:
        """One collection for each marker shape, which is then rendered, and stored in a PDF, only once."""
        points, classes = self.samples.points, self.samples.classes
        marker = options.pop("marker", None)
        options = {SCATTER_NAMES.get(name, name): value for name, value in options.items()}
        values = np.asarray(options.get("color"))
        if values.shape == (len(points),) and values.dtype.kind in "biuf":
            scale = ScalarMappable(
                Normalize(options.pop("vmin", None), options.pop("vmax", None)), options.pop("cmap", None)
            )
            options["color"] = scale.to_rgba(values.astype(float))
        size = float(np.clip(900 / max(len(points), 1) ** 0.6, 2, 32))
        colours = self.palette.colours(classes)
        colours[classes == UNLABELLED] = to_rgba(INK)
        shapes = np.where((classes == UNLABELLED) | (marker is not None), 0, classes % len(MARKERS))
        for shape in np.unique(shapes).tolist():
            group, style = shapes == shape, MarkerStyle(MARKERS[shape] if marker is None else marker)
            own = colours[group][: 1 if (colours[group] == colours[group][0]).all() else None]
            look = {"edgecolor": INK, "linewidth": size / 70} if style.is_filled() else {"edgecolor": own}
            collection = self._add_markers(points[group], style, size, facecolor=own, zorder=2, **look)
            for name, value in options.items():
                is_by_point = np.shape(value)[:1] == (len(points),) and not isinstance(value, tuple)
                value = np.asarray(value)[group] if is_by_point else value
                collection.set(**{name: np.atleast_1d(value) if name == "sizes" else value})

    def _add_markers(self, points: Floats, marker: MarkerStyle, size: float, **look: Any) -> PathCollection:
        """Several times quicker than `scatter`."""
        path = marker.get_path().transformed(marker.get_transform())
        placing: dict[str, Any] = {"offset_transform": self.ax.transData, "transform": IdentityTransform()}
        collection = PathCollection([path], [size], offsets=points, **placing, **look)
        self.ax.add_collection(collection, autolim=False)
        return collection

    def _marks(self) -> list[tuple[Artist, str]]:
        for points, marker, colour in (
            (self.samples.highlighted, "o", "k"),
            (self.samples.mistaken, "s", MISTAKE_COLOUR),
        ):
            if len(points):
                self._add_markers(points, MarkerStyle(marker), 110, facecolor="none", edgecolor=colour, zorder=2.5)
        handle = Line2D([], [], marker="s", color=MISTAKE_COLOUR, markerfacecolor="none", linestyle="")
        return [(handle, "misclassified")] if len(self.samples.mistaken) else []

    def _names_inside(self) -> None:
        window, polygons = self.regions.window, self.regions.polygons
        low = np.array(window.box[::2])
        scale = size_in_points(self.ax) / (window.box[1::2] - low)
        areas = shapely.area(polygons) * scale.prod()
        for place in np.argsort(-areas)[: min(MOST_NAMES, np.count_nonzero(areas > 2 * NAME_SIZE**2))]:
            name = self.palette.name(self.partition.winners[place])
            # In units of half the text's size, where it fits wherever a circle of radius 1.1 does.
            half = half_size(name) / scale
            region = shapely.transform(polygons[place], lambda xy, half=half: (xy - low) / half)  # type: ignore[misc]
            radius = shapely.maximum_inscribed_circle(region, region.area**0.5 / 30)
            if radius.length >= 1.1:
                x, y = low + half * radius.coords[0]
                write_name(self.ax, x, y, name)


def _pieces(values: Array, starts: Ints) -> list[Any]:
    return [values[start:stop] for start, stop in pairwise(starts.tolist())]


def as_png(plot: Callable[..., Axes]) -> bytes:
    """For notebooks, on a figure that pyplot does not know of."""
    figure, png = Figure(figsize=(5, 4), layout="constrained"), io.BytesIO()
    plot(ax=figure.add_subplot())
    figure.savefig(png, format="png")
    return png.getvalue()
