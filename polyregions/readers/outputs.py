"""What a model's raw output means: labels, one score a class, or a single column with a cut."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import Array, Ints
from ..basics.classes import Classes, Label, abridged, as_labels

MOST_CLASSES = 10_000_000


def one_row_each(output: Any, count: int) -> Any:
    """An array or tensor of outputs as (count, columns)."""
    shape = tuple(output.shape)
    if shape[:1] != (count,) and not (count == 1 and len(shape) <= 1):  # a squeeze drops a batch of one
        raise ValueError(f"The model must give one output for each of {count} inputs, but gave the shape {shape}.")
    if sum(size != 1 for size in shape[1:]) > 1 or 0 in shape:
        raise ValueError(f"The model must give a label or a row of scores for each input, but gave the shape {shape}.")
    return output.reshape(count, -1)


def nan_error() -> ValueError:
    return ValueError(
        "The model gave NaN inside the window. Check its parameters, or choose a window where it is defined."
    )


def checked_classes(count: int, labels: list[Label] | None) -> Classes:
    if count > MOST_CLASSES:
        raise ValueError(
            f"At most {MOST_CLASSES:,} classes are supported, but got {count:,}. Keep only those that matter."
        )
    return Classes(count, labels, None if labels is None else Classes(count))


def checked_cut(threshold: Any) -> float:
    if isinstance(threshold, str) or not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, but got {threshold!r}.")
    return float(threshold)


def refuse_threshold(threshold: float | None, given: str) -> None:
    if threshold is not None:
        raise ValueError(
            f"threshold= cuts a single output column, but this model gives {given}. Leave it out, or pass the "
            "column to cut, such as `lambda X: model.predict_proba(X)[:, 1]`."
        )


class Scores:
    """One score a class; or a single column, which gives the second class where it is above the cut."""

    def __init__(self, columns: int, labels: list[Label] | None, threshold: float | None, kind: str) -> None:
        self.kind = kind  # "logits", "probabilities", "sigmoids" (logits that are squashed one by one) or "values"
        self.cut: float | None = None
        if columns == 1 and (labels is None or len(labels) != 1):
            self.cut = 0.0 if threshold is None else checked_cut(threshold)
        else:
            refuse_threshold(threshold, f"{columns} scores")
        self.classes = checked_classes(columns if self.cut is None else 2, labels)

    def scores(self, output: Any) -> Any:
        if self.cut is None:
            return output
        both = output[:, [0, 0]] * 1.0
        both[:, 0] = self.cut
        return both

    def winners(self, output: Array) -> Ints:
        if np.isnan(output).any():
            raise nan_error()
        return output.argmax(axis=1) if self.cut is None else (output[:, 0] > np.float64(self.cut)).astype(np.intp)

    def probabilities(self, output: Any) -> Any:
        """From a tensor of outputs."""
        if self.kind == "values" or (self.kind == "probabilities" and ((output < 0) | (output > 1 + 1e-6)).any()):
            raise ValueError("This model's outputs are neither logits nor probabilities. Ask for 'scores' or 'margin'.")
        if self.kind == "logits" and self.cut is None:
            return output.softmax(1)
        chances = output if self.kind == "probabilities" else output.sigmoid()
        if self.cut is not None:
            chances = chances[:, [0, 0]]
            chances[:, 0] = 1 - chances[:, 1] if self.kind == "probabilities" else (-output[:, 0]).sigmoid()
        return chances

    def sorted(self) -> tuple[Classes, Ints | None]:
        return self.classes, None


class Labels:
    """Outputs that are labels. Unless the model lists its classes, they are numbered as they turn up."""

    def __init__(self, known: Iterable[Label] | None, labels: list[Label] | None) -> None:
        self.is_open = known is None
        self.indices = {label: index for index, label in enumerate([] if known is None else as_labels(known))}
        self.listed = None if self.is_open else Classes(len(self.indices), self.indices.keys())
        if labels is not None:
            self.listed = Classes(len(self.indices), labels, self.listed)

    @property
    def classes(self) -> Classes:
        return self.listed or Classes(len(self.indices), self.indices.keys())

    def winners(self, output: Array) -> Ints:
        if output.shape[1] > 1:
            raise ValueError(
                f"Expected one label an input, but got {output.shape[1]}. Multi-output models have no regions."
            )
        column = output[:, 0]
        if column.dtype.kind == "O":  # sorting Python objects is slow, and mixed ones do not sort
            return np.fromiter(map(self._index, column.tolist()), np.intp, len(column))
        values = np.unique(column)
        return np.array([self._index(value) for value in values.tolist()])[values.searchsorted(column)]

    def _index(self, label: Label) -> int:
        if label not in self.indices:
            if label != label:
                raise nan_error()
            if not self.is_open:
                raise ValueError(
                    f"The model gave {label!r}, which is not among {abridged(self.indices)}. labels= must list "
                    "the values that it gives, or name its indices 0, 1, 2, ... with other values than those."
                )
            if isinstance(label, float) and not label.is_integer():
                raise ValueError(f"The model gave whole numbers and then {label}. Pass threshold= to cut that column.")
            self.indices[label] = len(self.indices)
        return self.indices[label]

    def sorted(self) -> tuple[Classes, Ints | None]:
        """The final classes, and where each index given so far has moved to, if any did."""
        if not self.is_open:
            return self.classes, None
        found = sorted(
            self.indices, key=lambda label: (0, label) if isinstance(label, int | float) else (1, str(label))
        )
        moves = np.argsort([self.indices[label] for label in found])
        return Classes(len(found), found), None if found == list(self.indices) else moves


def read_opaque(output: Array, known: Any, labels: list[Label] | None, threshold: float | None) -> Scores | Labels:
    """Tell from a sample what the outputs of a model that we cannot see into mean."""
    is_number = output.dtype.kind in "iuf"
    if output.dtype.kind == "f" and np.isnan(output).any():
        raise nan_error()
    if output.shape[1] > 1 and (is_number or output.dtype.kind == "b"):
        sums_to_one = output.min() >= 0 and np.allclose(output.sum(axis=1), 1, atol=1e-3)
        if labels is None and known is not None and len(known) == output.shape[1]:
            labels = as_labels(known)
        return Scores(output.shape[1], labels, threshold, "probabilities" if sums_to_one else "logits")

    is_label = not is_number or (np.isfinite(output).all() and (output == output.round()).all())
    if is_number and (threshold is not None or not is_label):
        in_unit_range = output.min() >= -1e-4 and output.max() <= 1 + 1e-4
        if in_unit_range and threshold is None:
            raise ValueError(
                "The model gives a single column within [0, 1], which may be a probability or a logit. "
                "Pass threshold=0.5 for a probability, or threshold=0 for a logit."
            )
        if labels is None and known is not None and len(known) == 2:
            labels = as_labels(known)
        return Scores(1, labels, threshold, "probabilities" if in_unit_range and threshold else "logits")

    refuse_threshold(threshold, "labels")
    seen = set(output[:, 0].tolist())
    if known is not None and seen <= set(as_labels(known)):
        return Labels(known, labels)
    if labels is not None:
        # The outputs are indices only if no label could be taken for one, so that the window cannot change the reading.
        are_indices = seen.isdisjoint(labels) and set(labels).isdisjoint(range(len(labels)))
        return Labels(range(len(labels)) if are_indices else labels, labels)
    return Labels((False, True) if output.dtype.kind == "b" else None, None)
