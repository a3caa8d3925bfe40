"""Planes chosen from data: two features, a principal or a separating plane, and the plane through three inputs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Bools, Floats, as_array, as_floats, is_sparse, require_finite
from ..basics.classes import is_missing
from .components import Centred
from .frames import Columns, is_frame, is_series, select
from .slice import LEAST_STEPS, Limits, Slice, checked_limits
from .tables import by_feature, numbers_of, position_of, read_table

CHUNK_VALUES = 2**22
MOST_CODES = 20


class Room(NamedTuple):
    """How far a window reaches around its data."""

    margin: float
    quantiles: Any = None

    def range_of(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Without the margin. The ends are values that occur, so that an outlier has no pull on them."""
        if not 0 <= self.margin < math.inf:
            raise ValueError(f"margin must be a share of the range, such as 0.05, but got {self.margin!r}.")
        if self.quantiles is None:
            return np.nanmin(coordinates, axis=0), np.nanmax(coordinates, axis=0)
        shares = as_floats(self.quantiles, "quantiles")
        if shares.shape != (2,) or not 0 <= shares[0] < shares[1] <= 1:
            raise ValueError(
                f"quantiles must be a rising pair within 0 and 1, such as (0.01, 0.99), but got {self.quantiles!r}."
            )
        low = np.nanquantile(coordinates, shares[0], axis=0, method="higher")
        high = np.nanquantile(coordinates, shares[1], axis=0, method="lower")
        return np.minimum(low, high), np.maximum(low, high)

    def widened(self, low: Floats, high: Floats, noise: Any = 0) -> tuple[Floats, Floats]:
        """By the margin. A range that is no more than noise gets a small one of its own."""
        spare = np.where(high - low > noise, self.margin * (high - low), np.maximum(0.5, 0.05 * abs(high)))
        return low - spare, high + spare


def _enclosing(
    coordinates: Floats, room: Room, origin: Floats, basis: Floats, columns: Columns | None, **details: Any
) -> Slice:
    """The slice of a plane that holds the data's coordinates, with room around them."""
    low, high = room.range_of(coordinates)
    # On an oblique plane, both axes have one unit, and a range may be only the other's rounding.
    size = np.maximum(-low, high)
    noise = 2 * LEAST_STEPS * np.spacing(size) if "axes" in details else 1e-12 * size.max()
    xlim, ylim, *_ = [*zip(*room.widened(low, high, noise)), (0, 1)]
    origin = origin.copy()
    columns = columns and columns.fixing(origin, (basis[0] != 0) | (basis[1] != 0))
    return Slice(checked_limits(xlim, "xlim"), checked_limits(ylim, "ylim"), origin, basis, columns=columns, **details)


def two_features(
    X: Any, features: Sequence[Any] | None, at: Any, room: Room, codes: Mapping[int, float] | None = None
) -> Slice:
    """Missing values are skipped. `codes` hold the features at their positions, unless `at` does."""
    numbers, columns = read_table(X)
    shape, table = numbers.shape[1:], numbers.reshape(numbers.shape[0], -1)
    size = table.shape[1]
    if features is None or (size == 1 and np.array_equal(features, (0, 1))):
        shown = tuple(range(min(size, 2)))
    elif isinstance(features, str) or not hasattr(features, "__len__") or len(features) not in (1, 2):
        raise ValueError(f"features must be a pair of indices or names, but got {features!r}.")
    else:
        shown = tuple(position_of(feature, shape, columns) for feature in features)
    if len(set(shown)) < len(shown):
        raise ValueError(f"features must be two different ones, but got {features!r}.")

    origin, settled = np.zeros(size), np.zeros(size, bool)
    settled[list(shown)] = True
    if (values := {} if at is None else by_feature(at)) is None:
        if columns or as_array(at).size != size:
            raise TypeError(f"at must be a dict from feature to value, or a row of X, but got a {type(at).__name__}.")
        values = dict(enumerate(as_array(at).ravel()))
    for feature, value in values.items():
        if columns and feature in columns.held:
            columns = columns.holding(feature, value)
            continue
        position = position_of(feature, shape, columns)
        if position in shown:
            if not isinstance(at, Mapping):  # a whole row has the axes too
                continue
            raise ValueError(f"{feature!r} is an axis of the window, so it cannot be held fixed. Take it out of at=.")
        value = as_array(value).item() if hasattr(value, "shape") else value
        origin[position] = np.nan if is_missing(value) else as_floats(value, f"at[{feature!r}]").item()
        if columns:
            columns, origin[position] = columns.given(columns.numeric[position], value, origin[position])
        settled[position] = True
    require_finite(np.where(np.isnan(origin), 0, origin), "at")
    for position, code in (codes or {}).items():
        if not settled[position]:
            origin[position], settled[position] = code, True
    if is_sparse(table):  # a column that is mostly zeros has the median 0
        settled |= 2 * np.bincount(table.indices, minlength=size) < table.shape[0]
    rest, step = np.flatnonzero(~settled), max(1, CHUNK_VALUES // table.shape[0])
    for start in range(0, len(rest), step):
        known = _known_columns(table, rest[start : start + step], columns)
        origin[rest[start : start + step]] = (np.nanmedian if np.isnan(known).any() else np.median)(known, axis=0)
    for position in rest.tolist() if columns else ():
        if columns and columns.kinds.get(columns.numeric[position]) in (bool, int):
            origin[position] = _code_below(table[:, position], origin[position])

    basis = np.zeros((2, size))
    basis[range(len(shown)), shown] = 1
    names = [str(columns.numeric[index]) if columns else f"x{index}" for index in shown] + [""]
    plain = columns is None and size == 2 and shown == (0, 1)
    return _enclosing(
        _known_columns(table, list(shown), columns),
        room,
        origin.reshape(shape),
        basis.reshape(2, *shape),
        columns,
        names=None if plain else (names[0], names[1]),
        axes=shown,
        asked=tuple(_name_of(each, shape, columns) for each in values) if isinstance(at, Mapping) else (),
        is_sparse=is_sparse(table),
    )


def _name_of(feature: Any, shape: tuple[int, ...], columns: Columns | None) -> Any:
    """A column's name, or else the flat index."""
    if columns is None:
        return position_of(feature, shape, None)
    return feature if feature in columns.names else columns.names[feature]


def with_limits(plane: Slice, xlim: Any, ylim: Any) -> Slice:
    """None, for a pair or for either end, keeps the plane's own."""

    def merged(given: Any, own: Limits, name: str) -> Limits:
        if isinstance(given, tuple | list) and len(given) == 2:
            given = [default if end is None else end for end, default in zip(given, own)]
        return own if given is None else checked_limits(given, name)

    return replace(plane, xlim=merged(xlim, plane.xlim, "xlim"), ylim=merged(ylim, plane.ylim, "ylim"))


def _code_below(values: Floats, median: float) -> float:
    """Integers of few values may be flags or codes, which have nothing between them. So take the lower median."""
    if (values == median).any():
        return median
    distinct = np.unique(values[~np.isnan(values)])
    return distinct[distinct <= median][-1] if len(distinct) <= max(2, min(MOST_CODES, len(values) // 4)) else median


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


def principal_plane(X: Any, standardize: bool, room: Room) -> Slice:
    numbers, columns = read_table(X)
    if math.prod(numbers.shape[1:]) == 1:
        return two_features(X, None, None, room)
    data = Centred(numbers.reshape(numbers.shape[0], -1), standardize)
    return principal_plane_of(data, numbers.shape[1:], columns, room)


def principal_plane_of(data: Centred, shape: tuple[int, ...], columns: Columns | None, room: Room) -> Slice:
    directions = data.principal_directions()
    return _through_mean(data, data.times(directions), directions, shape, columns, room, names=("PC1", "PC2"))


def planes_along(
    data: Centred, axes: Floats, shape: tuple[int, ...], columns: Columns | None, room: Room
) -> Iterator[Slice]:
    """Two planes on which inputs keep their coordinates along two white axes.

    The first is the data's least-squares fit to those, so it stays among the data. The second is spanned by the axes.
    """
    coordinates, names = data.times(axes), ("S1", "S2")
    fitted = data.transposed_times(coordinates) / len(coordinates) * data.varies[:, None]
    for directions in (fitted, np.linalg.pinv(axes).T * data.varies[:, None]):
        yield _through_mean(
            data, coordinates, directions, shape, columns, room, names=names, projector=axes.T / data.units
        )


def _through_mean(
    data: Centred,
    coordinates: Floats,
    directions: Floats,
    shape: tuple[int, ...],
    columns: Columns | None,
    room: Room,
    **details: Any,
) -> Slice:
    origin, basis = data.mean.reshape(shape), (directions.T * data.units).reshape(2, *shape)
    details |= {
        "is_centred": True,
        "is_sparse": is_sparse(data.table),
        "units": data.units if data.is_standardised else None,
    }
    return _enclosing(coordinates, room, origin, basis, columns, **details)


def _single_inputs(inputs: Sequence[Any]) -> tuple[list[Any], Columns | None]:
    """Each as a table of one row, in the columns of the first."""
    rows = [_as_row(each) for each in inputs]
    columns = read_table(rows[0])[1] if is_frame(rows[0]) else None
    if columns:
        rows = [select(row, columns.numeric, "the first input") if is_frame(row) else row for row in rows]
    tables = [numbers_of(row) for row in rows]
    if len({table.shape for table in tables}) > 1 or tables[0].shape[0] != 1:
        count = {2: "two", 3: "three"}[len(tables)]
        raise ValueError(f"Expected {count} single inputs of one shape, but got {[table.shape for table in tables]}.")
    return tables, columns


def segment_between(start: Any, end: Any) -> Slice:
    """x goes from 0 at one input to 1 at the other, and y changes nothing."""
    tables, columns = _single_inputs([start, end])
    first, last = (as_floats(table, "an input")[0] for table in tables)
    if first.ndim > 1 and first.shape[0] == 1 and (first.ndim == 2 or first.ndim > 3):  # a batch of one, as X[:1] is
        first, last = first[0], last[0]
    is_missing = np.isnan(first) & np.isnan(last)
    require_finite(np.where(is_missing, 0, [first, last]), "The two inputs, where only one has a value,")
    if columns and is_frame(other := _as_row(end)):
        theirs = Columns.of(other).held_values
        if differing := [name for name, value in columns.held_values.items() if theirs.get(name) != value]:
            raise ValueError(f"No segment leads between the inputs, because they differ in the text of {differing}.")
    basis = np.stack([np.where(is_missing, 0, last - first), np.zeros_like(first)])
    columns = columns and columns.fixing(first.ravel(), basis[0].ravel() != 0)
    return Slice((0.0, 1.0), (0.0, 1.0), first.copy(), basis, columns=columns, is_sparse=is_sparse(tables[0]))


def plane_through(inputs: Sequence[Any], room: Room) -> Slice:
    """The first input is the origin, and the second lies on the x axis."""
    tables, columns = _single_inputs(inputs)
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
    basis = (directions * signs).T * moved  # exactly zero, so that a shared feature keeps its value
    coordinates = np.vstack([[0, 0], triangle.T * signs])
    origin = points[0].reshape(shape)
    return _enclosing(coordinates, room, origin, basis.reshape(2, *shape), columns, anchors=coordinates)


def any_plane(single: Floats, columns: Columns | None, moving: Bools | bool = True) -> Slice:
    """A plane through one input, on which these features move, unless they are missing."""
    basis = np.random.default_rng(0).normal(size=(2, *single.shape)) * np.nan_to_num(1 + abs(single)) * moving
    return Slice((-1.0, 1.0), (-1.0, 1.0), single.copy(), basis, columns=columns)


def _as_row(single: Any) -> Any:
    """One input as a data set of one row."""
    if is_series(single) and hasattr(single, "keys"):  # a row of a pandas frame
        return single.to_frame().T
    if is_sparse(single):
        return single.reshape(1, -1)
    return single if is_frame(single) else np.atleast_1d(as_array(single))[None]
