"""Data frames of any library, through narwhals, which is imported when the first one comes."""

import importlib.util
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..basics.arrays import Array, Bools, Floats, Ints, as_array
from ..basics.classes import abridged, is_missing


@cache
def _narwhals() -> Any:
    return importlib.import_module("narwhals.stable.v2")


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns") and _narwhals().dependencies.is_into_dataframe(X)


def is_series(X: Any) -> bool:
    return hasattr(type(X), "to_frame") and _narwhals().dependencies.is_into_series(X)


def as_frame(X: Any) -> Any:
    """A frame or a series as a narwhals frame."""
    X = X.to_frame() if is_series(X) else X
    try:
        # pandas can hold numbers as objects
        return _narwhals().from_native(X.infer_objects() if _holds_objects(X) else X, eager_only=True)
    except _narwhals().exceptions.DuplicateError:
        raise ValueError(f"X has more than one column called {Counter(X.columns).most_common(1)[0][0]!r}.") from None


def _holds_objects(X: Any) -> bool:
    return hasattr(X, "infer_objects") and np.dtype(object) in set(X.dtypes)


def column_names(X: Any) -> list[Any]:
    return _narwhals().from_native(X).columns


def select(X: Any, names: Sequence[Any], owner: str) -> Any:
    """The named columns of a frame, in that order."""
    frame = _narwhals().from_native(X)
    places = {name: place for place, name in enumerate(frame.columns)}
    if missing := [name for name in names if name not in places]:
        raise ValueError(f"X lacks the columns {abridged(missing)} of {owner}. It has {abridged(frame.columns)}.")
    return X if list(names) == frame.columns else frame[:, [places[name] for name in names]].to_native()


def columns_at(X: Any, places: Any) -> Any:
    """Of a frame, an array or a sparse matrix."""
    return _narwhals().from_native(X)[:, list(map(int, places))].to_native() if is_frame(X) else X[:, places]


def first_row(X: Any) -> list[Any]:
    return list(_narwhals().from_native(X).row(0)) if is_frame(X) else as_array(X[:1])[0].tolist()


def categories_in(X: Any) -> dict[int, list[Any]]:
    """By position, for each column of a frame that has a categorical type."""
    columns = _narwhals().from_native(X).iter_columns() if is_frame(X) else ()
    kinds = _narwhals().Categorical, _narwhals().Enum
    return {place: each.cat.get_categories().to_list() for place, each in enumerate(columns) if each.dtype in kinds}


def copied_rows(X: Any, rows: slice | Ints) -> Any:
    """Of a frame, an array or a sparse matrix."""
    return _narwhals().from_native(X)[rows].clone().to_native() if is_frame(X) else X[rows].copy()


def frame_numbers(X: Any) -> Floats:
    """Missing values become NaN."""
    nw, frame = _narwhals(), as_frame(X)
    if others := [name for name, dtype in frame.schema.items() if not (dtype.is_float() or dtype.is_integer())]:
        try:
            frame = frame.with_columns(nw.col(others).cast(nw.Float64))
        except (TypeError, ValueError):
            text = [name for name in others if not _is_numeric(frame.get_column(name))]
            raise ValueError(f"X must hold numbers here, but the columns {abridged(text)} hold none.") from None
    return frame.to_numpy().astype(np.float64, copy=False)


def with_numbers(X: Any, names: Sequence[Any], numbers: Array) -> Any:
    """A copy of a frame with new values in the named columns."""
    frame = _narwhals().from_native(X)
    columns = _new_frame(names, numbers, frame.implementation)
    return frame.with_columns(columns.iter_columns()).to_native()


def with_float_type(X: Any, dtype: np.dtype[Any]) -> Any:
    """A frame with its floating-point columns in one precision."""
    nw, frame = _narwhals(), _narwhals().from_native(X)
    wanted = nw.Float32 if dtype.itemsize <= 4 else nw.Float64
    names = [name for name, old in frame.schema.items() if old.is_float() and old != wanted]
    return frame.with_columns(nw.col(names).cast(wanted)).to_native() if names else X


@dataclass(frozen=True, eq=False)
class Columns:
    """A frame's layout. Numeric columns are the input space; the others, such as text, are held at one value.

    Series here are narwhals series of one row, which keep their library's own type.
    """

    backend: Any
    names: tuple[Any, ...]
    held: dict[Any, Any] = field(default_factory=dict)  # a series for each column that is not numeric
    typed: dict[Any, Any] = field(default_factory=dict)  # a series for each numeric column that is not float64
    kinds: dict[Any, type] = field(default_factory=dict)  # of the values of those: bool, int or float
    fixed: dict[Any, Any] = field(default_factory=dict)  # the values of the numeric columns that keep their own type

    @classmethod
    def of(cls, X: Any) -> "Columns":
        nw, frame = _narwhals(), as_frame(X)
        first = nw.from_native(X.to_frame() if is_series(X) else X).head(1)  # with any numbers still held as objects
        held, typed = {}, {}
        kinds: dict[Any, type] = {}
        for name, dtype in frame.schema.items():
            if dtype.is_integer() or dtype in (nw.Boolean, nw.Float32):
                typed[name] = first.get_column(name)
                kinds[name] = int if dtype.is_integer() else bool if dtype == nw.Boolean else float
            elif not (dtype.is_float() or _is_numeric(frame.get_column(name))):
                held[name] = _commonest(frame.get_column(name))
        return cls(frame.implementation, tuple(frame.columns), held, typed, kinds)

    @classmethod
    def named(cls, names: Iterable[Any]) -> "Columns":
        """Numeric columns, in the library that the user seems to work with."""
        libraries = ("pandas", "polars")
        library = next(filter(sys.modules.get, libraries), None) or next(filter(importlib.util.find_spec, libraries))
        return cls(_narwhals().Implementation.from_backend(library), tuple(names))

    @cached_property
    def numeric(self) -> list[Any]:
        return [name for name in self.names if name not in self.held]

    @property
    def held_values(self) -> dict[Any, Any]:
        values = {name: series.to_list()[0] for name, series in self.held.items()}
        return {name: None if is_missing(value) else value for name, value in values.items()}

    def holding(self, name: Any, value: Any) -> "Columns":
        series = _with_value(self.held[name], None if is_missing(value) else value)
        if series is None:
            column = self.held[name]
            if column.dtype in (_narwhals().Categorical, _narwhals().Enum):
                known = abridged(column.cat.get_categories().to_list())
                raise ValueError(f"{value!r} is not a category of {name!r}, which has {known}.")
            raise ValueError(f"The column {name!r} has the type {column.dtype}, which cannot hold {value!r}.")
        return replace(self, held=self.held | {name: series})

    def given(self, name: Any, value: Any, number: float) -> tuple["Columns", float]:
        """Hold a numeric column at a value as its own type has it, and give that as a float too."""
        if self.kinds.get(name) is float:
            return self, float(np.float32(number))
        is_exact = self.kinds.get(name) is int and isinstance(value, int)
        return replace(self, fixed=self.fixed | {name: value}) if is_exact else self, number

    def fixing(self, values: Floats, moving: Bools) -> "Columns":
        """Numeric columns that do not move keep their own type, where it can hold their value."""
        fixed: dict[Any, Any] = {}
        for name, value, moves in zip(self.numeric, values.tolist(), moving.tolist()):
            kind = self.kinds.get(name)
            if not moves and math.isnan(value):
                fixed[name] = None
            elif not moves and kind and (float(np.float32(value)) if kind is float else kind(value)) == value:
                fixed[name] = self.fixed.get(name, kind(value))
        return replace(self, fixed=fixed)

    def renamed(self, names: Sequence[Any]) -> "Columns":
        new = dict(zip(self.names, names))
        tables = self.held, self.typed, self.kinds, self.fixed
        return Columns(self.backend, tuple(names), *({new[name]: x for name, x in each.items()} for each in tables))

    def with_integers(self, names: Iterable[Any]) -> "Columns":
        nw, names = _narwhals(), [name for name in names if self.kinds.get(name, float) is float]
        integers = {name: nw.new_series(name, [0], nw.Int64, backend=self.backend) for name in names}
        return replace(self, typed=self.typed | integers, kinds=self.kinds | dict.fromkeys(names, int))

    @cached_property
    def _constants(self) -> Any:
        """A frame of one row, with the columns that are not plain float64; or None."""
        nw, constants = _narwhals(), dict(self.held)
        for name, value in self.fixed.items():
            column = self.typed[name] if name in self.typed else nw.new_series(name, [0.0], backend=self.backend)
            if (series := _with_value(column, value)) is not None:
                constants[name] = series
        constants = {name: nw.maybe_reset_index(series).to_native() for name, series in constants.items()}
        return nw.from_dict(constants, backend=self.backend) if constants else None

    def frame(self, numbers: Array, order: Sequence[Any] | None = None) -> Any:
        """From (n, numeric columns) values. `order` lists the columns, if not as they came."""
        nw, constants, numeric = _narwhals(), self._constants, self.numeric
        if constants is None:
            frame = _new_frame(numeric, numbers, self.backend)
        else:
            typed = set(constants.columns)
            floats = [place for place, name in enumerate(numeric) if name not in typed]
            parts = (
                [_new_frame([numeric[place] for place in floats], numbers[:, floats], self.backend)] if floats else []
            )
            frame = nw.concat([*parts, nw.maybe_reset_index(constants[np.zeros(len(numbers), int)])], how="horizontal")
        order = list(self.names if order is None else order)
        return frame.to_native() if constants is None and order == numeric else select(frame.to_native(), order, "X")

    def key(self) -> tuple[Any, ...]:
        """Equal for layouts that give equal frames."""
        types = None if self._constants is None else dict(self._constants.schema)
        return self.backend, self.names, self.held_values, self.fixed, types


def _new_frame(names: Sequence[Any], numbers: Array, backend: Any) -> Any:
    if all(isinstance(name, str) for name in names):  # quicker, but it takes only text for names
        return _narwhals().from_numpy(numbers, schema=list(names), backend=backend)
    return _narwhals().from_dict(dict(zip(names, numbers.T)), backend=backend)


def _with_value(series: Any, value: Any) -> Any:
    """None if the series' type cannot hold the value."""
    with suppress(Exception):  # each library refuses with errors of its own
        is_pandas = series.implementation.is_pandas_like()
        changed = series.scatter([0], [value]) if is_pandas else _built_like(series, value)
        if changed.dtype == series.dtype and changed.null_count() == (value is None):
            return changed
    return None


def _built_like(series: Any, value: Any) -> Any:
    """For polars and pyarrow, whose older versions cannot scatter into many types."""
    nw, native, library = _narwhals(), series.to_native(), series.implementation.to_native_namespace()
    known = series.cat.get_categories().to_list() if series.dtype == nw.Categorical else []  # which keep their codes
    if series.implementation.is_pyarrow():
        built = library.chunked_array([[*known, value]]).cast(native.type)
    else:
        built = library.Series([*known, value]).cast(native.dtype)
    return nw.from_native(built, series_only=True).tail(1).alias(series.name)


def _is_numeric(series: Any) -> bool:
    dtype = series.dtype
    is_foreign = dtype == _narwhals().Unknown  # such as pandas' sparse columns
    return series.to_numpy().dtype.kind in "biuf" if is_foreign else dtype.is_numeric() or dtype == _narwhals().Boolean


def _commonest(series: Any) -> Any:
    """The least of the commonest values, so that the order of the rows does not matter."""
    modes = series.drop_nulls().mode()
    with suppress(TypeError, NotImplementedError):  # values of mixed types, or an older pyarrow's categories
        modes = modes.sort()
    return (modes if len(modes) else series).head(1)
