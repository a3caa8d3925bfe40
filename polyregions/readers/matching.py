"""Matching a window's inputs to a model's features, by count and by name."""

import copy
from collections.abc import Sequence
from typing import Any

from ..basics.classes import abridged
from ..space.tables import Columns
from ..space.window import Window


def matched(window: Window, features: int | None, names: Sequence[Any] | None = None) -> Window:
    """The window on the inputs of a model that has so many features, with those names in that order."""
    columns = window.columns
    if names is not None and columns and not all(isinstance(name, int) for name in columns.names):
        return _by_name(window, columns, names)
    if not window.is_slice and features and features > 2:
        raise ValueError(
            f"The model has {features} features, but the window spans only two. Choose a slice: "
            "Window.around(X, features=(0, 1)), Window.pca(X) or Window.through(a, b, c)."
        )
    is_named_by_user = not window.is_slice and window.names
    if not window.is_slice and features == 1:
        window = _reordered(window, [0], None)
    size = len(columns.names) if columns else window.origin.size
    if features not in (None, size):
        text = f", of which {abridged(columns.held)} are not numeric" if columns and columns.held else ""
        advice = " A single sample must be a table of one row, such as X[:1]." if size == 1 else ""
        raise ValueError(f"The model has {features} features, but the inputs have {size}{text}.{advice}")
    if names is None or columns:
        return window
    if is_named_by_user:
        return _reordered(window, [1, 0], None) if window.names == tuple(names[::-1]) else window
    window = copy.copy(window)
    window.model_names = tuple(names)
    if window.features:
        window.names = (*map(window.feature_name, window.features), "")[:2]
    return window


def require_numeric(window: Window) -> Window:
    if window.columns and window.columns.held:
        raise ValueError(f"This model takes numbers, but the columns {abridged(window.columns.held)} hold none.")
    return window


def _by_name(window: Window, columns: Columns, names: Sequence[Any]) -> Window:
    # LightGBM keeps names with underscores for their spaces.
    spellings = {str(name).replace(" ", "_"): name for name in columns.names} | {name: name for name in columns.names}
    order = [spellings.get(name, name) for name in names]
    if set(order) != set(columns.names):
        lacking = [name for name in order if name not in spellings]
        extra = [name for name in columns.names if name not in order]
        raise ValueError(
            f"The columns do not match the model's feature names: [{abridged(lacking)}] are missing and "
            f"[{abridged(extra)}] are unknown to it. Pass the columns that it was fitted on."
        )
    place = {name: index for index, name in enumerate(columns.numeric)}
    columns = columns._replace(names=tuple(order))
    return _reordered(window, [place[name] for name in columns.numeric], columns)


def _reordered(original: Window, order: list[int], columns: Columns | None) -> Window:
    window = Window(
        original.xlim,
        original.ylim,
        origin=original.origin[order],
        basis=original.basis[:, order],
        names=original.names,
    )
    window.columns, window.units = columns, None if original.units is None else original.units[order]
    window.features = original.features and tuple(order.index(index) for index in original.features if index in order)
    return window
