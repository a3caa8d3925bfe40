"""The picture of regions, layer by layer."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path

from ..basics.arrays import Floats, Ints
from ..geometry.partition import Partition, split_runs
from ..regions.regions import Cells, Layer, Regions
from .axes import background, current_axes, frame_axes, ink, options_of
from .bending import BendingLines, BendingPolygons
from .caption import add_caption
from .keys import add_legend
from .names import name_regions
from .palette import FILL_ALPHA, Palette
from .points import draw_anchors, draw_marks, draw_points
from .samples import UNLABELLED, Samples

COLOUR_OPTIONS = {"c", "color", "fc", "facecolor", "facecolors"}
MOST_CORNERS = 10_000  # of the boundaries, that the legend keeps clear of


class Picture:
    def __init__(
        self, regions: Regions, samples: Samples, ax: Axes | None, colors: Any, names: Any, caption: str | None = ""
    ) -> None:
        """`caption` opens what is said of the slice. With None, nothing is."""
        self.regions, self.partition, self.samples, self.caption = regions, regions._partition, samples, caption
        self.palette = Palette(regions._classes, samples.strangers, colors, names)
        self.shown = np.union1d(self.partition.winners, samples.classes[samples.classes != UNLABELLED])
        self.chains = self.partition.chains()
        self.palette.separate(self.shown, *self.chains[2:])
        self.is_named = names is not None or not isinstance(regions, Cells)  # a cell's number says nothing
        self.ax = current_axes(ax)
        self.strength = FILL_ALPHA  # of the regions' colours, against the background

    def draw(
        self, fill: Layer, boundaries: Layer, points: Layer, legend: Layer, more: Sequence[tuple[Artist, str]] = ()
    ) -> Axes:
        """`more` are further entries for the legend."""
        fill_options, line_options, point_options, legend_options = map(options_of, (fill, boundaries, points, legend))
        plane, busy = self.regions._plane, self.samples.points
        frame_axes(self.ax, plane, busy)
        add_caption(self.ax, plane, self.caption)
        if fill_options is not None:
            self._fill(fill_options)
        if line_options is not None:
            self.add_lines(split_runs(*self.chains[:2]), line_options)
        if point_options is not None:
            draw_points(self.ax, self.samples, self.palette, point_options)
            busy = np.vstack([busy, draw_anchors(self.ax, plane)])
        entries = [*more, *draw_marks(self.ax, self.samples)]
        if legend_options is not None:
            listed = self.shown if self.is_named else np.setdiff1d(self.samples.classes, [UNLABELLED])
            if self.palette.fits_legend(listed):
                entries[:0] = self._class_entries(listed, fill_options, point_options)
            corners = self.chains[0]
            add_legend(self.ax, entries, legend_options, busy, corners[:: 1 + len(corners) // MOST_CORNERS])
            if self.palette.is_crowded and self.is_named:
                name_regions(self.ax, self.regions.polygons, self.partition.winners, self.palette.name, busy)
        return self.ax

    def _class_entries(
        self, listed: Ints, fill: dict[str, Any] | None, points: dict[str, Any] | None
    ) -> list[tuple[Artist, str]]:
        """A marker for a class whose points show its colour, and otherwise a patch of its fill."""
        alpha = (fill or {}).get("alpha", self.strength)
        if points is None or not COLOUR_OPTIONS.isdisjoint(points) or (self.samples.classes == UNLABELLED).all():
            return [] if fill is None else self.palette.patch_entries(listed, alpha)
        entries = self.palette.marker_entries(listed, points.get("marker"))
        if fill is not None:
            for place in np.flatnonzero(~np.isin(listed, self.samples.classes)):
                (entries[place],) = self.palette.patch_entries(listed[[place]], alpha)
        return entries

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
        collection = BendingLines(
            lines, colors=ink(self.ax), linewidths=width, zorder=1.5, capstyle="round", joinstyle="round"
        )
        collection.set(**options)
        self.ax.add_collection(collection, autolim=False)
        return collection


def as_png(plot: Callable[..., Axes]) -> bytes:
    """For notebooks, on a figure that pyplot does not know of."""
    figure, png = Figure(figsize=(5, 4), layout="constrained"), io.BytesIO()
    plot(ax=figure.add_subplot())
    figure.savefig(png, format="png")
    return png.getvalue()
