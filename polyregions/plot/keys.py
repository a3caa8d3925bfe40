"""Legends and colour bars."""

import functools
from typing import Any
from weakref import ReferenceType, WeakKeyDictionary, ref

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm
from matplotlib.image import AxesImage
from matplotlib.legend import Legend
from matplotlib.offsetbox import OffsetBox
from matplotlib.ticker import LogLocator, StrMethodFormatter

from ..basics.arrays import Floats
from .axes import AS_TYPED, on_paper, size_in_points

PLACES = {
    "upper right": (1, 1), "upper left": (0, 1), "lower right": (1, 0), "lower left": (0, 0),
    "center right": (1, 0.5), "center left": (0, 0.5), "upper center": (0.5, 1), "lower center": (0.5, 0),
}  # fmt: skip
CLEARANCE = 14  # in points, for the legend's own padding and for the size of a mark

# So that the frames of an animation share one bar, where each new one would take more room from the Axes.
_our_bars: WeakKeyDictionary[Axes, ReferenceType[Colorbar]] = WeakKeyDictionary()


class QuickLegend(Legend):
    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: RendererBase) -> None:
        """matplotlib measures each entry again for every box around it, which would take half of the time."""
        boxes: list[Any] = self.findobj(OffsetBox)
        for box in boxes:
            box.get_bbox = functools.cache(box.get_bbox)
        try:
            super().draw(renderer)
        finally:
            for box in boxes:
                del box.get_bbox


def add_legend(ax: Axes, entries: list[tuple[Artist, str]], options: dict[str, Any], *busy: Floats) -> None:
    """It keeps clear of the `busy` sets of points where it can, and of the first above all."""
    if "labels" in options:
        raise ValueError("The legend follows the classes. Rename them with names=, not with the legend's labels.")
    if not entries:
        return
    columns = 1 + (len(entries) - 1) // 12
    extent = columns * (30 + 5 * max(len(text) for _, text in entries)), 10 + 12 * -(-len(entries) // columns)
    defaults: dict[str, Any] = {"loc": _quietest(ax, extent, *busy), "fontsize": "small", "labelspacing": 0.35}
    defaults |= {"handletextpad": 0.4, "framealpha": 0.9} | ({} if "ncol" in options else {"ncols": columns})
    # matplotlib would drop a label that starts with an underscore, so the texts are set afterwards.
    legend = ax.legend([handle for handle, _ in entries], [" "] * len(entries), **defaults | options)
    legend.__class__ = QuickLegend  # Axes.legend takes no other class
    for text, (_, name) in zip(legend.get_texts(), entries):
        text.set(text=name, **AS_TYPED)


def _quietest(ax: Axes, extent: tuple[float, float], *busy: Floats) -> str:
    """The place where a box covers the fewest points. matplotlib's own search is slow on large collections."""
    halves = np.array(extent) / 2 + CLEARANCE
    middles = np.array(extent) / 2 + np.array(list(PLACES.values())) * (size_in_points(ax) - extent)
    counts = []
    for points in busy:
        x, y = on_paper(ax, points).T.copy()
        counts.append(((abs(x - middles[:, :1]) < halves[0]) & (abs(y - middles[:, 1:]) < halves[1])).sum(axis=1))
    return list(PLACES)[np.lexsort(counts[::-1])[0] if counts else 0]


def add_colour_bar(ax: Axes, image: AxesImage, title: str, options: dict[str, Any]) -> Colorbar:
    bar = _our_bars[ax]() if ax in _our_bars else None
    if bar is None or options or bar.ax not in ax.figure.axes:
        bar = ax.figure.colorbar(image, ax=ax, **options)
        _our_bars[ax] = ref(bar)
    else:
        bar.update_normal(image)
        image.colorbar = bar
    if isinstance(image.norm, LogNorm) and not options:
        bar.locator, bar.formatter = LogLocator(subs=(1, 2, 5)), StrMethodFormatter("{x:g}")
        bar.minorticks_off()
    if "label" not in options:
        bar.set_label(title, **AS_TYPED)
    return bar
