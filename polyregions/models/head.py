"""A linear head given as its weight and bias."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Array, Floats, as_floats, as_numbers, require_finite
from ..classes import Classes, Label, as_labels
from ..window import Window

MOST_CLASSES = 10_000_000
CHUNK_VALUES = 2**16


class Head:
    def __init__(self, weight: Any, bias: Any, labels: Iterable[Label] | None) -> None:
        weight = as_numbers(weight, "weight")
        if weight.size == 0:
            raise ValueError(f"The model has no classes or no features: weight has shape {weight.shape}.")
        if weight.ndim not in (1, 2):
            raise ValueError(f"weight must have shape (classes, features), but has shape {weight.shape}.")
        weight = np.atleast_2d(weight)
        if len(weight) > MOST_CLASSES:
            raise ValueError(f"At most {MOST_CLASSES:,} classes are supported, but the model has {len(weight):,}.")
        bias = np.zeros(len(weight)) if bias is None else np.atleast_1d(as_floats(bias, "bias"))
        if bias.shape != weight.shape[:1]:
            raise ValueError(
                f"bias must have shape ({len(weight)},), one value for each row of the weight {weight.shape}, "
                f"but has shape {bias.shape}."
            )
        labels = None if labels is None else as_labels(labels)
        if len(weight) == 1 and (labels is None or len(labels) != 1):
            weight, bias = np.vstack([np.zeros_like(weight), weight]), np.append(0, bias)
        if not np.isfinite(bias.max()):
            require_finite(np.where(bias == -np.inf, 0, bias), "bias")
            raise ValueError("Every bias is minus infinity, so no class can win. Unmask at least one.")
        self.weight, self.bias, self.classes = weight, bias, Classes(len(weight), labels)

    def planes(self, window: Window) -> Floats:
        """Rows (a, b, c, 0): each class scores a·x + b·y + c on the window."""
        features = self.weight.shape[1]
        planes = np.zeros((len(self.bias), 4))
        if window.is_slice or features > 2:
            planes[:, :3] = product(self.weight, window.frame(features).reshape(3, features).T)
        else:
            planes[:, 0] = self.weight[:, 0]
            planes[:, 1] = self.weight[:, 1] if features == 2 else 0
        if not np.isfinite(planes).all():
            require_finite(self.weight, "weight")
            raise ValueError("The scores overflow float64 on this window's plane. Scale the weights down.")
        planes[:, 2] += self.bias
        return planes


def product(weight: Array, columns: Floats) -> Floats:
    """weight @ columns in float64, converting a few rows at a time so that the weights are never copied whole."""
    result = np.empty((len(weight), columns.shape[1]))
    step = max(1, CHUNK_VALUES // weight.shape[1])
    with np.errstate(all="ignore"):
        for start in range(0, len(weight), step):
            result[start : start + step] = weight[start : start + step].astype(np.float64, copy=False) @ columns
    return result
