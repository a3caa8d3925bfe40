"""The one-line picture: choose a window, compute the regions, and draw them."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.classes import Label, abridged, as_names
from ..readers.view import View
from ..regions.decide import MAX_CELLS, meter_for, regions_of
from ..regions.regions import Layer
from ..space.window import as_slice
from .framing import default_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _is_3d(ax: "Axes | None") -> bool:
    """Without making an Axes, which would be left empty if the call fails."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if ax is None and pyplot and pyplot.get_fignums() and pyplot.gcf().axes:
        ax = pyplot.gca()
    return ax is not None and ax.name == "3d"


def plot_regions(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    window: Any = None,
    ax: "Axes | None" = None,
    colors: Any = None,
    names: Any = None,
    fill: Layer = True,
    boundaries: Layer = True,
    points: Layer = True,
    legend: Layer = True,
    highlight: Any = None,
    mistakes: bool = False,
    within: Any = None,
    confidence: bool = False,
    probability: Label = None,
    labels: Iterable[Label] | None = None,
    exact: bool | None = None,
    threshold: float | None = None,
    resolution: int | tuple[int, int] | None = None,
    max_evaluations: int | None = None,
    max_cells: int = MAX_CELLS,
) -> "Axes":
    """Draw a model's regions, and its data, on the given Axes or the current one, and return it.

    >>> ax = plot_regions(([[3, 4]], [-12]), [[0, 0], [4, 4]], ["no", "yes"], labels=["no", "yes"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['no', 'yes']

    Parameters
    ----------
    window : Window or (xlim, ylim), optional
        The default lies around X. With more than two features, it is the principal plane of the raw or the
        standardised features, whichever puts more points in the region of their own prediction.
        It stays where the model is defined.
    ax : Axes, optional
        On a 3D Axes, a linear model of three features is drawn as its boundary facets, in the box around X.
    mistakes : bool
        Mark the points that the model gets wrong, judged on their real inputs and not on the plane.
    confidence : bool
        Fade the regions where the winner's probability is low.
    probability : label, optional
        Show this class's probability, with a colour bar, in place of the fill.
    max_evaluations : int, optional
        Caps what the model is asked to choose the window and to find the regions. `mistakes`, `confidence` and
        `probability` ask it beyond that.
    X, y, colors, names, fill, boundaries, points, legend, highlight, within
        As for `Regions.plot`.
    model, labels, exact, threshold, resolution, max_cells
        As for `decision_regions`.
    """
    from .images import draw_confidence, draw_probability
    from .picture import Picture
    from .samples import read_samples

    labels = as_names(labels)
    if _is_3d(ax):
        from .polyhedra import around_data

        flat_only = {
            "window": window, "highlight": highlight, "within": within, "probability": probability,
            "resolution": resolution, "max_evaluations": max_evaluations,
            "mistakes": mistakes or None, "confidence": confidence or None, "fill": None if fill is True else fill,
            "exact": None if exact is not False else exact, "max_cells": None if max_cells == MAX_CELLS else max_cells,
        }  # fmt: skip
        if given := [name for name, value in flat_only.items() if value is not None]:
            raise ValueError(f"A 3D Axes has no use for {abridged(given)}. Leave that out, or pass an ordinary Axes.")
        layers = {"boundaries": boundaries, "points": points, "legend": legend}
        return around_data(model, X, labels, threshold).plot(X, y, ax=ax, colors=colors, names=names, **layers)
    if window is None and X is None:
        raise ValueError("There is nothing to place the picture by. Pass data as X, or window=(xlim, ylim).")
    if mistakes and (X is None or y is None):
        raise ValueError("mistakes=True compares the model with the true labels, so pass X and y.")
    if confidence and not (fill or isinstance(fill, dict)):
        raise ValueError("confidence=True fades the fill, so it needs one. Leave out fill=False.")
    meter = meter_for(resolution, max_evaluations)
    if window is None:
        view, predicted, note = default_view(model, X, labels, threshold, meter)
    else:
        view, predicted, note = View(model, as_slice(window), labels, threshold, meter=meter), None, ""
    if mistakes and predicted is None:
        with meter.uncounted():
            predicted = view.labels_of(X)

    seeds = np.zeros((0, 2)) if X is None else view.plane.place(X)
    seeds = seeds[np.isfinite(seeds).all(axis=1)]
    regions = regions_of(
        view, exact=exact, resolution=resolution, max_cells=max_cells, seeds=seeds, may_drop_seeds=True
    )
    samples = read_samples(view.plane, regions._classes, X, y, highlight, predicted if mistakes else None, within)
    picture = Picture(regions, samples, ax, colors, names, note)
    with meter.uncounted():
        if probability is not None:
            draw_probability(picture, view, regions._classes.index(probability))
            fill = False
        elif confidence:
            draw_confidence(picture, view)
    return picture.draw(fill, boundaries, points, legend)
