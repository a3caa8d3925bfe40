"""The picture of a shortcut report."""

from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..lines.shortcut import ShortcutReport
from ..regions.regions import Layer
from .axes import options_of
from .names import name_lines
from .palette import ALERT, INK
from .picture import Picture
from .samples import read_samples

MOST_NAMED = 30  # classes
STYLES: dict[str, dict[str, Any]] = {
    "real": {"color": INK, "linewidth": 1.5},
    "phantom": {"color": "0.45", "linewidth": 1.2, "linestyle": (0, (1, 2.5))},
    "missed": {"color": ALERT, "linewidth": 2.2, "linestyle": (0, (3, 1.8))},
}


def draw_report(
    report: ShortcutReport, X: Any, y: Any, ax: Axes | None, colors: Any, names: Any, legend: Layer
) -> Axes:
    regions = report.regions
    picture = Picture(
        regions, read_samples(regions._plane, regions._classes, X, y, None, None, None), ax, colors, names
    )
    entries: list[tuple[Artist, str]] = []
    missed = [regions.boundaries[pair] for pair in report.missed]
    for (name, style), lines in zip(STYLES.items(), (report.real.values(), report.phantom.values(), missed)):
        if lines:
            parts = shapely.get_parts(np.array(list(lines)))
            picture.add_lines([shapely.get_coordinates(part) for part in parts], style | {"label": name})
            entries.append((Line2D([], [], **style), name))
    ax = picture.draw(True, False, True, legend, entries)
    if options_of(legend) is not None and len(regions.classes) <= MOST_NAMED:
        _name_lines(report, picture)
    return ax


def _name_lines(report: ShortcutReport, picture: Picture) -> None:
    """Each whole line of the cycle, and each boundary that it misses."""
    regions = report.regions
    wholes = [
        (pair, [report.real[pair], report.phantom[pair]], INK)
        for pair in dict.fromkeys([*report.real, *report.phantom])
    ]
    wholes += [(pair, [regions.boundaries[pair]], ALERT) for pair in report.missed]
    lines = []
    for pair, parts, colour in wholes:
        corners = shapely.get_coordinates(parts)
        along = corners[:, np.ptp(corners, axis=0).argmax()]
        name = " | ".join(picture.palette.name(regions._classes.index(label)) for label in pair)
        lines.append((name, corners[[along.argmin(), along.argmax()]], colour))
    name_lines(picture.ax, lines, picture.samples.points)
