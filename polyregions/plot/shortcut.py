"""The picture of a shortcut report."""

from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..lines.shortcut import ShortcutReport
from ..regions.regions import Layer
from .palette import ALERT, INK
from .picture import Picture
from .samples import read_samples


def draw_report(
    report: ShortcutReport, X: Any, y: Any, ax: Axes | None, colors: Any, names: Any, legend: Layer
) -> Axes:
    regions = report.regions
    picture = Picture(
        regions, read_samples(regions._plane, regions._classes, X, y, None, None, None), ax, colors, names
    )
    entries: list[tuple[Artist, str]] = []
    styles: list[tuple[str, Any, dict[str, Any]]] = [
        ("real", report.real.values(), {"color": INK, "linewidth": 1.5}),
        ("phantom", report.phantom.values(), {"color": "0.35", "linewidth": 1.2, "linestyle": (0, (1, 2.5))}),
        (
            "missed",
            [regions.boundaries[pair] for pair in report.missed],
            {"color": ALERT, "linewidth": 2.2, "linestyle": (0, (3, 1.8))},
        ),
    ]
    for name, lines, style in styles:
        if lines:
            parts = shapely.get_parts(np.array(list(lines)))
            picture.add_lines([shapely.get_coordinates(part) for part in parts], style | {"label": name})
            entries.append((Line2D([], [], **style), name))
    return picture.draw(True, False, True, legend, entries)
