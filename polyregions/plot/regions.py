"""The picture of regions, layer by layer."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D

from ..classes import as_labels
from .palette import MARKERS, Palette


def draw_regions(regions: Any, X: Any, y: Any, *, ax: Any = None, colors: Any = None, boundaries: bool = True) -> Any:
    ax = ax or plt.gca()
    palette, partition = Palette(regions._classes, [], colors, None), regions._partition
    rings = np.split(partition.coordinates(), partition.ring_starts[1:-1])
    ax.add_collection(PolyCollection(rings, facecolors=palette.colours(partition.winners), alpha=0.4, linewidths=0))
    if boundaries:
        coordinates, starts, _, _ = partition.chains()
        ax.add_collection(LineCollection(np.split(coordinates, starts[1:-1]), colors="0.15", linewidths=1))
    if X is not None:
        points = regions.window.project(X)
        indices = np.array([regions._classes.index(label) for label in as_labels(y)])
        for index, colour in zip(np.unique(indices), palette.colours(np.unique(indices))):
            ax.scatter(*points[indices == index].T, color=colour, marker=MARKERS[index % len(MARKERS)])
    handles = [Line2D([], [], color=colour, marker="s", linestyle="") for colour in palette.colours(partition.winners)]
    ax.legend(handles, [palette.name(index) for index in partition.winners])
    ax.set(xlim=regions.window.xlim, ylim=regions.window.ylim)
    return ax
