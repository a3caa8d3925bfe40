"""The Axes of a picture: which one, its measures, its limits and its labels."""

import sys
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba

from ..basics.arrays import Floats
from ..regions.regions import Layer
from ..space.slice import Slice
from .palette import INK

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
NO_POINTS = np.zeros((0, 2))
NOT_FLAT = ("3d", "polar", "aitoff", "hammer", "lambert", "mollweide")
MOST_ELONGATION = 6  # of a window that is drawn on one scale

# So that a later picture on the same Axes replaces our labels and our aspect, and keeps the user's.
_our_labels: WeakKeyDictionary[Axis, str] = WeakKeyDictionary()
_on_one_scale: WeakSet[Axes] = WeakSet()


def is_3d(ax: Axes | None) -> bool:
    """With None, of the current Axes. It makes none, which would be left empty if the call fails."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if ax is None and pyplot and pyplot.get_fignums() and pyplot.gcf().axes:
        ax = pyplot.gca()
    return getattr(ax, "name", "") == "3d"


def require_flat(ax: Any) -> None:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one matplotlib Axes, but got a {type(ax).__name__}. Pick one, such as axes[0].")
    if ax is not None and ax.name in NOT_FLAT:
        advice = "Only plot_regions and Polyhedra.plot draw in 3D, for a linear model of three features"
        raise ValueError(
            f"This picture needs an ordinary Axes, but got a {ax.name} one. "
            f"{advice if ax.name == '3d' else 'Make one with plt.subplots(), and pass it as ax='}."
        )


def current_axes(ax: Axes | None) -> Axes:
    """For a flat picture."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    require_flat(ax)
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


def ink(ax: Axes) -> str:
    """For lines and text on the regions."""
    return INK if background(ax).mean() > 0.35 else "0.9"


def anchors_of(window: Slice) -> Floats:
    return NO_POINTS if window.anchors is None else window.anchors


def size_in_points(ax: Axes) -> Floats:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def on_paper(ax: Axes, points: Floats) -> Floats:
    """From data to typographic points, measured from the Axes' lower left corner."""
    return (ax.transScale + ax.transLimits).transform(points) * size_in_points(ax)


def has_one_scale(window: Slice) -> bool:
    """A plane through three inputs has one unit, and is drawn so unless that would leave a thin strip."""
    sides = np.ptp([window.xlim, window.ylim], axis=1)
    return window.anchors is not None and sides.max() <= MOST_ELONGATION * sides.min()


def frame_axes(ax: Axes, window: Slice, data: Floats = NO_POINTS) -> None:
    # A log axis starts at the least positive of these where the window reaches below zero.
    ax.update_datalim(np.vstack([window.box[::2], window.box[1::2], data]))
    ax.set_xlim(*ax.xaxis.limit_range_for_scale(*window.xlim)[:: -1 if ax.xaxis_inverted() else 1])
    ax.set_ylim(*ax.yaxis.limit_range_for_scale(*window.ylim)[:: -1 if ax.yaxis_inverted() else 1])
    if ax in _on_one_scale:
        _on_one_scale.remove(ax)
        ax.set_aspect("auto")
        ax.apply_aspect()
    if has_one_scale(window) and ax.get_aspect() == "auto" and ax.transData.is_affine:
        _on_one_scale.add(ax)
        ax.set_aspect("equal")
        ax.apply_aspect()
    for axis, name in zip((ax.xaxis, ax.yaxis), window.names or ("", "")):
        if axis.get_label_text() in ("", _our_labels.get(axis)):
            _our_labels[axis] = name
            # Only where it matters, because the setting would outlive this text.
            axis.set_label_text(name, **(AS_TYPED if "$" in name or (name and axis.label.get_usetex()) else {}))
    if not window.basis[1].any():
        ax.set_yticks([])
