"""Pictures of which classes touch: a ring of the classes in their order, or a matrix if there are many."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..basics.arrays import Ints
from ..fullspace.polyhedra import Polyhedra
from ..regions.regions import Layer
from .axes import AS_TYPED, current_axes, is_3d, options_of
from .palette import INK, Palette
from .shortcut import STYLES

if TYPE_CHECKING:
    from ..fullspace.shortcut import SpaceReport

MOST_ON_RING = 30
MOST_PIXELS = 200
PHANTOM = "#56B4E9"  # in a matrix, where no dots can tell it from the real pairs

Links = tuple[str, Ints, Ints, dict[str, Any]]  # a name, the classes of some pairs, and their style


def draw_report(report: "SpaceReport", ax: Axes | None, colors: Any, names: Any, legend: Layer) -> Axes:
    pairs, is_found = report.polyhedra.pairs, report._is_found
    links = [
        ("missed", pairs._first[~is_found], pairs._second[~is_found], STYLES["missed"] | {"linewidth": 1.2}),
        ("phantom", report.phantom._first, report.phantom._second, STYLES["phantom"]),
        ("real", report.real._first, report.real._second, STYLES["real"]),
    ]
    return draw_links(report.polyhedra, links, ax, colors, names, legend)


def draw_links(
    regions: Polyhedra, links: Sequence[Links], ax: Axes | None, colors: Any, names: Any, legend: Layer
) -> Axes:
    if ax is None and is_3d(None):
        plt.figure()
    ax, palette = current_axes(ax), Palette(regions._classes, [], colors, names)
    links = [each for each in links if len(each[1])]
    entries = (_ring if len(regions.classes) <= MOST_ON_RING else _matrix)(ax, regions, links, palette)
    if (options := options_of(legend)) is not None and entries:
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, -0.08 * ax.axison),
            "ncols": 4,
            "frameon": False,
        }
        ax.legend(handles=entries, **({} if "loc" in options else below) | options)
    return ax


def _ring(ax: Axes, regions: Polyhedra, links: Sequence[Links], palette: Palette) -> list[Artist]:
    classes = np.arange(len(regions.classes))
    angles = np.pi / 2 - 2 * np.pi * classes / len(classes)
    places, wins = np.column_stack([np.cos(angles), np.sin(angles)]), np.isin(classes, regions._contest.chart.classes)
    entries: list[Artist] = []
    for name, first, second, style in links:
        lines = LineCollection(list(np.stack([places[first], places[second]], axis=1)), label=name, **style)
        if len(first) > 50:
            lines.set_linewidth(style["linewidth"] * (50 / len(first)) ** 0.5)
        ax.add_collection(lines)
        entries.append(Line2D([], [], label=name, **style))
    colours = palette.colours(classes)
    ax.scatter(
        places[:, 0],
        places[:, 1],
        s=150,
        c=np.where(wins[:, None], colours, 1),
        edgecolors=colours.tolist(),
        linewidths=2,
        zorder=3,
    )
    if not wins.all():
        entries.append(Line2D([], [], label="never wins", color=INK, marker="o", markerfacecolor="w", linestyle=""))
    for index, (x, y) in enumerate(places):
        side = "left" if x > 0.3 else "right" if x < -0.3 else "center"
        ax.annotate(
            palette.name(index), (x, y), (12 * x, 15 * y), textcoords="offset points", ha=side, va="center", **AS_TYPED
        )
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.25, 1.25), aspect="equal")
    ax.set_axis_off()
    return entries


def _matrix(ax: Axes, regions: Polyhedra, links: Sequence[Links], palette: Palette) -> list[Artist]:
    count = len(regions.classes)
    step = -(-count // MOST_PIXELS)  # classes to a pixel, so that no pair is lost in resampling
    image, colours = np.zeros((-(-count // step),) * 2 + (4,)), []
    for name, first, second, style in links:
        colours.append(Patch(color=PHANTOM if name == "phantom" else style["color"], label=name))
        image[first // step, second // step] = image[second // step, first // step] = colours[-1].get_facecolor()
    ax.imshow(image, extent=(-0.5, len(image) * step - 0.5, len(image) * step - 0.5, -0.5), interpolation="nearest")
    ticks = [int(tick) for tick in MaxNLocator(8, integer=True).tick_values(0, count - 1) if tick < count]
    shown = [palette.name(tick) for tick in ticks]
    ax.set_xticks(ticks, shown, rotation=90 * (max(map(len, shown)) > 4), **AS_TYPED)
    ax.set_yticks(ticks, shown, **AS_TYPED)
    return list(colours)
