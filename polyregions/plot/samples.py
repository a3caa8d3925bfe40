"""Users' data as a picture needs it: where each point goes, its class, and how it is marked."""

from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Bools, Floats, Ints, as_array, as_floats, is_instance
from ..basics.classes import Classes, Label, abridged, as_labels, is_missing
from ..space.frames import as_frame, is_frame
from ..space.slice import Slice
from ..space.tables import by_feature, position_of

UNLABELLED = -1


class Samples(NamedTuple):
    points: Floats
    classes: Ints  # from len(classes) on, these are strangers
    strangers: list[Label]  # labels in the data that the model does not have
    highlighted: Floats
    mistaken: Floats
    is_shown: Bools  # for each row of the data


def read_samples(
    window: Slice, classes: Classes, X: Any, y: Any, highlight: Any, predicted: Any, within: Any
) -> Samples:
    if y is None and predicted is not None:
        raise ValueError("predicted= is compared with the true labels, so pass y too.")
    points = np.zeros((0, 2)) if X is None else window.place(X)
    indices, strangers = read_classes(X, y, len(points), classes)
    shown_strangers = list(strangers)
    wrong = indices != (
        indices if predicted is None else _indices(predicted, "predicted", len(points), classes, strangers)
    )
    shown: Any = np.isfinite(points).all(axis=1)
    if within is not None and X is not None:
        shown &= _near_plane(window, X, within)

    rows = np.zeros(0, int) if highlight is None else _highlighted_rows(highlight, X)
    if len(rows.shape) == 1 and (rows.dtype.kind in "biu" or not len(rows)):
        chosen = np.zeros(len(points), bool)
        chosen[rows if len(rows) else []] = True
        highlighted = points[chosen & shown]
    else:
        highlighted = window.place(highlight)
    return Samples(
        points[shown],
        indices[shown],
        shown_strangers,
        highlighted,
        points[wrong & shown & (indices != UNLABELLED)],
        shown,
    )


def read_classes(X: Any, y: Any, count: int, classes: Classes) -> tuple[Ints, list[Label]]:
    """The class of each point, and the strangers."""
    if X is None and y is not None:
        raise ValueError("y labels the points of X, so pass X too.")
    strangers: list[Label] = []
    indices = np.full(count, UNLABELLED) if y is None else _indices(y, "y", count, classes, strangers)
    _require_same_labels(classes, indices, strangers)
    return indices, strangers


def _indices(labels: Any, name: str, count: int, classes: Classes, strangers: list[Label]) -> Ints:
    is_plain = isinstance(labels, list | tuple) and all(isinstance(label, str | int | float) for label in labels)
    values = np.array(labels, object) if is_plain else as_array(labels)
    if values.shape == (count, len(classes)) and len(classes) > 1:  # one-hot
        return values.argmax(axis=1)
    if values.shape not in ((count,), (count, 1)):
        raise ValueError(f"{name} must have one label for each of the {count} points, but has shape {values.shape}.")
    items = [None if is_missing(item) else item for item in as_labels(values.ravel())]
    distinct = sorted(set(items) - {None}, key=str)
    # Data keeps the model's own labels when labels= has renamed the classes.
    if classes.original and sum(classes.original.find(item) is not None for item in distinct) > sum(
        classes.find(item) is not None for item in distinct
    ):
        classes = classes.original
    places: dict[Label, int] = {None: UNLABELLED}
    known = {label: place for place, label in enumerate(strangers)}
    for item in distinct:
        index = classes.find(item)
        places[item] = len(classes) + known.setdefault(item, len(known)) if index is None else index
    strangers[:] = known
    return np.array([places[item] for item in items], int)


def _require_same_labels(classes: Classes, indices: Ints, strangers: list[Label]) -> None:
    """A model that only numbers its classes does not say which number stands for which label of the data."""
    if not (classes.are_indices and strangers):
        return
    shared = len(np.unique(indices[(indices != UNLABELLED) & (indices < len(classes))]))
    if shared == 0 or (isinstance(classes.labels, range) and shared + len(strangers) == len(classes)):
        raise ValueError(
            f"The model only numbers its classes, as {abridged(classes.labels)}, but y holds {abridged(strangers)}. "
            "Pass labels= with the label of each class, in the model's order."
        )


def _highlighted_rows(highlight: Any, X: Any) -> Any:
    """pandas' index, and its masks, name rows by their labels in X's own index."""
    is_mask = is_instance(highlight, "pandas", "Series") and highlight.dtype.kind == "b"
    if not (is_instance(X, "pandas", "DataFrame") and (is_mask or is_instance(highlight, "pandas", "Index"))):
        return highlight if is_frame(highlight) else as_array(highlight)
    if is_mask and highlight.index.equals(X.index):
        return highlight.to_numpy(bool, na_value=False)
    chosen = highlight.index[highlight.to_numpy(bool, na_value=False)] if is_mask else highlight
    if len(unknown := chosen.difference(X.index)):
        raise ValueError(f"highlight names the rows {abridged(unknown)}, which are not in the index of X.")
    return X.index.isin(chosen)


def _near_plane(window: Slice, X: Any, within: Any) -> Bools:
    table = as_floats(window.table(X), "X")
    offsets = table - window.numbers_at(window.project(X)).reshape(table.shape)
    offsets[np.isnan(table) & np.isnan(window.origin.ravel())] = 0
    if (distances := by_feature(within)) is not None:
        features = [position_of(feature, window.origin.shape, window.columns) for feature in distances]
        near: Any = (abs(offsets[:, features]) <= list(distances.values())).all(axis=1)
    else:
        near = np.linalg.norm(offsets / (1 if window.units is None else window.units), axis=1) <= within
    if window.columns and is_frame(X):
        for name, value in window.columns.held_values.items():
            near &= np.array([(None if is_missing(item) else item) == value for item in as_frame(X).get_column(name)])
    return near
