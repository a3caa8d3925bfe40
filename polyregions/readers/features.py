"""A model's features, matched to the user's by count and by name. The only place that builds a model's inputs."""

import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ..basics.arrays import Array, Bools, Floats, Ints, as_array, is_sparse
from ..basics.classes import abridged
from ..basics.meter import Meter
from ..space.frames import Columns, is_frame, select, with_float_type
from ..space.slice import Slice
from ..space.tables import Examples, numbers_of

Result = TypeVar("Result")
Codes = Mapping[int, Array | None]  # by column of the model: the values that a category may take, if they are known

HELD = -1
ABOUT_NAMES = re.compile("feature.names")


class Holder(NamedTuple):
    """How inputs are handed to a model."""

    kind: Literal["frame", "array", "tensor"]
    dtype: Any = np.dtype(np.float64)
    device: Any = None

    def __str__(self) -> str:
        return f"a {str(self.dtype).removeprefix('torch.')} {self.kind}"


def holders_of(kind: Literal["frame", "array"]) -> list[Holder]:
    return [Holder(kind), Holder(kind, np.dtype(np.float32))]


def tensor_holders(modules: Sequence[Any] = ()) -> list[Holder]:
    """Tensors like the modules' own, or else of each usual type. No one expects a tensor before torch is loaded."""
    if (torch := sys.modules.get("torch")) is None:
        return []
    tensors = (tensor for module in modules for owned in (module.parameters(), module.buffers()) for tensor in owned)
    if (first := next((tensor for tensor in tensors if tensor.is_floating_point()), None)) is not None:
        return [Holder("tensor", first.dtype, first.device)]
    devices = [torch.device("cpu"), *filter(None, [torch.accelerator.current_accelerator(check_available=True)])]
    dtypes = dict.fromkeys([torch.get_default_dtype(), torch.float64, torch.float32])
    return [Holder("tensor", dtype, device) for device in devices for dtype in dtypes]


class Features:
    """Rows are the user's: an (n, ...) array of the numeric features in the user's order, a sparse matrix, or a frame.

    With no steps before a linear rule, this also serves as the `Steps` of its form.
    """

    def __init__(self, examples: Examples, count: int | None = None, names: Sequence[Any] | None = None) -> None:
        """The model takes so many features, with those names in that order, as far as it says."""
        self.examples, self.columns, self.size = examples, examples.columns, math.prod(examples.shape)
        self.meter = examples.meter or Meter()
        self.shape = examples.shape  # of one input, as the model gets it
        self.places: Ints | None = None  # for each column of the model: the user's numeric one, or HELD; None if alike
        self.frame_order: Sequence[Any] | None = None
        self.names: tuple[Any, ...] | None = None  # the model's own, where the user's data has none
        self.codes: dict[int, Array | None] = {}  # as `Codes`, but by the user's numeric column
        self.holders = [Holder("array")]  # the ways to hand inputs over, until the model has taken one
        self.takes_sparse = self.makes_sparse = False  # whether sparse rows stay so, and whether all become so
        self.integers: list[int] = []  # columns of the model that an array must hold as integers

        given = self.columns.names if self.columns else ()
        is_unnamed = all(isinstance(name, int) for name in given) and set(map(str, given)) != set(names or ())
        if names is not None and not is_unnamed:
            self._match_names(names)
        else:
            self._match_count(len(names) if names is not None else count, names)
        if self.columns and (self.columns.held or self.frame_order):
            numeric = {name: place for place, name in enumerate(self.columns.numeric)}
            places = [numeric.get(name, HELD) for name in self.frame_order or self.columns.names]
            self.places = None if places == list(range(self.size)) else np.array(places)

    def _match_names(self, names: Sequence[Any]) -> None:
        assert self.columns is not None
        given = self.columns.names
        # Libraries keep names as text, and LightGBM with underscores for their spaces.
        spellings = {str(name).replace(" ", "_"): name for name in given} | {str(name): name for name in given}
        self.frame_order = [spellings.get(str(name), name) for name in names]
        if set(self.frame_order) != set(given):
            lacking = [name for name in self.frame_order if name not in given]
            extra = [name for name in given if name not in self.frame_order]
            raise ValueError(
                f"The columns do not match the model's feature names: [{abridged(lacking)}] are missing and "
                f"[{abridged(extra)}] are unknown to it. Pass the columns that it was fitted on."
            )

    def _match_count(self, count: int | None, names: Sequence[Any] | None) -> None:
        columns, is_bare = self.columns, self.examples.is_bare
        size = len(columns.names) if columns else self.size
        if is_bare and count and count > 2:
            raise ValueError(
                f"The model has {count} features, but the window spans only two. Choose a slice: "
                "Window.separating(model, X), Window.around(X, features=(0, 1)), Window.pca(X) "
                "or Window.through(a, b, c)."
            )
        if is_bare and count == 1:
            self.places, self.shape = np.array([0]), (1,)
        elif count not in (None, size):
            text = f", of which {abridged(columns.held)} are not numeric" if columns and columns.held else ""
            advice = " A single sample must be a table of one row, such as X[:1]." if size == 1 else ""
            raise ValueError(f"The model has {count} features, but the inputs have {size}{text}.{advice}")
        if names is not None:
            is_reversed = is_bare and self.examples.axis_names == tuple(names[::-1])
            self.names, self.frame_order = tuple(names[::-1] if is_reversed else names), names
            if columns:
                self.columns = columns.renamed(names)
            else:  # the second axis of a model with one feature is a column that is left out
                self.columns = Columns.named([*self.names, ""][: self.size])

    def require_numeric(self) -> "Features":
        if self.columns and self.columns.held:
            raise ValueError(f"This model takes numbers, but the columns {abridged(self.columns.held)} hold none.")
        return self

    def take_as_categories(self, codes: Codes, need_integers: bool = False) -> None:
        """A value between two codes is no input at all, though an encoder may ignore it without a word."""
        places = {column: column if self.places is None else int(self.places[column]) for column in codes}
        self.codes = {place: codes[column] for column, place in places.items() if place != HELD}
        if not self.codes or self.examples.spanning_rows is None:
            return
        spanning = self.examples.spanning_rows()
        origin, moving = spanning[-1], abs(spanning[:-1]).sum(axis=0) > 0
        for place, known in self.codes.items():
            name, value = self.columns.numeric[place] if self.columns else place, float(origin[place])
            is_code = math.isnan(value) or (value.is_integer() if known is None else value in known)
            if moving[place] or not is_code:
                choice = "a whole number" if known is None else f"one of {abridged(known.tolist())}"
                fault = f"moves {name!r}" if moving[place] else f"holds {name!r} at {value}"
                raise ValueError(
                    f"The window {fault}, but the model takes it for a category: {choice}. "
                    f"Hold it with Window.around(X, features=..., at={{{name!r}: ...}})."
                )
        if need_integers:
            self.integers = [column for column, place in places.items() if place != HELD]
            if self.columns:
                names = [self.columns.numeric[place] for place in self.codes]
                self.columns = self.columns.with_integers(names).fixing(origin, moving)

    def call(self, function: Callable[[Any], Result], rows: Any) -> Result:
        """Few models say what they take, so the first call tries each holder in turn. Later calls keep to that one."""
        if len(self.holders) == 1:
            return function(self.inputs(rows, self.holders[0]))
        errors = []
        for holder in self.holders:
            try:
                result = function(self.inputs(rows, holder))
            except Exception as error:
                if ABOUT_NAMES.search(str(error)):  # without the names, it would take the wrong columns in silence
                    raise
                errors.append(error)
            else:
                self.holders = [holder]
                return result
        errors[0].add_note(f"The model raised this on {self.holders[0]}, and failed on these too:")
        for holder, other in zip(self.holders[1:], errors[1:]):
            errors[0].add_note(f"  {holder}: {type(other).__name__}: {str(other)[:120]}")
        raise errors[0]

    def inputs(self, rows: Any, holder: Holder) -> Any:
        """An array may be handed over as it is, and a model may overwrite it. So the user's own come as copies."""
        self.meter.spend(rows.shape[0])
        if holder.kind == "frame" or (self.columns and self.columns.held):
            frame = self._frame(rows)
            if holder.kind != "frame":
                return as_array(frame)
            return frame if holder.dtype == np.float64 else with_float_type(frame, holder.dtype)
        numbers = self.transform(rows)
        if self.makes_sparse and holder.kind == "array":
            return sys.modules["scipy.sparse"].csr_matrix(numbers, dtype=holder.dtype)
        if is_sparse(numbers) and holder.kind == "array" and self.takes_sparse:
            return numbers.astype(holder.dtype)
        numbers = as_array(numbers).reshape(-1, *self.shape)
        if holder.kind == "tensor":
            tensor = sys.modules["torch"].tensor(np.ascontiguousarray(numbers), dtype=holder.dtype, device="cpu")
            return tensor.to(holder.device)  # only now, because the device may lack the numbers' own type
        if not self.integers:
            return numbers.astype(holder.dtype, order="C", copy=len(self.holders) > 1)
        mixed = numbers.astype(object)
        mixed[:, self.integers] = numbers[:, self.integers].astype(int)
        return mixed

    def _frame(self, rows: Any) -> Any:
        assert self.columns is not None
        if is_frame(rows) and self.names is None:
            return select(rows, self.frame_order or self.columns.names, "the model")
        return self.columns.frame(as_array(self._numbers(rows)).astype(np.float64, copy=False), self.frame_order)

    def _numbers(self, rows: Any) -> Any:
        if is_frame(rows):
            columns = self.examples.columns
            rows = numbers_of(select(rows, columns.numeric, "the window") if columns else rows)
        return rows.reshape(rows.shape[0], -1)

    @property
    def is_identity(self) -> bool:
        return self.places is None

    def transform(self, rows: Any) -> Any:
        """The numeric columns, in the model's order."""
        numbers = self._numbers(rows)
        return numbers if self.places is None else numbers[:, self.places[self.places != HELD]]

    def push(self, plane: Slice) -> Floats | None:
        return self.transform(plane.spanning_rows())

    def pull(self, weight: Floats, moving: Bools | None = None) -> Floats:
        """From weights on all the model's columns to weights on the user's numeric ones."""
        if self.places is None:
            return weight
        pulled = np.zeros((len(weight), self.size))
        pulled[:, self.places[self.places != HELD]] = weight[:, self.places != HELD]
        return pulled

    def moving_columns(self, moving: Bools | None) -> Bools:
        """Which of the model's columns move, if these of the user's numeric ones do. None moves all."""
        moving = np.ones(self.size, bool) if moving is None else moving
        return moving if self.places is None else moving[self.places] & (self.places != HELD)
