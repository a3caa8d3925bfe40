"""How a model's raw output becomes a class: the largest score, a cut, or the label itself."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..basics.arrays import Array, Ints
from ..basics.classes import Classes, Label, Names, abridged, as_labels, is_missing

# Sigmoids are logits that are squashed one by one. Values have no probabilities.
Kind = Literal["logits", "probabilities", "sigmoids", "values"]


class Cut(NamedTuple):
    """The second class wins where the last score is above a level, or that far above the first score."""

    level: float
    is_relative: bool = False

    def scores(self, values: Any, is_point: Any = True) -> Any:
        """The two scores that compete, from an array or tensor. A row that is a direction gets no level."""
        both = values[:, [0, -1]] * 1.0
        both[:, 0] = (both[:, 0] if self.is_relative else 0.0) + self.level * is_point
        return both


def checked_threshold(threshold: Any) -> float:
    if isinstance(threshold, str) or not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, but got {threshold!r}.")
    return float(threshold)


def checked_chance(threshold: Any) -> float:
    if not 0 < checked_threshold(threshold) < 1:
        raise ValueError(f"A probability never crosses the threshold {threshold}. Give one between 0 and 1.")
    return float(threshold)


def logit(threshold: Any) -> float:
    return math.log(checked_chance(threshold) / (1 - float(threshold)))


def refuse_threshold(threshold: float | None, given: str) -> None:
    if threshold is not None:
        raise ValueError(
            "threshold= cuts a single output column, or the second of two classes' probabilities, but this model "
            f"gives {given}. Leave it out, or pass the column to cut, such as `lambda X: model.predict_proba(X)[:, 1]`."
        )


def nan_error() -> ValueError:
    return ValueError(
        "The model gave NaN inside the window. Check its parameters, or choose a window where it is defined."
    )


class Scores:
    """The largest score wins, and ties go to the first. A single column, or a threshold, makes two by a cut."""

    def __init__(
        self, columns: int, kind: Kind, names: Names, threshold: float | None, known: Iterable[Label] | None = None
    ) -> None:
        self.kind = kind
        self.cut: Cut | None = None
        if columns == 1 and (names is None or len(names) != 1):
            self.cut = Cut(0.0 if threshold is None else checked_threshold(threshold))
        elif columns == 2 and threshold is not None:
            level = checked_chance(threshold) if kind == "probabilities" else logit(threshold)
            self.cut = Cut(level, is_relative=kind == "logits")
        else:
            refuse_threshold(threshold, f"{columns} scores")
        count = columns if self.cut is None else 2
        own = None if known is None else as_labels(known)
        own = own if own and len(own) == count else None
        self.classes = Classes(count, own, are_indices=own is None).renamed(names)

    def scores(self, output: Any) -> Any:
        return output if self.cut is None else self.cut.scores(output)

    def winners(self, output: Array) -> Ints:
        if np.isnan(output).any():
            raise nan_error()
        return output.argmax(axis=1) if self.cut is None else self.above_cut(output.astype(float)).astype(np.intp)

    def above_cut(self, output: Any) -> Any:
        assert self.cut is not None
        return output[:, -1] > self.cut.level + (output[:, 0] if self.cut.is_relative else 0)

    def probabilities(self, output: Any) -> Any:
        """From a tensor of outputs."""
        if self.kind == "values" or (self.kind == "probabilities" and ((output < 0) | (output > 1 + 1e-6)).any()):
            raise ValueError("This model's outputs are neither logits nor probabilities. Ask for 'scores' or 'margin'.")
        is_single = output.shape[1] < len(self.classes)
        if self.kind == "logits" and not is_single:
            return output.softmax(1)
        chances = output if self.kind == "probabilities" else output.sigmoid()
        if is_single:
            chances = chances[:, [0, 0]]
            chances[:, 0] = 1 - chances[:, 1] if self.kind == "probabilities" else (-output[:, 0]).sigmoid()
        return chances

    def sorted(self) -> tuple[Classes, Ints | None]:
        return self.classes, None


class Labels:
    """Outputs that are labels. Those that the model does not list are numbered as they turn up."""

    def __init__(self, known: Iterable[Label] | None, names: Names = None) -> None:
        self.is_open = known is None
        listed = [] if known is None else as_labels(known)
        self.indices = dict(zip(listed, range(len(listed))))
        self.is_named = names is not None
        self._classes = Classes(len(listed), listed).renamed(names)

    @property
    def classes(self) -> Classes:
        if len(self._classes) < len(self.indices):
            self._classes = Classes(len(self.indices), list(self.indices))
        return self._classes

    def winners(self, output: Array) -> Ints:
        if output.shape[1] > 1:
            raise ValueError(
                f"Expected one label an input, but got {output.shape[1]}. Multi-output models have no regions."
            )
        column = output[:, 0]
        if column.dtype.kind == "O":  # sorting Python objects is slow, and mixed ones do not sort
            return np.fromiter(map(self._index, column.tolist()), np.intp, len(column))
        values = np.unique(column)
        return np.fromiter(map(self._index, as_labels(values)), np.intp)[values.searchsorted(column)]

    def _index(self, label: Label) -> int:
        if label not in self.indices:
            if label is not None and is_missing(label):
                raise nan_error()
            if self.is_named:
                raise ValueError(
                    f"The model gave {label!r}, which is not among {abridged(self.indices)}. labels= must list "
                    "the values that it gives, or name its indices 0, 1, 2, ... with other values than those."
                )
            if isinstance(label, float) and not label.is_integer():
                raise ValueError(f"The model gave whole numbers and then {label}. Pass threshold= to cut that column.")
            self.indices[as_labels([label])[0]] = len(self.indices)
        return self.indices[label]

    def sorted(self) -> tuple[Classes, Ints | None]:
        """The final classes, and where each index given so far has moved to, if any did."""
        if not self.is_open:
            return self.classes, None
        found = sorted(
            self.indices, key=lambda label: (0, label) if isinstance(label, int | float) else (1, str(label))
        )
        moves = np.argsort([self.indices[label] for label in found])
        are_indices = all(type(label) is int and label >= 0 for label in found)
        return Classes(len(found), found, are_indices=are_indices), None if found == list(self.indices) else moves


Decision = Scores | Labels
