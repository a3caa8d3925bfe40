"""A rectangle on a plane of the input space."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Floats, as_floats, as_points, require_finite

Limits = tuple[float, float]

# GEOS multiplies coordinates, so their squares must neither overflow nor underflow.
LARGEST_COORDINATE = 1e100
LEAST_EXTENT = 1e-100
LEAST_STEPS = 32


class Window:
    """A rectangle on a plane of the input space.

    >>> Window((0, 1), (0, 2), origin=[0, 0, 5], basis=[[1, 0, 0], [0, 1, 0]]).embed([[0.5, 2]])
    array([[0.5, 2. , 5. ]])

    Parameters
    ----------
    xlim, ylim : (low, high)
    origin : array of the input's shape, optional
    basis : array of shape (2, *input_shape), optional
        The input at (x, y) is ``origin + x * basis[0] + y * basis[1]``. By default it is (x, y) itself.
    names : (str, str), optional
        What the two axes are called in equations and pictures.
    """

    def __init__(
        self, xlim: Any, ylim: Any, *, origin: Any = None, basis: Any = None, names: Sequence[str] | None = None
    ) -> None:
        self.xlim, self.ylim = _limits(xlim, "xlim"), _limits(ylim, "ylim")
        self.is_slice = origin is not None or basis is not None
        self.origin, self.basis = _plane(origin, basis) if self.is_slice else _PLAIN
        if names is not None and (isinstance(names, str) or len(names) != 2):
            raise ValueError(f"names must be a pair, one for each axis, but got {names!r}.")
        self.names = None if names is None else tuple(map(str, names))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """(x_min, x_max, y_min, y_max), as matplotlib's ``extent`` takes it."""
        return (*self.xlim, *self.ylim)

    def embed(self, points: Any) -> Any:
        """The inputs at (n, 2) window coordinates, with shape (n, *input_shape)."""
        return np.tensordot(as_points(points), self.basis, 1) + self.origin

    def project(self, X: Any) -> Floats:
        """The (n, 2) window coordinates of the nearest point on the plane to each input."""
        inputs = as_floats(X, "X").reshape(-1, self.origin.size)
        return (inputs - self.origin.ravel()) @ np.linalg.pinv(self.basis.reshape(2, -1))

    def frame(self, features: int) -> Floats:
        """The two directions and then the origin, for a model with so many features."""
        if not self.is_slice and features > 2:
            raise ValueError(
                f"The model has {features} features, but the window spans only two. Choose a slice: "
                "Window.around(X, features=(0, 1)), Window.pca(X) or Window.through(a, b, c)."
            )
        if not self.is_slice:
            return np.eye(3, features)
        if self.origin.size != features:
            raise ValueError(f"The model has {features} features, but the window's inputs have {self.origin.size}.")
        return np.concatenate([self.basis, self.origin[None]])

    def __repr__(self) -> str:
        names = "" if self.names is None else f", names={self.names}"
        inputs = f", on inputs of shape {self.origin.shape}" if self.is_slice else ""
        return f"Window({self.xlim}, {self.ylim}{names}{inputs})"


def as_window(window: Any) -> Window:
    if isinstance(window, Window):
        return window
    if not hasattr(window, "__len__") or len(window) != 2:
        raise ValueError(f"window must be a Window or two pairs, ((x_min, x_max), (y_min, y_max)), but got {window!r}.")
    return Window(window[0], window[1])


def _limits(values: Any, name: str) -> Limits:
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


def _plane(origin: Any, basis: Any) -> tuple[Floats, Floats]:
    """Private, read-only copies, so that results stay true when the caller's arrays change."""
    if basis is None:
        basis = np.eye(2)
    basis = as_floats(basis, "basis").copy()
    origin = np.zeros(basis.shape[1:]) if origin is None else as_floats(origin, "origin").copy()
    if origin.size == 0 or origin.ndim == 0 or basis.shape != (2, *origin.shape):
        raise ValueError(
            f"basis must be two directions, each of the origin's shape {origin.shape}, but has shape {basis.shape}."
        )
    for name, values in (("origin", origin), ("basis", basis)):
        require_finite(values, name)
        values.flags.writeable = False
    return origin, basis


_PLAIN = _plane(None, None)
