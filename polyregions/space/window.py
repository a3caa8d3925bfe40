"""A rectangle on a plane of the input space."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_floats, as_points, require_finite
from . import slices
from .tables import Columns, frame_library, numbers_of, read_table, select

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
        self.columns: Columns | None = None
        self.features: tuple[int, ...] | None = None if self.is_slice else (0, 1)
        self.model_names: tuple[Any, ...] | None = None
        self.units: Floats | None = None

    @classmethod
    def around(
        cls, X: Any, features: Sequence[Any] | None = None, *, at: Mapping[Any, Any] | None = None, margin: float = 0.05
    ) -> "Window":
        """The range of two features, with the others held fixed.

        >>> window = Window.around([[0, 5, 10], [1, 6, 30], [2, 9, 20]], features=(0, 2))
        >>> window.xlim, window.ylim, window.embed([[1, 20]])
        ((-0.1, 2.1), (9.0, 31.0), array([[ 1.,  6., 20.]]))

        Parameters
        ----------
        X : array, tensor, sparse matrix or frame of shape (n, *input_shape)
        features : pair of indices or column names, default the first two numeric features
        at : dict from feature to value, optional
            Where to hold other features. The default is the median, or for text the commonest value.
        margin : float
            The room on each side, as a share of that feature's range.
        """
        return cls._enclosing(*slices.two_features(X, features, at), margin)

    @classmethod
    def pca(cls, X: Any, *, standardize: bool = False, margin: float = 0.05) -> "Window":
        """The plane of the first two principal components, through the mean.

        >>> Window.pca([[-3, 0, 7], [3, 0, 7], [0, -1, 7], [0, 1, 7]], margin=0)
        Window((-3.0, 3.0), (-1.0, 1.0), names=('PC1', 'PC2'), on inputs of shape (3,))

        With ``standardize=True``, the components and the axes are in standard deviations of each feature.
        """
        return cls._enclosing(*slices.principal_plane(X, standardize), margin)

    @classmethod
    def through(cls, a: Any, b: Any, c: Any, *, margin: float = 0.25) -> "Window":
        """The plane through three inputs, with ``a`` at the origin, ``b`` to its right and ``c`` above them.

        >>> Window.through([1, 1, 1], [1, 1, 4], [5, 1, 1]).project([[1, 1, 4], [5, 1, 1]]).round(9) + 0
        array([[3., 0.],
               [0., 4.]])
        """
        return cls._enclosing(*slices.plane_through(a, b, c), margin)

    @classmethod
    def of_inputs(cls, X: Any) -> "Window":
        """Any window on the space of these inputs, for reading a model where the plane does not matter."""
        numbers, columns = read_table(X)
        first = as_floats(numbers[:1], "X")[0]
        require_finite(first, "X")
        basis = np.random.default_rng(0).normal(size=(2, *first.shape)) * (1 + abs(first))
        window = cls((-1, 1), (-1, 1), origin=first, basis=basis)
        window.columns = columns
        return window

    @classmethod
    def _enclosing(cls, plane: slices.Slice, coordinates: Floats, margin: float) -> "Window":
        if not 0 <= margin < math.inf:
            raise ValueError(f"margin must be a share of the range, such as 0.05, but got {margin!r}.")
        low, high = np.nanmin(coordinates, axis=0), np.nanmax(coordinates, axis=0)
        # On an oblique plane, both axes have one unit, and a range may be only the other's rounding.
        size = np.maximum(-low, high)
        noise = 2 * LEAST_STEPS * np.spacing(size) if plane.features else 1e-12 * size.max()
        room = np.where(high - low > noise, margin * (high - low), np.maximum(0.5, 0.05 * abs(high)))
        limits = [*zip(low - room, high + room), (0, 1)]
        window = cls(limits[0], limits[1], origin=plane.origin, basis=plane.basis, names=plane.names)
        window.columns, window.features, window.units = plane.columns, plane.features, plane.units
        return window

    @property
    def box(self) -> tuple[float, float, float, float]:
        """(x_min, x_max, y_min, y_max), as matplotlib's ``extent`` takes it."""
        return (*self.xlim, *self.ylim)

    def embed(self, points: Any) -> Any:
        """The inputs at (n, 2) window coordinates: float64 of shape (n, *input_shape), or a frame if X was one."""
        numbers = self.numbers_at(as_points(points))
        return self.columns.frame(numbers) if self.columns else numbers

    def numbers_at(self, points: Floats) -> Floats:
        """The numeric part of `embed`, always as an array."""
        numbers = points @ self.basis.reshape(2, -1)
        numbers += self.origin.ravel()
        return numbers.reshape(-1, *self.origin.shape)

    def spanning_rows(self) -> Floats:
        """The two directions and the origin, flattened: the input at (x, y) is (x, y, 1) times these."""
        return np.vstack([self.basis.reshape(2, -1), self.origin.ravel()])

    def project(self, X: Any) -> Floats:
        """The (n, 2) window coordinates of the point on the plane that is nearest to each input."""
        table, used = self.table(X), np.flatnonzero(self._dual.any(axis=0))
        if isinstance(table, np.ndarray):
            return (table[:, used] - self.origin.ravel()[used]) @ self._dual[:, used].T
        return table @ self._dual.T - self._dual @ self.origin.ravel()

    def place(self, X: Any) -> Floats:
        """Where inputs are drawn. On a slice of more features, (n, 2) data is taken to be projected already."""
        if self.origin.size > 2 and not frame_library(X) and numbers_of(X).shape[1:] == (2,):
            return as_floats(X, "X")
        points = self.project(X)
        return points if self.basis[1].any() else points + np.array([0, np.mean(self.ylim)])

    def table(self, X: Any, name: str = "X") -> Any:
        """Inputs as rows of the window's numeric features. A frame's columns are matched by name."""
        if self.columns and frame_library(X):
            X = select(X, self.columns.numeric, "the window")
        elif (
            frame_library(X)
            and (names := self.model_names or (not self.is_slice and self.names))
            and set(names) <= set(X.columns)
        ):
            X = X[list(names)]
        elif self.columns and hasattr(X, "iloc") and self.origin.size > 1:  # one row of a pandas frame
            X = X[self.columns.numeric]
        numbers, size = numbers_of(X), self.origin.size
        if math.prod(numbers.shape[1:]) != size and numbers.shape not in (self.origin.shape, (size, 1)):
            raise ValueError(
                f"{name} must have shape (n, {str(self.origin.shape)[1:-1].rstrip(',')}) here, but has {numbers.shape}."
            )
        return numbers.reshape(-1, size)

    @cached_property
    def _dual(self) -> Floats:
        units = 1.0 if self.units is None else self.units
        basis = self.basis.reshape(2, -1) / units
        if self.features:
            return basis
        lengths = np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-300)
        return np.linalg.pinv(basis / lengths).T / lengths / units * basis.any(axis=0)

    def feature_name(self, index: int) -> str:
        names = self.columns.numeric if self.columns else self.model_names
        return str(names[index]) if names else f"x{index}"

    def named_like(self, other: "Window") -> "Window":
        """This window with the names that a model has given to the other."""
        if other.model_names is None:
            return self
        window = copy.copy(self)
        window.names, window.model_names = other.names, other.model_names
        return window

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Window)
            and (self.box, self.names) == (other.box, other.names)
            and np.array_equal(self.origin, other.origin)
            and np.array_equal(self.basis, other.basis)
        )

    def __hash__(self) -> int:
        return hash(self.box)

    def __repr__(self) -> str:
        names = "" if self.names is None else f", names={self.names}"
        inputs = f", on inputs of shape {self.origin.shape}" if self.origin.shape != (2,) else ""
        return f"Window({self.xlim}, {self.ylim}{names}{inputs})"


def as_window(window: Any) -> Window:
    if isinstance(window, Window):
        return window
    if not hasattr(window, "__len__") or len(window) != 2:
        raise ValueError(f"window must be a Window or two pairs, ((x_min, x_max), (y_min, y_max)), but got {window!r}.")
    return Window(window[0], window[1])


def as_resolution(resolution: Any, most: int) -> tuple[int, int]:
    """(columns, rows), from that or from one number for both."""
    sizes = np.asarray(resolution)
    if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (2,)) or sizes.min() < 1:
        raise ValueError(
            f"resolution must be a whole number of at least 1, or (columns, rows), but got {resolution!r}."
        )
    if sizes.max() > most:
        raise ValueError(f"resolution is limited to {most:,} a side, but got {resolution!r}. Use a smaller window.")
    columns, rows = np.broadcast_to(sizes, 2).tolist()
    return columns, rows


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
