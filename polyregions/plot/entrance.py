"""The one-line picture: choose a window, compute the regions, and draw them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.classes import Label, abridged, as_names
from ..readers.view import View
from ..regions.decide import MAX_CELLS, meter_for, regions_of
from ..regions.framing import MARGIN, Framer
from ..regions.regions import Layer
from ..space.choosing import Room
from ..space.window import as_slice

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_regions(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    window: Any = None,
    features: Any = None,
    at: Any = None,
    quantiles: tuple[float, float] | None = None,
    ax: "Axes | None" = None,
    colors: Any = None,
    names: Any = None,
    fill: Layer = True,
    boundaries: Layer = True,
    points: Layer = True,
    legend: Layer = True,
    caption: bool = True,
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
        The default lies around X. With more than two features, it is a principal plane or `Window.separating`,
        whichever puts more points in the region of their own prediction. It stays where the model is defined.
    features : pair of indices or column names, optional
    at : dict from feature to value, or a row of X, optional
        In place of `window`: show these two features and hold the others there, as `Window.around` does.
    quantiles : (low, high), optional
        Keep the default window between these quantiles of the points, such as (0.01, 0.99), to leave out outliers.
    ax : Axes, optional
        On a 3D Axes, a linear model of three features is drawn as its boundary facets, in the box around X.
    mistakes : bool
        Mark the points that the model gets wrong, judged on their real inputs and not on the plane.
    confidence : bool
        Fade the regions where the winner's probability is low, with a colour bar. A model that has no
        probabilities, such as an SVC, shows its margin.
    probability : label, optional
        Show this class's probability, with a colour bar, in place of the fill.
    max_evaluations : int, optional
        Caps what the model is asked to choose the window and to find the regions. `mistakes`, `confidence` and
        `probability` ask it beyond that.
    X, y, colors, names, fill, boundaries, points, legend, caption, highlight, within
        As for `Regions.plot`.
    model, labels, exact, threshold, resolution, max_cells
        As for `decision_regions`.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    NotExactError
        With ``exact=True`` if the model cannot be exact, or on a 3D Axes if it is not linear.
    ValueError
        If there is neither X nor a window, if the data does not fit the model, if options contradict each other, or
        if the model cannot give the shading that is asked for.
    """
    from .axes import is_3d, require_flat
    from .images import draw_confidence, draw_probability
    from .picture import Picture
    from .samples import read_samples

    labels = as_names(labels)
    if is_3d(ax):
        from .polyhedra import around_data

        flat_only = {
            "window": window, "features": features, "at": at, "quantiles": quantiles, "highlight": highlight,
            "within": within, "probability": probability, "resolution": resolution,
            "max_evaluations": max_evaluations, "mistakes": mistakes or None, "confidence": confidence or None,
            "fill": None if fill is True else fill,
            "exact": None if exact is not False else exact, "max_cells": None if max_cells == MAX_CELLS else max_cells,
        }  # fmt: skip
        if given := [name for name, value in flat_only.items() if value is not None]:
            raise ValueError(f"A 3D Axes has no use for {abridged(given)}. Leave that out, or pass an ordinary Axes.")
        layers = {"boundaries": boundaries, "points": points, "legend": legend}
        return around_data(model, X, labels, threshold).plot(X, y, ax=ax, colors=colors, names=names, **layers)
    require_flat(ax)
    if window is None and X is None:
        raise ValueError("There is nothing to place the picture by. Pass data as X, or window=(xlim, ylim).")
    if window is not None and any(each is not None for each in (features, at, quantiles)):
        raise ValueError("features=, at= and quantiles= choose the window, so they cannot go with window=.")
    if mistakes and (X is None or y is None):
        raise ValueError("mistakes=True compares the model with the true labels, so pass X and y.")
    if confidence and not (fill or isinstance(fill, dict)):
        raise ValueError("confidence=True fades the fill, so it needs one. Leave out fill=False.")
    meter = meter_for(resolution, max_evaluations)
    if window is None:
        framer = Framer(model, X, labels, threshold, meter, Room(MARGIN, quantiles))
        view, predicted, opening = framer.best() if features is None and at is None else framer.along(features, at)
    else:
        view, predicted, opening = View(model, as_slice(window), labels, threshold, meter=meter), None, ""
    if mistakes and predicted is None:
        with meter.uncounted():
            predicted = view.labels_of(X)

    seeds = np.zeros((0, 2)) if X is None else view.plane.place(X)
    seeds = seeds[np.isfinite(seeds).all(axis=1)]
    regions = regions_of(
        view, exact=exact, resolution=resolution, max_cells=max_cells, seeds=seeds, may_drop_seeds=True
    )
    samples = read_samples(view.plane, regions._classes, X, y, highlight, predicted if mistakes else None, within)
    picture = Picture(regions, samples, ax, colors, names, opening if caption else None)
    with meter.uncounted():
        if probability is not None:
            draw_probability(picture, view, regions._classes.index(probability))
            fill = False
        elif confidence:
            draw_confidence(picture, view)
    return picture.draw(fill, boundaries, points, legend)
