"""Drawing small pictures, and looking at them."""

import io

import numpy as np
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure

import polyregions as pr

from .heads import stripes


def new_axes():
    return Figure().add_subplot()


def draw_stripes(count, labels=None, y=None, width=None, **options):
    X = np.c_[np.arange(count) + 0.5, np.full(count, 0.2)]
    y = y if y is not None else labels or range(count)
    return pr.plot_regions(
        stripes(count), X, y, window=((0, width or count), (0, 1)), labels=labels, ax=new_axes(), **options
    )


def layers(ax, kind):
    return [collection for collection in ax.collections if isinstance(collection, kind)]


def fill_colours(ax):
    (fill,) = layers(ax, PolyCollection)
    return list(map(tuple, fill.get_facecolor()[:, :3].tolist()))


def drawn_points(ax):
    return np.vstack([points.get_offsets() for points in layers(ax, PathCollection)]).tolist()


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def render(ax):
    raw = io.BytesIO()
    ax.figure.savefig(raw, format="rgba")
    return np.frombuffer(raw.getvalue(), np.uint8).reshape(480, 640, 4)[::-1, :, :3]


def pixel(ax, x, y):
    column, row = ax.transData.transform((x, y)).astype(int)
    return render(ax)[row, column]
