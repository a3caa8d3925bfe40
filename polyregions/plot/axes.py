"""What every picture puts on its Axes: limits, axis labels, a note on the slice, and a legend."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..arrays import Floats
from ..window import Window
from . import Layer

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_HELD = 4
NOTE_SIZE = 7.5


def current_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.gca()


def options_of(layer: Layer) -> dict[str, Any] | None:
    """None for a layer that is off."""
    return dict(layer) if isinstance(layer, dict) else {} if layer else None


def size_in_points(ax: Axes) -> Floats:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def frame_axes(ax: Axes, window: Window, note: str = "") -> bool:
    """Returns whether there is a note."""
    ax.set_xlim(window.xlim)
    ax.set_ylim(window.ylim)
    for axis, name in zip((ax.xaxis, ax.yaxis), window.names or ()):
        if not axis.get_label_text():
            # Only where it matters, because the setting would outlive this text.
            axis.set_label_text(name, **(AS_TYPED if "$" in name or axis.label.get_usetex() else {}))
    if not window.basis[1].any():
        ax.set_yticks([])
    if note := f"{note} {_held_fixed(window)}".strip():
        lines = textwrap.fill(note, max(20, int(size_in_points(ax)[0] / (0.56 * NOTE_SIZE))))
        paper = {"facecolor": ax.get_facecolor(), "alpha": 0.75, "linewidth": 0, "pad": 1.5}
        ax.text(0.01, 0.012, lines, transform=ax.transAxes, fontsize=NOTE_SIZE, va="bottom", bbox=paper, **AS_TYPED)
    return bool(note)


def _held_fixed(window: Window) -> str:
    held = [f"{name} = {value}" for name, value in window.columns.held_values.items()] if window.columns else []
    others = np.delete(np.arange(window.origin.size), window.features) if window.features else np.zeros(0, int)
    count = len(held) + len(others)
    held += [f"{window.feature_name(index)} = {window.origin.flat[index]:.6g}" for index in others[:MOST_HELD]]
    more = f" and {count - MOST_HELD:,} more" if count > MOST_HELD else ""
    return f"Held fixed: {', '.join(held[:MOST_HELD])}{more}" if held else ""


def add_legend(
    ax: Axes, entries: list[tuple[Artist, str]], options: dict[str, Any], busy: Floats, has_note: bool
) -> None:
    """In the corner with the fewest of the `busy` points; matplotlib's own search is slow on large collections."""
    if not entries:
        return
    columns = 1 + (len(entries) - 1) // 12
    width = columns * (30 + 5 * max(len(text) for _, text in entries))
    extent = np.array([width, 10 + 12 * -(-len(entries) // columns)]) / size_in_points(ax)
    places = ax.transLimits.transform(busy)
    corners = {"upper right": (1, 1), "upper left": (0, 1), "lower right": (1, 0), "lower left": (0, 0)}
    covered = {name: (abs(places - corner) < extent).all(axis=1).sum() for name, corner in corners.items()}
    defaults: dict[str, Any] = {"loc": min(covered, key=covered.__getitem__), "fontsize": "small", "labelspacing": 0.35}
    defaults |= {"handletextpad": 0.4, "framealpha": 0.9} | ({} if "ncol" in options else {"ncols": columns})
    if has_note and "lower" in defaults["loc"] and not {"loc", "bbox_to_anchor"} & set(options):
        above = (8 + 9 * (ax.texts[-1].get_text().count("\n") + 1)) / size_in_points(ax)[1]
        defaults["bbox_to_anchor"] = (0, above, 1, 1 - above)
    # matplotlib would drop a label that starts with an underscore, so the texts are set afterwards.
    legend = ax.legend([handle for handle, _ in entries], [" "] * len(entries), **defaults | options)
    for text, (_, name) in zip(legend.get_texts(), entries):
        text.set(text=name, **AS_TYPED)
