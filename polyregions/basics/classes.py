"""The two-way map between class indices and labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from .arrays import Array, Ints, as_array, is_instance

Label = Any
Pair = tuple[Label, Label]
Names = list[Label] | dict[Label, Label] | None  # the option labels=, once read

MOST_CLASSES = 10_000_000


def as_labels(values: Iterable[Label]) -> list[Label]:
    """Plain Python values, whether they came in a list, an array, a series or a tensor."""
    if isinstance(values, str | set | frozenset | Mapping):
        raise TypeError(f"labels must be a list with one label a class, in score order, not {values!r}.")
    if isinstance(values, list | tuple | range) and set(map(type, values)) <= {int, str, bool, float}:
        return list(values)
    items = as_array(values) if hasattr(values, "shape") else values
    if not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
        raise TypeError(f"labels must be a flat list with one label a class, not {values!r}.")
    if isinstance(items, np.ndarray) and items.dtype.kind not in "mMO":
        return items.tolist()
    return [_plain(item) for item in items]


def as_names(labels: Any) -> Names:
    keys = labels.index if is_instance(labels, "pandas", "Series") else ()
    if len(keys) and set(keys) == set(range(len(keys))):  # a series that is keyed by the classes' indices
        return as_labels(labels.sort_index())
    if isinstance(labels, Mapping):
        return dict(zip(as_labels(labels.keys()), as_labels(labels.values())))
    return None if labels is None else as_labels(labels)


def is_missing(value: Any) -> bool:
    same = value == value  # NaN gives False, and pandas' NA gives itself
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _plain(label: Any) -> Label:
    """numpy's times stay as they are, because some would become bare integers."""
    is_scalar = hasattr(label, "item") and not getattr(label, "shape", ())
    return label.item() if is_scalar and not isinstance(label, np.datetime64 | np.timedelta64) else label


class Classes:
    """Labels in score order. The default 0..N-1 stays a range, so that a million classes cost nothing."""

    def __init__(
        self,
        count: int,
        labels: Iterable[Label] | None = None,
        original: "Classes | None" = None,
        are_indices: bool = False,
    ) -> None:
        if count > MOST_CLASSES:
            raise ValueError(
                f"At most {MOST_CLASSES:,} classes are supported, but got {count:,}. Keep only those that matter."
            )
        self.labels: Sequence[Label] = range(count)
        self.original = original  # what the model itself calls the classes, if the user has renamed them
        self.are_indices = are_indices  # whether the labels may only number classes that have names elsewhere
        if labels is None:
            return
        self.labels = tuple(as_labels(labels))
        if len(self.labels) != count:
            raise ValueError(f"The model has {count} classes, but {len(self.labels)} labels came. Give one a class.")
        for label in self.labels:
            if label.__hash__ is None or label != label:
                raise ValueError(f"A label must be a hashable value that equals itself, but got {label!r}.")
        if len(set(self.labels)) != count:
            repeated = Counter(self.labels).most_common(1)[0][0]
            raise ValueError(f"labels must be distinct, but {repeated!r} is repeated. Give each class its own.")

    def __len__(self) -> int:
        return len(self.labels)

    def renamed(self, names: Names) -> "Classes":
        """By a list in score order, or by a dict from the present labels or from their indices."""
        if isinstance(names, dict):
            given = names.keys()
            keys = max(self.labels, range(len(self)), key=lambda keys: len(given & keys))
            if lacking := [key for key in keys if key not in names]:
                raise ValueError(f"labels must name every class, but has no entry for {abridged(lacking)}.")
            if extra := names.keys() - set(keys):
                raise ValueError(f"labels has entries for {abridged(extra)}, but the classes are {abridged(keys)}.")
            names = [names[key] for key in keys]
        return self if names is None else Classes(len(self), names, self)

    def find(self, label: object) -> int | None:
        """The index of a label, or None if no class has it."""
        if type(label) is not int and type(label) is not str:
            label = _plain(label)
        if type(self.labels) is range and isinstance(label, int):
            return +label if 0 <= label < len(self.labels) else None
        return self._indices.get(label) if type(label).__hash__ else None

    def index(self, label: Label) -> int:
        index = self.find(label)
        if index is None:
            raise KeyError(f"{label!r} is not a label of this model; its labels are {abridged(self.labels)}")
        return index

    def pair(self, pair: Pair) -> tuple[int, int]:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise KeyError(f"expected a pair of labels, but got {pair!r}")
        return self.index(pair[0]), self.index(pair[1])

    def indices_of(self, others: "Classes", indices: Ints) -> Ints:
        """The indices here of the labels that have these indices there."""
        if self.labels == others.labels:
            return indices
        return np.fromiter(map(self.index, others.take(indices).tolist()), np.int64, len(indices))

    def take(self, indices: Ints) -> Array:
        """The labels at these indices, as an array."""
        return indices.astype(np.int64) if isinstance(self.labels, range) else self._array[indices]

    @cached_property
    def _indices(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def _array(self) -> Array:
        # numpy would turn a mix of 1 and "a" into text, tuples into rows, and very large integers into floats
        if set(map(type, self.labels)) in ({int}, {float}, {bool}, {str}):
            array = np.array(self.labels)
            if array.tolist() == list(self.labels) and (array.dtype.kind != "f" or isinstance(self.labels[0], float)):
                return array
        return np.fromiter(self.labels, object, len(self))


def abridged(items: Collection[Any], most: int = 8, count: int | None = None) -> str:
    """`count` is the length of the whole, if the items are only its first."""
    count = len(items) if count is None else count
    shown = ", ".join(map(repr, islice(items, most)))
    return shown if count <= most else f"{shown}, ... ({count:,} in all)"
