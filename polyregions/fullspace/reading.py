"""Reading a model for questions about its whole input space."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..basics.arrays import Bools, Floats, as_floats
from ..basics.classes import Label
from ..forms.form import Linear
from ..readers.view import View
from ..space.choosing import any_plane
from ..space.frames import Columns, column_names, is_frame
from ..space.slice import Slice
from ..space.tables import by_feature, numbers_of, position_of


def view_through(
    model: Any,
    single: Floats,
    columns: Columns | None,
    labels: Iterable[Label] | None,
    threshold: float | None,
    is_sparse: bool = False,
) -> View:
    """On a plane through one input, on which every numeric feature moves."""
    plane = replace(any_plane(single, columns), is_sparse=is_sparse)
    return View(model, plane, labels, threshold, plane.examples()._replace(spanning_rows=None))


def verified_linear(view: View, moving: Bools | None = None) -> Linear:
    """Raises NotExactError."""
    linear = view.model.form().linear(moving)
    view.planes()
    return linear


def feature_at(feature: Any, plane: Slice) -> int:
    """The flat index of a feature that is given by name or by index."""
    columns = plane.columns or (Columns.named(plane.model_names) if plane.model_names else None)
    if columns and feature in columns.held:
        raise ValueError(f"The column {feature!r} is not numeric, so it has no bounds.")
    return position_of(feature, plane.origin.shape, columns)


def as_features(features: Any, plane: Slice, option: str) -> Bools:
    """From one feature, a list of them, or a mask. Columns of text are left out, since they never change."""
    chosen, held = np.zeros(plane.origin.size, bool), plane.columns.held if plane.columns else {}
    is_single = isinstance(features, str | int | np.integer)
    listed = (
        [] if features is None else [features] if is_single else getattr(features, "tolist", lambda: list(features))()
    )
    if listed and all(isinstance(each, bool | np.bool_) for each in listed):
        names = plane.columns.names if plane.columns else range(len(chosen))
        if len(listed) != len(names):
            raise ValueError(f"{option} must list features, or be a mask over all {len(names)}, but got {features!r}.")
        listed = [name for name, is_chosen in zip(names, listed) if is_chosen]
    if plane.columns:
        names = plane.columns.names
        listed = [
            names[each] if isinstance(each, int) and each not in names and abs(each) < len(names) else each
            for each in listed
        ]
    chosen[[feature_at(feature, plane) for feature in listed if feature not in held]] = True
    return chosen


def as_bounds(bounds: Any, plane: Slice) -> Floats:
    """The least and the greatest value of each feature, with shape (2, features). None stands for no limit."""
    count = plane.origin.size
    limits = np.tile([-math.inf, math.inf], (count, 1))
    if bounds is None:
        return limits.T
    if is_frame(bounds):  # such as X.agg(["min", "max"]), or that turned on its side
        table = numbers_of(bounds)
        is_by_column = len(table) == 2 and set(column_names(bounds)) <= set(plane.feature_names or ())
        bounds = dict(
            zip(column_names(bounds), table.T) if is_by_column else zip(getattr(bounds, "index", range(count)), table)
        )
    if isinstance(pairs := by_feature(bounds), dict):
        places, given = [feature_at(feature, plane) for feature in pairs], list(pairs.values())
    else:
        places, given = list(range(count)), bounds
    table = np.array(given.tolist() if hasattr(given, "tolist") else given, object)
    if not places or not table.size:
        raise ValueError("bounds is empty. Give a (low, high) pair for each feature, or leave it out.")
    if table.shape not in ((len(places), 2), (*plane.origin.shape, 2), (2,) if pairs is None else None):
        raise ValueError(
            f"bounds must be a (low, high) pair for each of the {count} features, one pair for all, or a dict of pairs "
            f"by feature, but has shape {table.shape}."
        )
    table = table.reshape(-1, 2)
    limits[places] = as_floats(np.where(table == None, [-math.inf, math.inf], table), "bounds")  # noqa: E711
    for place in np.flatnonzero(~(limits[:, 0] < limits[:, 1]))[:1]:
        (low, high), name = limits[place].tolist(), (plane.feature_names or range(count))[place]
        fault = "reversed. Swap them" if low > high else "empty. Widen them" if low == high else "not numbers"
        raise ValueError(f"The bounds of the feature {name!r} must have low < high, but {(low, high)} are {fault}.")
    return limits.T
