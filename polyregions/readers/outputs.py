"""What a model's raw output means, where the model does not say."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import Array, as_array, is_masked
from ..basics.classes import Label, Names, as_labels
from ..forms.decisions import Decision, Labels, Scores, nan_error, refuse_threshold


def as_output(output: Any, count: int) -> Array:
    """Whatever a model returned, as (count, columns)."""
    values = one_row_each(as_array(output), count)
    if values.dtype.kind == "O" and values.shape[1] > 1 and all(isinstance(x, int | float) for x in values.flat):
        values = values.astype(np.float64)
    if not is_masked(output):
        return values
    mask = np.ma.getmaskarray(output).reshape(values.shape)
    if values.shape[1] > 1:  # a masked score cannot win
        return np.where(mask, np.where(mask.all(axis=1, keepdims=True), np.nan, -np.inf), values)
    if values.dtype.kind == "f" and (values[~mask] % 1).any():
        raise ValueError("The model masks its score inside the window. Choose a window where it is defined.")
    labels = np.fromiter(as_labels(values[:, 0]), object, count)[:, None]
    labels[mask] = None
    return labels


def one_row_each(output: Any, count: int) -> Any:
    """An array or tensor of outputs as (count, columns)."""
    shape = tuple(output.shape)
    if shape[:1] != (count,) and not (count == 1 and len(shape) <= 1):  # a squeeze drops a batch of one
        raise ValueError(f"The model must give one output for each of {count} inputs, but gave the shape {shape}.")
    if sum(size != 1 for size in shape[1:]) > 1 or 0 in shape:
        raise ValueError(f"The model must give a label or a row of scores for each input, but gave the shape {shape}.")
    return output.reshape(count, -1)


def are_labels(output: Array) -> bool:
    is_whole = output.dtype.kind != "f" or (np.isfinite(output).all() and (output == output.round()).all())
    return output.shape[1] == 1 and bool(is_whole)


def has_few_bits(output: Array) -> bool:
    """Whether these are 16-bit floats in a wider type. Shares of votes have few bits too, but none of them small."""
    if output.dtype.kind != "f" or len(values := np.unique(output[np.isfinite(output)]).astype(np.float64)) < 16:
        return False
    return bool(not (np.frexp(values)[0] * 2**11 % 1).any() and (values * 2**10 % 1).any())


def read_opaque(output: Array, known: Iterable[Label] | None, names: Names, threshold: float | None) -> Decision:
    """Tell from a sample what the outputs of a model that we cannot see into mean."""
    is_number = output.dtype.kind in "iuf"
    if output.dtype.kind == "f" and np.isnan(output).any():
        raise nan_error()
    if output.shape[1] > 1 and (is_number or output.dtype.kind == "b"):
        _refuse_rankings(output)
        # Loosely, because they may have been computed in bfloat16, or rounded.
        sums_to_one = output.min() >= 0 and output.max() <= 1 + 1e-6 and (abs(output.sum(axis=1) - 1) < 0.03).all()
        return Scores(output.shape[1], "probabilities" if sums_to_one else "logits", names, threshold, known)

    if is_number and (threshold is not None or not are_labels(output)):
        in_unit_range = output.min() >= -1e-4 and output.max() <= 1 + 1e-4
        if in_unit_range and threshold is None:
            raise ValueError(
                "The model gives a single column within [0, 1], which may be a probability or a logit. "
                "Pass threshold=0.5 for a probability, or threshold=0 for a logit."
            )
        return Scores(1, "probabilities" if in_unit_range and threshold else "logits", names, threshold, known)

    refuse_threshold(threshold, "labels")
    seen = set(as_labels(output[:, 0]))
    if known is not None and seen <= set(as_labels(known)):
        return Labels(known, names)
    if isinstance(names, dict):
        return Labels(sorted(names) if all(isinstance(key, int) for key in names) else list(names), names)
    if names is not None:
        # The outputs are indices only if no label could be taken for one, so that the window cannot change the reading.
        are_indices = seen.isdisjoint(names) and set(names).isdisjoint(range(len(names)))
        return Labels(range(len(names)) if are_indices else names, names)
    return Labels((False, True) if output.dtype.kind == "b" else None)


def _refuse_rankings(output: Array) -> None:
    may_be_classes = output.dtype.kind in "iu" and (output.min() >= 0 or len(np.unique(output)) <= 32)
    if may_be_classes and np.diff(np.sort(output), axis=1).all():
        raise ValueError(
            "The model gives several distinct integers for each input, which may be ranked classes or scores. "
            "Return only the first column if they are classes, or floats if they are scores or one-hot rows."
        )
