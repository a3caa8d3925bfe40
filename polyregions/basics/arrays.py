"""Users' numbers, however they hold them, as numpy arrays."""

import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a library that may not be loaded, in which case nothing is an instance of its types."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray") or is_instance(value, "scipy.sparse", "spmatrix")


def is_masked(value: Any) -> bool:
    return is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any()


def as_array(values: Any) -> Array:
    """A list, tensor, frame or sparse matrix as an array, without a copy where it can be had."""
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if isinstance(values, list | tuple):
        return _from_list(values)
    if is_instance(values, "torch", "Tensor"):
        tensor = values.detach().to_dense()
        # numpy has no bfloat16
        return (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy(force=True)
    if is_sparse(values):
        return values.toarray()
    return np.asarray(values)


def _from_list(items: list[Any] | tuple[Any, ...]) -> Array:
    if items and is_instance(items[0], "torch", "Tensor"):
        return np.array([as_array(item) for item in items])
    array = np.asarray(items)
    # numpy makes text of numbers among text, and floats of integers that no one type holds
    is_rounded = array.dtype.kind == "f" and len(items) > 0 and all(type(item) is int for item in items)
    return np.array(items, object) if array.dtype.kind == "U" or is_rounded else array


def as_numbers(values: Any, name: str) -> Array:
    """Real numbers in the precision that they came in, so that a large array is not copied. Masked ones are NaN."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    try:
        array = as_array(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, but has dtype {array.dtype}. Convert it to floats.")
    return np.where(values.mask, np.nan, array) if is_masked(values) else array


def as_floats(values: Any, name: str) -> Floats:
    return as_numbers(values, name).astype(np.float64, copy=False)


def require_finite(values: Array, name: str) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        position = np.argwhere(~finite)[0].tolist()
        raise ValueError(
            f"{name} must be finite, but holds {values[tuple(position)]} at {position}. Remove or replace that value."
        )


def as_points(values: Any, name: str = "points") -> Floats:
    """Finite (x, y) pairs with shape (n, 2); a single pair counts as n = 1."""
    points = as_floats(values, name)
    if points.shape in ((2,), (0,)):
        points = points.reshape(-1, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"{name} must have shape (n, 2), but has shape {points.shape}. Give one (x, y) pair a row.")
    require_finite(points, name)
    return points


@functools.lru_cache(16)
def even_shares(count: int) -> Floats:
    """Read-only points that reach the unit square's corners, cover the rest evenly, and line up with nothing."""
    shares = (0.31 + np.arange(count)[:, None] * np.array([0.7548776662466927, 0.5698402909980532])) % 1  # plastic
    shares[1:5] = np.array([[0.002, 0.003], [0.997, 0.998], [0.004, 0.996], [0.995, 0.001]])[: max(count - 1, 0)]
    shares.flags.writeable = False
    return shares
