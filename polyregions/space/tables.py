"""Data sets as users hold them: arrays of any shape, sparse matrices, and pandas or polars frames."""

import importlib
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, as_numbers, is_instance, is_sparse
from ..basics.classes import abridged


class Columns(NamedTuple):
    """A frame's layout. Numeric columns are the input space; the others, such as text, are held at one value."""

    library: str
    names: tuple[Any, ...]
    held: dict[Any, Any]  # a series of one row for each, which keeps its dtype
    flags: frozenset[Any] = frozenset()  # the boolean ones among the numeric

    @property
    def numeric(self) -> list[Any]:
        return [name for name in self.names if name not in self.held]

    @property
    def held_values(self) -> dict[Any, Any]:
        return {name: series.to_list()[0] for name, series in self.held.items()}

    @staticmethod
    def loaded_library() -> str:
        return "polars" if "polars" in sys.modules and "pandas" not in sys.modules else "pandas"

    def frame(self, numbers: Array) -> Any:
        library, rows = importlib.import_module(self.library), np.zeros(len(numbers), int)
        if self.library == "pandas" and not self.held:
            return library.DataFrame(numbers, columns=list(self.names))
        data = dict(zip(self.numeric, numbers.T))
        for name, series in self.held.items():
            data[name] = series.array.take(rows) if self.library == "pandas" else series.gather(rows)
        return library.DataFrame({name: data[name] for name in self.names})

    def holding(self, name: Any, value: Any) -> "Columns":
        series = self.held[name]
        if self.library == "pandas" and hasattr(series, "cat") and value not in series.cat.categories:
            raise ValueError(f"{value!r} is not a category of {name!r}, which has {abridged(series.cat.categories)}.")
        return self._replace(held=self.held | {name: type(series)([value], dtype=series.dtype)})


def frame_library(X: Any) -> str | None:
    return next((library for library in ("pandas", "polars") if is_instance(X, library, "DataFrame")), None)


def select(frame: Any, names: Sequence[Any], owner: str) -> Any:
    """The named columns, in that order."""
    missing = [name for name in names if name not in frame.columns]
    if missing:
        raise ValueError(f"X lacks the columns {abridged(missing)} of {owner}. It has {abridged(frame.columns)}.")
    return frame[list(names)]


def rows_of(X: Any, rows: slice) -> Any:
    return X.iloc[rows] if frame_library(X) == "pandas" else X[rows]


def with_numbers(X: Any, names: Sequence[Any], numbers: Array) -> Any:
    """A copy of a frame, or of a series as a frame, with new values in the named columns."""
    if frame_library(X) == "polars":
        return X.with_columns(sys.modules["polars"].Series(name, column) for name, column in zip(names, numbers.T))
    if frame_library(X) is None:
        return numbers
    frame = X.copy()
    frame[list(names)] = numbers
    return frame


def with_numbers_as(X: Any, dtype: np.dtype[Any]) -> Any:
    """An array, or a frame's numeric columns, in another precision."""
    if frame_library(X) == "pandas":
        return X.astype({name: dtype for name, old in X.dtypes.items() if old.kind in "iuf"})
    if frame_library(X) == "polars":
        polars = sys.modules["polars"]
        return X.cast({polars.selectors.numeric(): polars.Float32 if dtype.itemsize == 4 else polars.Float64})
    return X.astype(dtype)


def numbers_of(X: Any) -> Any:
    """An (n, ...) array, or a CSR matrix. One-dimensional data is one feature."""
    if is_sparse(X):
        return sys.modules["scipy.sparse"].csr_array(X, dtype=np.float64)
    if is_instance(X, "pandas", "DataFrame"):
        X = X.to_numpy(np.float64, na_value=np.nan)
    elif is_instance(X, "polars", "DataFrame"):
        X = X.cast(sys.modules["polars"].Float64).to_numpy()
    numbers = as_numbers(X, "X")
    if numbers.ndim == 0:
        raise ValueError(f"X must hold one input a row, but is the single number {numbers}.")
    return numbers[:, None] if numbers.ndim == 1 else numbers


def read_table(X: Any) -> tuple[Any, Columns | None]:
    """The numbers of a data set, and its layout if it is a frame."""
    if is_instance(X, "pandas", "Series") or is_instance(X, "polars", "Series"):
        X = X.to_frame()
    library, columns = frame_library(X), None
    if library and len(X):
        if len(set(X.columns)) < len(X.columns):
            raise ValueError(f"X has more than one column called {Counter(X.columns).most_common(1)[0][0]!r}.")
        X = X.infer_objects() if library == "pandas" else X
        held = {name: _commonest(X[name]) for name, dtype in zip(X.columns, X.dtypes) if not _is_numeric(dtype)}
        flags = frozenset(name for name, dtype in zip(X.columns, X.dtypes) if _is_flag(dtype))
        columns = Columns(library, tuple(X.columns), held, flags)
        X = X[columns.numeric] if held else X
    numbers = numbers_of(X)
    if 0 in numbers.shape:
        raise ValueError(f"X must have at least one row and one numeric feature, but has shape {numbers.shape}.")
    return numbers, columns


def _is_flag(dtype: Any) -> bool:
    return str(dtype).lower().startswith("bool")


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biuf" if hasattr(dtype, "kind") else dtype.is_numeric() or _is_flag(dtype)


def _commonest(series: Any) -> Any:
    """The least of the commonest values, so that the order of the rows does not matter."""
    modes = series.mode() if hasattr(series, "dropna") else series.drop_nulls().mode().sort()
    return (modes if len(modes) else series).head(1)
