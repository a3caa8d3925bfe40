"""A rectangle on a plane of the input space."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ..basics.arrays import Floats, as_points
from ..basics.classes import Label, as_names
from . import choosing
from .choosing import Room
from .slice import Limits, Slice, checked_limits, checked_plane

_BARE = checked_plane(None, None)


class Window:
    """A rectangle on a plane of the input space. It is immutable, and equal to one that gives the same inputs.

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

    Raises
    ------
    ValueError
        If limits are empty, reversed or not finite, or if the basis does not fit the origin.
    """

    __slots__ = ("_slice",)
    _slice: Slice

    def __init__(
        self, xlim: Any, ylim: Any, *, origin: Any = None, basis: Any = None, names: Sequence[str] | None = None
    ) -> None:
        object.__setattr__(self, "_slice", _new_slice(xlim, ylim, origin, basis, names))

    @classmethod
    def around(
        cls,
        X: Any,
        features: Sequence[Any] | None = None,
        *,
        at: Mapping[Any, Any] | None = None,
        margin: float = 0.05,
        xlim: Any = None,
        ylim: Any = None,
        quantiles: tuple[float, float] | None = None,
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
            NaN or None holds a feature at a missing value.
        margin : float
            The room on each side, as a share of that feature's range.
        xlim, ylim : (low, high), optional
            The limits of an axis, which get no margin. An end that is None comes from the data.
        quantiles : (low, high), optional
            Take each range between these quantiles, such as (0.01, 0.99), so that outliers do not stretch it.

        Returns
        -------
        Window

        Raises
        ------
        ValueError
            If a feature is unknown, is not numeric, or is both an axis and held, or if limits are reversed.
        """
        return window_of(
            choosing.with_limits(choosing.two_features(X, features, at, Room(margin, quantiles)), xlim, ylim)
        )

    @classmethod
    def pca(
        cls, X: Any, *, standardize: bool = False, margin: float = 0.05, quantiles: tuple[float, float] | None = None
    ) -> "Window":
        """The plane of the first two principal components, through the mean.

        >>> Window.pca([[-3, 0, 7], [3, 0, 7], [0, -1, 7], [0, 1, 7]], margin=0)
        Window((-3.0, 3.0), (-1.0, 1.0), names=('PC1', 'PC2'), on inputs of shape (3,))

        With ``standardize=True``, the components and the axes are in standard deviations of each feature.
        `margin` and `quantiles` are as for `around`.

        Returns
        -------
        Window

        Raises
        ------
        ValueError
            If X is empty, or holds NaN or an infinite value.
        """
        return window_of(choosing.principal_plane(X, standardize, Room(margin, quantiles)))

    @classmethod
    def separating(
        cls,
        model: Any,
        X: Any,
        *,
        margin: float = 0.05,
        quantiles: tuple[float, float] | None = None,
        labels: Iterable[Label] | None = None,
        threshold: float | None = None,
    ) -> "Window":
        """The plane, of those that are tried, on which most points of X keep the model's prediction.

        >>> X = np.random.default_rng(0).normal(size=(100, 5))
        >>> window = Window.separating((np.eye(3, 5), None), X)
        >>> on_plane = window.embed(window.project(X))
        >>> bool((on_plane[:, :3].argmax(axis=1) == X[:, :3].argmax(axis=1)).all())
        True

        Its axes, S1 and S2, are combinations of the model's scores, or for a model that is not linear of a logistic
        regression on its predictions. A principal plane is returned if it keeps more, and the features themselves if
        there are only two.

        Parameters
        ----------
        model, labels, threshold
            As for `decision_regions`.
        X, margin, quantiles
            As for `around`.

        Returns
        -------
        Window

        Raises
        ------
        ValueError
            If X does not fit the model.
        """
        from ..regions.framing import separating_plane

        return window_of(separating_plane(model, X, as_names(labels), threshold, Room(margin, quantiles)))

    @classmethod
    def through(cls, a: Any, b: Any, c: Any, *, margin: float = 0.25) -> "Window":
        """The plane through three inputs, with ``a`` at the origin, ``b`` to its right and ``c`` above them.

        >>> Window.through([1, 1, 1], [1, 1, 4], [5, 1, 1]).project([[1, 1, 4], [5, 1, 1]]).round(9) + 0
        array([[3., 0.],
               [0., 4.]])

        Returns
        -------
        Window
            Its pictures mark the three inputs, on axes of one scale.

        Raises
        ------
        ValueError
            If the inputs differ in shape, are not finite, or lie on one line.
        """
        return window_of(choosing.plane_through((a, b, c), Room(margin)))

    @property
    def xlim(self) -> Limits:
        return self._slice.xlim

    @property
    def ylim(self) -> Limits:
        return self._slice.ylim

    @property
    def origin(self) -> Floats:
        """The input at (0, 0), read-only."""
        return _read_only(self._slice.origin)

    @property
    def basis(self) -> Floats:
        """The change of the input for one step along each axis, read-only."""
        return _read_only(self._slice.basis)

    @property
    def names(self) -> tuple[str, ...] | None:
        """What the two axes are called, if anything."""
        return self._slice.names

    def embed(self, points: Any) -> Any:
        """The inputs at (n, 2) window coordinates.

        Returns
        -------
        float64 array of shape (n, *input_shape), or a frame if the window was made from one
            A frame's columns that the window holds fixed keep their own types.

        Raises
        ------
        ValueError
            If the points are not finite pairs.
        """
        plane = self._slice
        numbers = plane.numbers_at(as_points(plane.coordinates(points)))
        return plane.columns.frame(numbers) if plane.columns else numbers

    def project(self, X: Any) -> Floats:
        """Where inputs are drawn: at the nearest point of the plane, or on a separating plane by their scores.

        On a principal or a separating plane, a missing value counts as that feature's mean.

        Returns
        -------
        array of shape (n, 2)
            Window coordinates.

        Raises
        ------
        ValueError
            If X does not have the window's features.
        """
        return self._slice.project(X)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"A Window is immutable, so {name} cannot be changed. Make a new Window.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return window_of, (self._slice,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and _key(self._slice) == _key(other._slice)

    def __hash__(self) -> int:
        return hash((self._slice.box, self.names))

    def __repr__(self) -> str:
        names = "" if self.names is None else f", names={self.names}"
        inputs = f", on inputs of shape {self.origin.shape}" if self.origin.shape != (2,) else ""
        return f"Window({self.xlim}, {self.ylim}{names}{inputs})"


def window_of(plane: Slice) -> Window:
    window = object.__new__(Window)
    object.__setattr__(window, "_slice", plane)
    return window


def as_slice(window: Any) -> Slice:
    if isinstance(window, Window):
        return window._slice
    if not hasattr(window, "__len__") or len(window) != 2:
        raise ValueError(f"window must be a Window or two pairs, ((x_min, x_max), (y_min, y_max)), but got {window!r}.")
    return _new_slice(window[0], window[1], None, None, None)


def _new_slice(xlim: Any, ylim: Any, origin: Any, basis: Any, names: Sequence[str] | None) -> Slice:
    limits = checked_limits(xlim, "xlim"), checked_limits(ylim, "ylim")
    if names is not None and (isinstance(names, str) or len(names) != 2):
        raise ValueError(f"names must be a pair, one for each axis, but got {names!r}.")
    axis_names = None if names is None else tuple(map(str, names))
    if origin is None and basis is None:
        return Slice(*limits, *_BARE, axis_names, axes=(0, 1), is_bare=True)
    return Slice(*limits, *checked_plane(origin, basis), axis_names)


def _read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values.view()  # which cannot be made writeable again


def _key(plane: Slice) -> tuple[Any, ...]:
    arrays = (plane.origin, plane.basis, np.ones(plane.origin.size) if plane.units is None else plane.units)
    numbers = [(array.shape, np.nan_to_num(array + 0.0, nan=np.inf).tobytes()) for array in arrays]
    return plane.box, plane.names, numbers, plane.columns and plane.columns.key(), plane.model_names, plane.is_sparse


def as_resolution(resolution: Any, most: int) -> tuple[int, int]:
    """(columns, rows), from that or from one number for both."""
    if type(resolution) is int and 1 <= resolution <= most:
        return resolution, resolution
    sizes = np.asarray(resolution)
    if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (2,)) or sizes.min() < 1:
        raise ValueError(
            f"resolution must be a whole number of at least 1, or (columns, rows), but got {resolution!r}."
        )
    if sizes.max() > most:
        raise ValueError(f"resolution is limited to {most:,} a side, but got {resolution!r}. Use a smaller window.")
    columns, rows = np.broadcast_to(sizes, 2).tolist()
    return columns, rows
