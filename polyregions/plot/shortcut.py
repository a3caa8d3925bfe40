"""The picture of a shortcut report."""

from typing import Any

import shapely
from matplotlib.collections import LineCollection


def draw_report(report: Any, X: Any, y: Any, **options: Any) -> Any:
    ax = report.regions.plot(X, y, boundaries=False, **options)
    missed = [report.regions.boundaries[pair] for pair in report.missed]
    for lines, style in ((report.real.values(), "k-"), (report.phantom.values(), "k:"), (missed, "r-")):
        parts = [shapely.get_coordinates(part) for part in shapely.get_parts(list(lines))]
        ax.add_collection(LineCollection(parts, colors=style[0], linestyles=style[1]))
    return ax
