"""Planes chosen from data: two features, the principal plane, and the plane through three inputs."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Floats, as_array, as_floats, is_instance, is_sparse, require_finite
from ..basics.classes import abridged
from .components import principal_components
from .tables import Columns, frame_library, numbers_of, read_table, select

CHUNK_VALUES = 2**22


class Slice(NamedTuple):
    origin: Floats
    basis: Floats
    names: tuple[str, str] | None
    columns: Columns | None
    features: tuple[int, ...] | None = None  # the flat indices of the axes, where these are features
    units: Floats | None = None  # in which the basis is orthonormal, if not the raw ones


def two_features(X: Any, features: Sequence[Any] | None, at: Mapping[Any, Any] | None) -> tuple[Slice, Floats]:
    """The slice, and the data's coordinates on it. Missing values are skipped."""
    numbers, columns = read_table(X)
    shape, table = numbers.shape[1:], numbers.reshape(numbers.shape[0], -1)
    size = table.shape[1]
    if features is None or (size == 1 and np.array_equal(features, (0, 1))):
        shown = tuple(range(min(size, 2)))
    elif isinstance(features, str) or not hasattr(features, "__len__") or len(features) not in (min(size, 2), 2):
        raise ValueError(f"features must be a pair of indices or names, but got {features!r}.")
    else:
        shown = tuple(position_of(feature, shape, columns) for feature in features)
    if len(set(shown)) < len(shown):
        raise ValueError(f"features must be two different ones, but got {features!r}.")

    origin, settled = np.zeros(size), np.zeros(size, bool)
    settled[list(shown)] = True
    if at is not None and not hasattr(at, "items"):
        raise TypeError(f"at must be a dict from feature to value, or a frame's row, but got a {type(at).__name__}.")
    for feature, value in () if at is None else at.items():
        if columns and feature in columns.held:
            columns = columns.holding(feature, value)
            continue
        position = position_of(feature, shape, columns)
        if position in shown:
            if not isinstance(at, Mapping):  # a whole row has the axes too
                continue
            raise ValueError(f"{feature!r} is an axis of the window, so it cannot be held fixed. Take it out of at=.")
        origin[position], settled[position] = as_floats(value, f"at[{feature!r}]").item(), True
    require_finite(origin, "at")
    if is_sparse(table):  # a column that is mostly zeros has the median 0
        settled |= 2 * np.bincount(table.indices, minlength=size) < table.shape[0]
    rest, step = np.flatnonzero(~settled), max(1, CHUNK_VALUES // table.shape[0])
    for start in range(0, len(rest), step):
        values = _known_columns(table, rest[start : start + step], columns)
        origin[rest[start : start + step]] = (np.nanmedian if np.isnan(values).any() else np.median)(values, axis=0)
    if columns and columns.flags:  # one that is true in half the rows is not half true
        origin[
            np.intersect1d(rest, [index for index, name in enumerate(columns.numeric) if name in columns.flags])
        ] //= 1

    basis = np.zeros((2, size))
    basis[range(len(shown)), shown] = 1
    names = [str(columns.numeric[index]) if columns else f"x{index}" for index in shown] + [""]
    plain = columns is None and size == 2 and shown == (0, 1)
    plane = Slice(
        origin.reshape(shape), basis.reshape(2, *shape), None if plain else (names[0], names[1]), columns, shown
    )
    return plane, _known_columns(table, list(shown), columns)


def _known_columns(table: Any, positions: Any, columns: Columns | None) -> Floats:
    values = as_floats(table[:, positions], "X")
    for fault, found in (
        ("an infinite value", np.isinf(values).any(axis=0)),
        ("only NaN", np.isnan(values).all(axis=0)),
    ):
        if found.any():
            position = int(positions[found.argmax()])
            name = columns.numeric[position] if columns else position
            raise ValueError(f"Feature {name!r} of X holds {fault}. Drop or fill those values first.")
    return values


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


def principal_plane(X: Any, standardize: bool) -> tuple[Slice, Floats]:
    numbers, columns = read_table(X)
    shape, table = numbers.shape[1:], numbers.reshape(numbers.shape[0], -1)
    if table.shape[1] == 1:
        return two_features(X, None, None)
    mean, units, directions, coordinates = principal_components(table, standardize)
    basis = (directions * units).reshape(2, *shape)
    return Slice(mean.reshape(shape), basis, ("PC1", "PC2"), columns, units=units if standardize else None), coordinates


def plane_through(*inputs: Any) -> tuple[Slice, Floats]:
    """The first input is the origin, and the second lies on the x axis."""
    rows = [_as_row(each) for each in inputs]
    columns = read_table(rows[0])[1] if frame_library(rows[0]) else None
    if columns:
        rows = [select(row, columns.numeric, "the first input") if frame_library(row) else row for row in rows]
    tables = [numbers_of(row) for row in rows]
    if len({table.shape for table in tables}) > 1 or tables[0].shape[0] != 1:
        raise ValueError(f"Expected three single inputs of one shape, but got {[table.shape for table in tables]}.")
    points = np.concatenate([as_floats(table, "an input") for table in tables]).reshape(3, -1)
    require_finite(points, "The three inputs")

    spokes = (points[1:] - points[0]).T
    directions, triangle = np.linalg.qr(np.pad(spokes, ((0, int(len(spokes) < 2)), (0, 0))))
    signs = np.sign(np.diag(triangle))
    precision = max(np.finfo(table.dtype if table.dtype.kind == "f" else float).eps for table in tables)
    moved = (spokes != 0).any(axis=1)
    if abs(np.diag(triangle)).min() <= 4 * min(precision, 2**-23) * np.linalg.norm(points[:, moved]):
        raise ValueError("The three inputs are collinear, so they span no plane. Replace one of them.")
    shape = tables[0].shape[1:]
    plane = Slice(points[0].reshape(shape), (directions * signs).T.reshape(2, *shape), None, columns)
    return plane, np.vstack([[0, 0], triangle.T * signs])


def _as_row(single: Any) -> Any:
    """One input as a data set of one row."""
    if is_instance(single, "pandas", "Series"):
        return sys.modules["pandas"].DataFrame([single.tolist()], columns=single.index)
    if is_sparse(single):
        return single.reshape(1, -1)
    return single if frame_library(single) else np.atleast_1d(as_array(single))[None]
