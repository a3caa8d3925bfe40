"""The picture of regions, layer by layer."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path

from ..basics.arrays import Floats, Ints
from ..geometry.partition import Partition, split_runs
from ..regions.regions import Layer, Regions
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
from .bending import BendingLines, BendingPolygons
from .palette import FILL_ALPHA, INK, Palette
from .points import draw_marks, draw_points
from .samples import UNLABELLED, Samples

COLOUR_OPTIONS = {"c", "color", "fc", "facecolor", "facecolors"}


class Picture:
    def __init__(
        self, regions: Regions, samples: Samples, ax: Axes | None, colors: Any, names: Any, note: str = ""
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
            self.add_lines(split_runs(*self.chains[:2]), line_options)
        if point_options is not None:
            draw_points(self.ax, self.samples, self.palette, point_options)
        entries = [*more, *draw_marks(self.ax, self.samples)]
        note = frame_axes(self.ax, self.regions._plane, self.note, self.samples.points)
        if legend_options is not None:
            if self.palette.is_crowded:
                self._names_inside()
            if self.palette.fits_legend(self.shown):
                entries[:0] = self._class_entries(fill_options, point_options)
            add_legend(self.ax, entries, legend_options, self.samples.points, note)
        return self.ax

    def _class_entries(self, fill: dict[str, Any] | None, points: dict[str, Any] | None) -> list[tuple[Artist, str]]:
        """Markers where the points show their classes, and otherwise the fill's colours."""
        if points is not None and COLOUR_OPTIONS.isdisjoint(points) and (self.samples.classes != UNLABELLED).any():
            return self.palette.marker_entries(self.shown, points.get("marker"))
        return [] if fill is None else self.palette.patch_entries(self.shown, fill.get("alpha", self.strength))

    @staticmethod
    def polygons(partition: Partition, chosen: Ints | None = None) -> BendingPolygons:
        """One for each region, or for those at the chosen places."""
        codes = np.full(len(partition.corners), Path.LINETO)
        codes[partition.ring_starts[:-1]], codes[partition.ring_starts[1:] - 1] = Path.MOVETO, Path.CLOSEPOLY
        regions, starts = BendingPolygons([]), partition.region_corner_starts()
        parts = (split_runs(values, starts) for values in (partition.coordinates(), codes))
        regions.set_verts_and_codes(*(each if chosen is None else [each[place] for place in chosen] for each in parts))
        return regions

    def _fill(self, options: dict[str, Any]) -> None:
        partition = self.partition
        colours = self.palette.colours(partition.winners)
        if "alpha" not in options:
            colours[:, :3] += (1 - self.strength) * (background(self.ax) - colours[:, :3])
        regions = self.polygons(partition)
        regions.set(facecolor=colours, linewidth=0, zorder=0.5)
        if options.get("alpha") in (None, 1) and "hatch" not in options:
            # Opaque regions can overlap by a hair, which leaves no seam on a screen or in a PDF viewer.
            regions.set(antialiased=False, edgecolor="face", linewidth=0.3 * (len(colours) < 999))
        regions.set(**options)
        self.ax.add_collection(regions, autolim=False)

    def add_lines(self, lines: list[Floats], options: dict[str, Any]) -> BendingLines:
        width = min(1, max(0.1, 12 / len(self.partition.winners) ** 0.5))
        collection = BendingLines(lines, colors=INK, linewidths=width, zorder=1.5, capstyle="round", joinstyle="round")
        collection.set(**options)
        self.ax.add_collection(collection, autolim=False)
        return collection

    def _names_inside(self) -> None:
        window, polygons = self.regions._plane, self.regions.polygons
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


def as_png(plot: Callable[..., Axes]) -> bytes:
    """For notebooks, on a figure that pyplot does not know of."""
    figure, png = Figure(figsize=(5, 4), layout="constrained"), io.BytesIO()
    plot(ax=figure.add_subplot())
    figure.savefig(png, format="png")
    return png.getvalue()
