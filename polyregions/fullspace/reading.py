"""Reading a model for questions about its whole input space."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_floats
from ..basics.classes import Label
from ..forms.form import Linear
from ..readers.view import View
from ..space.choosing import any_plane
from ..space.frames import Columns
from ..space.slice import Slice
from ..space.tables import by_feature, position_of


def view_through(
    model: Any, single: Floats, columns: Columns | None, labels: Iterable[Label] | None, threshold: float | None
) -> View:
    """On a plane through one input, on which every numeric feature moves."""
    plane = any_plane(single, columns)
    return View(model, plane, labels, threshold, plane.examples()._replace(spanning_rows=None))


def verified_linear(view: View) -> Linear:
    """Raises NotExactError."""
    linear = view.model.form().linear()
    view.planes()
    return linear


def feature_at(feature: Any, plane: Slice) -> int:
    """The flat index of a feature that is given by name or by index."""
    columns = plane.columns or (Columns.named(plane.model_names) if plane.model_names else None)
    return position_of(feature, plane.origin.shape, columns)


def as_bounds(bounds: Any, plane: Slice) -> Floats:
    """The least and the greatest value of each feature, with shape (2, features). None stands for no limit."""
    count = plane.origin.size
    limits = np.tile([-math.inf, math.inf], (count, 1))
    if bounds is None:
        return limits.T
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
