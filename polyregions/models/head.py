"""A linear head given as its weight and bias."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Floats, as_floats, require_finite
from ..classes import Classes, Label
from ..window import Window

MOST_CLASSES = 10_000_000


class Head:
    def __init__(self, weight: Any, bias: Any, labels: Iterable[Label] | None) -> None:
        weight = np.atleast_2d(as_floats(weight, "weight"))
        if weight.size == 0 or weight.ndim != 2:
            raise ValueError(f"weight must have shape (classes, features), but has shape {weight.shape}.")
        if len(weight) > MOST_CLASSES:
            raise ValueError(f"At most {MOST_CLASSES:,} classes are supported, but the model has {len(weight):,}.")
        bias = np.zeros(len(weight)) if bias is None else np.atleast_1d(as_floats(bias, "bias"))
        if bias.shape != weight.shape[:1]:
            raise ValueError(f"bias must have shape ({len(weight)},), but has shape {bias.shape}.")
        require_finite(weight, "weight")
        require_finite(np.where(bias == -np.inf, 0, bias), "bias")
        labels = None if labels is None else list(labels)
        if len(weight) == 1 and (labels is None or len(labels) != 1):
            weight, bias = np.vstack([0 * weight, weight]), np.append(0, bias)
        self.weight, self.bias, self.classes = weight, bias, Classes(len(weight), labels)

    def planes(self, window: Window) -> Floats:
        planes = np.zeros((len(self.bias), 4))
        planes[:, :2], planes[:, 2] = self.weight @ window.basis.T, self.weight @ window.origin + self.bias
        return planes
