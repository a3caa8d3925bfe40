"""The picture of where two results disagree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..basics.classes import Classes
from ..geometry.assembly import assemble
from ..regions.regions import Layer, Regions
from .axes import options_of
from .palette import INK, MOST_LEGEND_ROWS
from .picture import Picture

PALE = 0.15


def sides_of(overlay: Regions) -> tuple[Regions, np.ndarray]:
    """The first result, among the labels of both. And the two classes of each pair."""
    indices = {
        label: index
        for index, label in enumerate(dict.fromkeys(label for side in zip(*overlay.classes) for label in side))
    }
    pairs = np.array([[indices[label] for label in pair] for pair in overlay.classes])
    first = assemble(overlay._partition.edges().relabelled(pairs[:, 0]))
    return Regions(first, Classes(len(indices), list(indices)), overlay._plane), pairs


def draw_overlay(overlay: Regions, picture: Picture, pairs: np.ndarray, *layers: Layer) -> Axes:
    """Where the two agree is pale. A change has the colour of its new class, and is hatched."""
    fill, boundaries, points, legend = layers
    old, new = pairs[overlay._partition.winners].T
    changed, entries = np.flatnonzero(old != new), []
    picture.strength, picture.chains = PALE, overlay._partition.chains()
    picture.shown = np.union1d(picture.shown, new)
    changed = changed[: 0 if options_of(fill) is None else None]
    if len(changed):
        colours = picture.palette.colours(new[changed]) * [1, 1, 1, 0.8]
        look: dict[str, Any] = {"edgecolor": INK, "linewidth": 0, "hatch": "////"}
        regions = picture.polygons(overlay._partition, changed)
        regions.set(facecolor=colours, zorder=0.6, label="changed", **look)
        picture.ax.add_collection(regions, autolim=False)
        for place, colour in zip(changed if len(changed) <= MOST_LEGEND_ROWS else [], colours):
            name = f"{picture.palette.name(old[place])} → {picture.palette.name(new[place])}"
            entries.append((Patch(facecolor=colour, **look), name))
    return picture.draw(
        fill,
        boundaries,
        points,
        legend,
        entries or [(Patch(facecolor="none", hatch="////"), "changed")] * bool(len(changed)),
    )
