"""The one-line picture: choose a window, compute the regions, and draw them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.arrays import Array, as_array, is_sparse
from ..basics.classes import Label, as_labels
from ..geometry.tracing import RESOLUTION
from ..readers import read_model
from ..readers.classifier import Classifier
from ..readers.estimator import coded_features
from ..regions.decide import MAX_CELLS, regions_of
from ..space.tables import frame_library, read_table
from ..space.window import Window, as_window
from . import Layer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    resolution: int | tuple[int, int] = RESOLUTION,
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
    mistakes : bool
        Mark the points that the model gets wrong, judged on their real inputs and not on the plane.
    confidence : bool
        Fade the regions where the winner's probability is low.
    probability : label, optional
        Show this class's probability, with a colour bar, in place of the fill.
    X, y, ax, colors, names, fill, boundaries, points, legend, highlight, within
        As for `Regions.plot`.
    model, labels, exact, threshold, resolution, max_cells
        As for `decision_regions`.
    """
    from .images import draw_confidence, draw_probability
    from .picture import Picture
    from .samples import read_samples

    labels = None if labels is None else as_labels(labels)
    if window is None and X is None:
        raise ValueError("There is nothing to place the picture by. Pass data as X, or window=(xlim, ylim).")
    if mistakes and (X is None or y is None):
        raise ValueError("mistakes=True compares the model with the true labels, so pass X and y.")
    if confidence and not (fill or isinstance(fill, dict)):
        raise ValueError("confidence=True fades the fill, so it needs one. Leave out fill=False.")
    predicted, note = None, ""
    if window is None and np.prod(read_table(X)[0].shape[1:]) > 2:
        window, classifier, predicted, note = _best_plane(model, X, labels, threshold)
    else:
        window = Window.around(X) if window is None else as_window(window)
        classifier = read_model(model, window, labels, threshold)
    window = window.named_like(classifier.window)
    if mistakes and predicted is None:
        predicted = classifier.predict(_by_name(X, window))

    seeds = np.zeros((0, 2)) if X is None else window.place(X)
    seeds = seeds[np.isfinite(seeds).all(axis=1)]
    regions = regions_of(classifier, window, exact=exact, resolution=resolution, max_cells=max_cells, seeds=seeds)
    samples = read_samples(window, regions._classes, X, y, highlight, predicted if mistakes else None, within)
    picture = Picture(regions, samples, ax, colors, names, note)
    if probability is not None:
        draw_probability(picture, classifier, regions._classes.index(probability))
        fill = False
    elif confidence:
        draw_confidence(picture, classifier)
    return picture.draw(fill, boundaries, points, legend)


def _by_name(X: Any, window: Window) -> Any:
    """An array is in the window's column order, which need not be the model's."""
    return window.columns.frame(as_array(window.table(X))) if window.columns and not frame_library(X) else X


def _plane_data(model: Any, X: Any) -> Any:
    """X without its incomplete rows, and with the commonest code in each column that the model takes for a category."""
    (numbers, columns), coded = read_table(X), coded_features(model)
    if is_sparse(numbers) or (not coded and np.isfinite(numbers).all()):
        return X
    numbers = numbers[np.isfinite(numbers).reshape(len(numbers), -1).all(axis=1)].astype(float)
    for position, name in enumerate(columns.numeric if columns else range(numbers.shape[1])):
        if name in coded:
            codes, counts = np.unique(numbers[:, position], return_counts=True)
            numbers[:, position] = codes[counts.argmax()]
    return columns.frame(numbers) if columns else numbers


def _best_plane(
    model: Any, X: Any, labels: list[Label] | None, threshold: float | None
) -> tuple[Window, Classifier, Array, str]:
    candidates, predicted, spanning = [], None, _plane_data(model, X)
    for kind in ("raw", "standardised"):
        window = Window.pca(spanning, standardize=kind != "raw")
        classifier = read_model(model, window, labels, threshold)
        predicted = classifier.predict(X) if predicted is None else predicted
        points = window.project(X)
        is_drawn = np.isfinite(points).all(axis=1)
        on_plane = classifier.winners_at(points[is_drawn])
        candidates.append((np.mean(classifier.classes.take(on_plane) == predicted[is_drawn]), kind, window, classifier))
    share, kind, window, classifier = max(candidates, key=lambda candidate: candidate[0])
    shown = min(round(100 * share), 99 + (share == 1))
    note = f"Principal plane of the {kind} features: {shown}% of the points lie in their predicted region."
    return window, classifier, np.asarray(predicted), note
