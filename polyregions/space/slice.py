"""A rectangle on a plane of the input space, with all that the package asks of it. `Window` is its public face."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..basics.arrays import Bools, Floats, as_floats, even_shares, require_finite
from .frames import Columns, column_names, is_frame, is_series, select
from .tables import Examples, numbers_of

Limits = tuple[float, float]

# GEOS multiplies coordinates, so their squares must neither overflow nor underflow.
LARGEST_COORDINATE = 1e100
LEAST_EXTENT = 1e-100
LEAST_STEPS = 32


@dataclass(frozen=True, eq=False)
class Slice:
    """The input at (x, y) is `origin + x * basis[0] + y * basis[1]`."""

    xlim: Limits
    ylim: Limits
    origin: Floats  # (*input_shape); NaN where a feature is held at a missing value
    basis: Floats  # (2, *input_shape)
    names: tuple[str, ...] | None = None  # of the axes
    columns: Columns | None = None  # if the inputs are a frame
    axes: tuple[int, ...] | None = None  # the flat indices of the axes, where these are features
    units: Floats | None = None  # (features,), in which distances are measured, if not the raw ones
    projector: Floats | None = None  # (2, features), from inputs to coordinates, if not to the nearest point
    anchors: Floats | None = None  # (3, 2), the inputs that the plane was laid through
    asked: tuple[Any, ...] = ()  # the names or flat indices of the features that the user chose to hold
    model_names: tuple[Any, ...] | None = None  # what a model calls the features, if the data did not say
    is_bare: bool = False  # whether the input is (x, y) itself, with no data behind it
    is_centred: bool = False  # whether the origin is the data's mean, which then stands in for missing values
    is_sparse: bool = False  # whether the data was, which changes what zeros mean to XGBoost

    @property
    def box(self) -> tuple[float, float, float, float]:
        """(x_min, x_max, y_min, y_max), as matplotlib's ``extent`` takes it."""
        return (*self.xlim, *self.ylim)

    @property
    def directions(self) -> Floats:
        """(2, features)"""
        return self.basis.reshape(2, -1)

    @property
    def moving(self) -> Bools:
        """Which features change over the plane."""
        return (self.directions[0] != 0) | (self.directions[1] != 0)

    @property
    def feature_names(self) -> Any:
        return self.columns.numeric if self.columns else self.model_names

    def has_inputs_of(self, other: "Slice") -> bool:
        """Whether each point is the same input on both, whatever their models call its features."""
        same = self.box == other.box and np.array_equal(self.basis, other.basis)
        held = [each.columns.held_values if each.columns else {} for each in (self, other)]
        return same and np.array_equal(self.origin, other.origin, equal_nan=True) and held[0] == held[1]

    def spanning_rows(self) -> Floats:
        """The two directions and the origin, flattened: the input at (x, y) is (x, y, 1) times these."""
        return np.vstack([self.directions, self.origin.ravel()])

    def numbers_at(self, points: Floats) -> Floats:
        """The numeric part of the inputs at (n, 2) coordinates."""
        numbers = points @ self.directions
        numbers += self.origin.ravel()
        return numbers.reshape(-1, *self.origin.shape)

    def spread_points(self, count: int) -> Floats:
        """Points that reach the corners, cover the rest evenly, and line up with nothing."""
        (x_low, x_high), (y_low, y_high) = self.xlim, self.ylim
        return even_shares(count) * (x_high - x_low, y_high - y_low) + (x_low, y_low)

    def examples(self) -> Examples:
        def draw(count: int) -> Floats:
            return self.numbers_at(self.spread_points(count))

        return Examples(
            self.origin.shape, self.columns, draw, self.spanning_rows, self.names, self.is_bare, self.is_sparse
        )

    def named_by_model(self, names: tuple[Any, ...] | None) -> "Slice":
        if names is None or self.columns or (self.is_bare and self.names):
            return self
        axis_names = (*(str(names[axis]) for axis in self.axes if axis < len(names)), "")[:2] if self.axes else None
        is_default = self.names is None or (self.axes and self.names[0] == f"x{self.axes[0]}")
        return replace(self, model_names=names, names=axis_names if is_default else self.names)

    def table(self, X: Any, name: str = "X") -> Any:
        """Inputs as rows of the numeric features. A frame's columns are matched by name."""
        if is_frame(X):
            names = self.feature_names or (self.is_bare and self.names) or ()
            if self.columns or (names and set(names) <= set(column_names(X))):
                X = select(X, names, "the window")
        elif self.feature_names and self.origin.size > 1 and is_series(X) and hasattr(X, "keys"):  # one row
            X = [X[name] for name in self.feature_names] if set(self.feature_names) <= set(X.keys()) else X
        numbers, size = numbers_of(X), self.origin.size
        if math.prod(numbers.shape[1:]) != size and numbers.shape not in (self.origin.shape, (size, 1)):
            raise ValueError(
                f"{name} must have shape (n, {str(self.origin.shape)[1:-1].rstrip(',')}) here, but has {numbers.shape}."
            )
        return numbers.reshape(-1, size)

    def project(self, X: Any) -> Floats:
        table, used = self.table(X), np.flatnonzero(self._dual.any(axis=0))
        origin, dual = self.origin.ravel()[used], self._dual[:, used]
        if isinstance(table, np.ndarray):
            offsets = table[:, used] - origin
            if self.is_centred:
                offsets[np.isnan(offsets)] = 0
            return offsets @ dual.T
        return table[:, used] @ dual.T - dual @ origin

    def place(self, X: Any) -> Floats:
        """Where inputs are drawn. On a slice of more features, (n, 2) data is taken to be projected already."""
        if self.origin.size > 2 and not is_frame(X) and numbers_of(X).shape[1:] == (2,):
            return as_floats(X, "X")
        points = self.project(X)
        return points if self.basis[1].any() else points + np.array([0, np.mean(self.ylim)])

    def coordinates(self, points: Any) -> Any:
        """Points in the slice's own coordinates. A frame that names both axes is read by those names."""
        if not (is_frame(points) and self.names):
            return points
        spellings = {str(name): name for name in column_names(points)}
        is_named = set(self.names) <= set(spellings)
        return select(points, [spellings[name] for name in self.names], "the window") if is_named else points

    @cached_property
    def _dual(self) -> Floats:
        if self.projector is not None:
            return self.projector
        units = 1.0 if self.units is None else self.units
        basis = self.directions / units
        if self.axes:
            return basis
        lengths = np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-300)
        return np.linalg.pinv(basis / lengths).T / lengths / units * basis.any(axis=0)


def checked_limits(values: Any, name: str) -> Limits:
    pair = as_floats(values, name)
    if pair.shape != (2,):
        raise ValueError(f"The window's {name} must be a pair (low, high), but got {values!r}.")
    low, high = pair.tolist()
    if not (abs(low) <= LARGEST_COORDINATE and abs(high) <= LARGEST_COORDINATE):
        raise ValueError(f"The window's {name} must be finite and within ±1e100, but got {(low, high)}.")
    if low >= high:
        fault = "empty. Widen it" if low == high else "reversed. Swap them"
        raise ValueError(f"The window's {name} must be (low, high) with low < high, but {(low, high)} is {fault}.")
    if high - low < max(LEAST_EXTENT, LEAST_STEPS * math.ulp(max(-low, high))):
        raise ValueError(f"The window's {name} {(low, high)} is too narrow for float64. Widen it or rescale the input.")
    return low, high


def checked_plane(origin: Any, basis: Any) -> tuple[Floats, Floats]:
    """Private copies, so that results stay true when the caller's arrays change."""
    basis = as_floats(np.eye(2) if basis is None else basis, "basis").copy()
    origin = np.zeros(basis.shape[1:]) if origin is None else as_floats(origin, "origin").copy()
    if origin.size == 0 or origin.ndim == 0 or basis.shape != (2, *origin.shape):
        raise ValueError(
            f"basis must be two directions, each of the origin's shape {origin.shape}, but has shape {basis.shape}."
        )
    require_finite(basis, "basis")
    if not np.isfinite(origin).all():  # a feature that is held may be missing
        require_finite(np.where(np.isnan(origin) & ~basis.any(axis=0), 0, origin), "origin")
    return origin, basis
