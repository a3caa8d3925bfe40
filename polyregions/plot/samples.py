"""Users' data as a picture needs it: where each point goes, its class, and how it is marked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Bools, Floats, Ints, as_array, as_floats
from ..basics.classes import Classes, Label
from ..space.slices import position_of
from ..space.tables import frame_library
from ..space.window import Window

UNLABELLED = -1


class Samples(NamedTuple):
    points: Floats
    classes: Ints  # from len(classes) on, these are strangers
    strangers: list[Label]  # labels in the data that the model does not have
    highlighted: Floats
    mistaken: Floats


def read_samples(
    window: Window, classes: Classes, X: Any, y: Any, highlight: Any, predicted: Any, within: Any
) -> Samples:
    if y is None and predicted is not None:
        raise ValueError("predicted= is compared with the true labels, so pass y too.")
    if X is None and y is not None:
        raise ValueError("y labels the points of X, so pass X too.")
    points = np.zeros((0, 2)) if X is None else window.place(X)
    strangers: list[Label] = []
    indices = np.full(len(points), UNLABELLED) if y is None else _indices(y, "y", len(points), classes, strangers)
    shown_strangers = list(strangers)
    wrong = indices != (
        indices if predicted is None else _indices(predicted, "predicted", len(points), classes, strangers)
    )
    shown = np.isfinite(points).all(axis=1)
    if within is not None and X is not None:
        shown &= _near_plane(window, X, within)

    rows = np.zeros(0, int) if highlight is None else highlight if frame_library(highlight) else as_array(highlight)
    if len(rows.shape) == 1 and (rows.dtype.kind in "biu" or not len(rows)):
        chosen = np.zeros(len(points), bool)
        chosen[rows if len(rows) else []] = True
        highlighted = points[chosen & shown]
    else:
        highlighted = window.place(highlight)
    return Samples(
        points[shown], indices[shown], shown_strangers, highlighted, points[wrong & shown & (indices != UNLABELLED)]
    )


def _indices(labels: Any, name: str, count: int, classes: Classes, strangers: list[Label]) -> Ints:
    is_plain = isinstance(labels, list | tuple) and all(isinstance(label, str | int | float) for label in labels)
    values = np.array(labels, object) if is_plain else as_array(labels)
    if values.shape == (count, len(classes)) and len(classes) > 1:  # one-hot
        return values.argmax(axis=1)
    if values.shape not in ((count,), (count, 1)):
        raise ValueError(f"{name} must have one label for each of the {count} points, but has shape {values.shape}.")
    items = [None if _is_missing(item) else item for item in values.ravel().tolist()]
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


def _is_missing(item: Any) -> bool:
    return (
        not isinstance(item, np.generic) and (item == item) is not True
    )  # NaN gives False, and pandas' NA gives itself


def _near_plane(window: Window, X: Any, within: Any) -> Bools:
    offsets = as_floats(window.table(X), "X") - window.numbers_at(window.project(X)).reshape(-1, window.origin.size)
    if isinstance(within, Mapping):
        features = [position_of(feature, window.origin.shape, window.columns) for feature in within]
        near: Any = (abs(offsets[:, features]) <= list(within.values())).all(axis=1)
    else:
        near = np.linalg.norm(offsets / (1 if window.units is None else window.units), axis=1) <= within
    if window.columns and frame_library(X):
        for name, value in window.columns.held_values.items():
            near &= np.array([(item == value) is True for item in X[name].to_list()])
    return near
