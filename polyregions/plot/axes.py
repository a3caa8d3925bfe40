"""What every picture puts on its Axes: limits, axis labels, a note on the slice, and a legend."""

import textwrap
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.text import Text

from ..basics.arrays import Floats
from ..regions.regions import Layer
from ..space.slice import Slice

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_HELD = 4
MOST_NAMES = 150
NAME_SIZE = 8
NOTE_SIZE = 7.5
NOTE_ID = "polyregions-note"
NO_POINTS = np.zeros((0, 2))
CORNERS = {"upper right": (1, 1), "upper left": (0, 1), "lower right": (1, 0), "lower left": (0, 0)}

# So that a later picture on the same Axes replaces our labels, and keeps the user's.
_our_labels: WeakKeyDictionary[Axis, str] = WeakKeyDictionary()


def current_axes(ax: Axes | None) -> Axes:
    """For a flat picture."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    if ax.name in ("3d", "polar"):
        raise ValueError(
            f"This picture needs an ordinary Axes, but got a {ax.name} one. "
            "Only plot_regions and Polyhedra.plot draw in 3D, for a linear model of three features."
        )
    return ax


def options_of(layer: Layer) -> dict[str, Any] | None:
    """None for a layer that is off."""
    if not (isinstance(layer, dict) or layer in (True, False, None)):
        raise TypeError(f"A layer takes True, False or a dict of matplotlib's options, but got {layer!r}.")
    return dict(layer) if isinstance(layer, dict) else {} if layer else None


def background(ax: Axes) -> Floats:
    """What shows behind a picture: white, if the Axes and the figure are both transparent."""
    colour = np.ones(3)
    for *paint, alpha in (to_rgba(ax.figure.get_facecolor()), to_rgba(ax.get_facecolor())):
        colour += alpha * (paint - colour)
    return colour


def size_in_points(ax: Axes) -> Floats:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def frame_axes(ax: Axes, window: Slice, note: str = "", busy: Floats = NO_POINTS) -> Text | None:
    """Returns the note on the slice, if there is one. It keeps clear of the `busy` points where it can."""
    # A log axis starts at the least positive of these where the window reaches below zero.
    ax.update_datalim(np.vstack([window.box[::2], window.box[1::2], busy]))
    ax.set_xlim(ax.xaxis.limit_range_for_scale(*window.xlim))
    ax.set_ylim(ax.yaxis.limit_range_for_scale(*window.ylim))
    for axis, name in zip((ax.xaxis, ax.yaxis), window.names or ("", "")):
        if axis.get_label_text() in ("", _our_labels.get(axis)):
            _our_labels[axis] = name
            # Only where it matters, because the setting would outlive this text.
            axis.set_label_text(name, **(AS_TYPED if "$" in name or (name and axis.label.get_usetex()) else {}))
    if not window.basis[1].any():
        ax.set_yticks([])
    for earlier in [text for text in ax.texts if text.get_gid() == NOTE_ID]:
        earlier.remove()
    if not (note := f"{note} {_held_fixed(window)}".strip()):
        return None
    lines = textwrap.wrap(note, max(20, int(size_in_points(ax)[0] / (0.56 * NOTE_SIZE))))
    extent = 0.56 * NOTE_SIZE * max(map(len, lines)), 6 + 1.2 * NOTE_SIZE * len(lines)
    right, top = CORNERS[_quietest(ax, busy, extent, reversed(CORNERS))]
    place: dict[str, Any] = {
        "ha": "right" if right else "left",
        "va": "top" if top else "bottom",
        "transform": ax.transAxes,
    }
    paper = {"facecolor": background(ax), "alpha": 0.75, "linewidth": 0, "pad": 1.5}
    return ax.text(
        abs(right - 0.01),
        abs(top - 0.012),
        "\n".join(lines),
        fontsize=NOTE_SIZE,
        bbox=paper,
        gid=NOTE_ID,
        **place,
        **AS_TYPED,
    )


def _quietest(ax: Axes, busy: Floats, extent: tuple[float, float], corners: Iterable[str]) -> str:
    """The corner where a box covers the fewest points. matplotlib's own search is slow on large collections."""
    (x, y), (width, height) = (ax.transScale + ax.transLimits).transform(busy).T, extent / size_in_points(ax)
    return min(
        corners, key=lambda name: ((abs(x - CORNERS[name][0]) < width) & (abs(y - CORNERS[name][1]) < height)).sum()
    )


def half_size(name: str) -> Floats:
    """Roughly, in points, of a name inside a region."""
    return np.array([0.31 * max(len(name), 1), 0.55]) * NAME_SIZE


def write_name(ax: Axes, x: float, y: float, name: str) -> None:
    ax.text(x, y, name, fontsize=NAME_SIZE, ha="center", va="center", clip_on=True, **AS_TYPED)


def _held_fixed(window: Slice) -> str:
    held = [f"{name} = {value}" for name, value in window.columns.held_values.items()] if window.columns else []
    others = np.delete(np.arange(window.origin.size), window.axes) if window.axes else np.zeros(0, int)
    count = len(held) + len(others)
    names = window.feature_names
    held += [
        f"{names[index] if names else f'x{index}'} = {window.origin.flat[index]:.6g}" for index in others[:MOST_HELD]
    ]
    more = f" and {count - MOST_HELD:,} more" if count > MOST_HELD else ""
    return f"Held fixed: {', '.join(held[:MOST_HELD])}{more}" if held else ""


def add_legend(
    ax: Axes, entries: list[tuple[Artist, str]], options: dict[str, Any], busy: Floats, note: Text | None
) -> None:
    if "labels" in options:
        raise ValueError("The legend follows the classes. Rename them with names=, not with the legend's labels.")
    if not entries:
        return
    columns = 1 + (len(entries) - 1) // 12
    extent = columns * (30 + 5 * max(len(text) for _, text in entries)), 10 + 12 * -(-len(entries) // columns)
    defaults: dict[str, Any] = {"loc": _quietest(ax, busy, extent, CORNERS), "fontsize": "small", "labelspacing": 0.35}
    defaults |= {"handletextpad": 0.4, "framealpha": 0.9} | ({} if "ncol" in options else {"ncols": columns})
    if note and not {"loc", "bbox_to_anchor"} & set(options):
        taken = (6 + 1.2 * NOTE_SIZE * len(note.get_text().splitlines())) / size_in_points(ax)[1]
        defaults["bbox_to_anchor"] = (0, taken * (note.get_verticalalignment() == "bottom"), 1, 1 - taken)
    # matplotlib would drop a label that starts with an underscore, so the texts are set afterwards.
    legend = ax.legend([handle for handle, _ in entries], [" "] * len(entries), **defaults | options)
    for text, (_, name) in zip(legend.get_texts(), entries):
        text.set(text=name, **AS_TYPED)
