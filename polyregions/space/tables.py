"""Data sets as users hold them: arrays of any shape, tensors, sparse matrices and frames."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Floats, as_floats, as_numbers, is_sparse
from ..basics.classes import abridged
from ..basics.meter import Meter
from .frames import Columns, as_frame, frame_numbers, is_frame, is_series, select


class Examples(NamedTuple):
    """What the inputs look like that a model is about to be given."""

    shape: tuple[int, ...]  # of the numeric part of one
    columns: Columns | None
    draw: Callable[[int], Floats]  # so many of them
    spanning_rows: Callable[[], Floats] | None = None  # if they lie in a flat: its directions, and last its origin
    axis_names: tuple[str, ...] | None = None
    is_bare: bool = False  # two coordinates that stand for whatever features the model has
    is_sparse: bool = False
    meter: Meter | None = None  # shared by all that read or ask the model for one result


def numbers_of(X: Any) -> Any:
    """An (n, ...) array, or a CSR matrix. One-dimensional data is one feature."""
    if is_sparse(X):
        return sys.modules["scipy.sparse"].csr_array(X, dtype=np.float64)
    if hasattr(X, "collect"):
        raise TypeError("X is a lazy frame, which holds no rows yet. Pass X.collect().")
    numbers = frame_numbers(X) if is_frame(X) or is_series(X) else as_numbers(X, "X")
    if numbers.ndim == 0:
        raise ValueError(f"X must hold one input a row, but is the single number {numbers}.")
    return numbers[:, None] if numbers.ndim == 1 else numbers


def read_table(X: Any) -> tuple[Any, Columns | None]:
    """The numbers of a data set, and its layout if it is a frame."""
    columns = None
    if (is_frame(X) or is_series(X)) and len(X):
        columns, X = Columns.of(X), as_frame(X).to_native()
        X = select(X, columns.numeric, "X") if columns.numeric else np.zeros((len(X), 0))
    numbers = numbers_of(X)
    if 0 in numbers.shape:
        raise ValueError(f"X must have at least one row and one numeric feature, but has shape {numbers.shape}.")
    return numbers, columns


def position_of(feature: Any, shape: tuple[int, ...], columns: Columns | None) -> int:
    """The flat index, among the numeric features, of a name, an index, or a pixel's tuple of indices."""
    count = len(columns.names) if columns else math.prod(shape)
    is_index = isinstance(feature, int | np.integer) and -count <= feature < count
    if columns and (feature in columns.names or is_index):
        name = feature if feature in columns.names else columns.names[feature]
        if name in columns.held:
            raise ValueError(f"The column {name!r} is not numeric, so it cannot be an axis. Hold it by name with at=.")
        return columns.numeric.index(name)
    if is_index:
        return int(feature) % count
    if isinstance(feature, tuple) and len(feature) == len(shape) and all(0 <= i < n for i, n in zip(feature, shape)):
        return int(np.ravel_multi_index(feature, shape))
    known = f"the columns {abridged(columns.names, 20)}" if columns else f"no names, and the indices 0 to {count - 1}"
    raise ValueError(f"Unknown feature {feature!r}: X has {known}.")


def by_feature(values: Any) -> dict[Any, Any] | None:
    """A dict, a labelled series or a frame of one row as a dict. None for anything else."""
    if is_frame(values):
        if len(values) != 1:
            raise ValueError(f"Expected a frame of one row, with a value for each feature, but got {len(values)} rows.")
        return as_frame(values).rows(named=True)[0]
    return dict(values.items()) if hasattr(values, "items") else None


def as_scale(scale: Any, count: int, names: Sequence[Any] | None) -> Floats:
    """One positive unit for each feature, from a number, a list, or a dict, series or one-row frame by feature."""
    if (units := by_feature(scale)) is not None:
        keys = max(names or (), range(count), key=lambda keys: len(units.keys() & keys))
        if not (lacking := [key for key in keys or range(count) if key not in units]):
            scale = [units[key] for key in keys]
        elif names or isinstance(scale, Mapping) or len(lacking) < count:
            raise ValueError(f"scale must give a unit for every feature, but lacks {abridged(lacking)}.")
    values = as_floats(1 if scale is None else scale, "scale")
    if values.ndim and values.size != count:
        raise ValueError(f"scale must give one unit for each of the {count} features, but has shape {values.shape}.")
    if not ((values > 0) & (values < math.inf)).all():
        raise ValueError(f"scale must be positive and finite, but got {abridged(values.ravel().tolist(), 20)}.")
    return np.broadcast_to(values.ravel(), count)
