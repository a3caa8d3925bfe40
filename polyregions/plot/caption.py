"""The caption that says which slice a picture shows. It stands between the Axes and their title."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from ..space.slice import Slice
from .axes import AS_TYPED, has_one_scale, size_in_points

CAPTION_ID = "polyregions-caption"
SIZE, GAP = 7.5, 3  # in points
MOST_HELD = 4


def add_caption(ax: Axes, window: Slice, opening: str | None = "") -> None:
    for earlier in [each for each in (*ax.texts, *ax.child_axes) if each.get_gid() == CAPTION_ID]:
        earlier.remove()
    if opening is None:
        return
    is_stretched = window.anchors is not None and not has_one_scale(window)
    if not (text := " ".join(filter(None, [opening, _held_fixed(window), "The axes differ in scale." * is_stretched]))):
        return
    width = max(20, int(size_in_points(ax)[0] / (0.56 * SIZE)))
    lines = [line.replace("\xa0", " ") for line in textwrap.wrap(text.replace(" = ", "\xa0=\xa0"), width)]
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center", "va": "bottom"}
    ax.annotate("\n".join(lines), (0.5, 1), (0, GAP), fontsize=SIZE, gid=CAPTION_ID, **place | AS_TYPED)
    # matplotlib lifts a title over inset Axes, also one that is set later, but not over text.
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(0.5, 1, ax.transAxes)  # type: ignore[arg-type]
    ax.inset_axes((0, 0, 0.01, 1.25 * SIZE * len(lines) / 72), transform=inches, gid=CAPTION_ID).set_visible(False)


def _held_fixed(window: Slice) -> str:
    """Those that the user chose come first."""
    keys = window.columns.numeric if window.columns else range(window.origin.size)
    others = np.delete(np.arange(window.origin.size), window.axes).tolist() if window.axes else []
    held = {name: f"{name} = {value}" for name, value in window.columns.held_values.items()} if window.columns else {}
    count, names, asked = len(held) + len(others), window.feature_names, set(window.asked)
    for index in sorted(others, key=lambda index: keys[index] not in asked)[:MOST_HELD]:
        held[keys[index]] = f"{names[index] if names else f'x{index}'} = {window.origin.flat[index]:.6g}"
    shown = [held[key] for key in sorted(held, key=lambda key: key not in asked)[:MOST_HELD]]
    more = f" and {count - MOST_HELD:,} more" if count > MOST_HELD else ""
    return f"Held fixed: {', '.join(shown)}{more}" if held else ""
