"""A linear head given as its weight and bias."""

from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_floats, as_numbers, is_instance, is_sparse, require_finite
from ..basics.classes import Label
from ..space.window import Window
from .classifier import Affine, Classifier, cut_planes
from .matching import matched, require_numeric
from .outputs import Scores

CHUNK_VALUES = 2**16


class Head(Classifier):
    reading: Scores

    def __init__(
        self, weight: Any, bias: Any, window: Window, labels: list[Label] | None, threshold: float | None
    ) -> None:
        # The weights stay as they came, because a converted copy of a large head would double its memory.
        if is_instance(weight, "torch", "Tensor") and not weight.is_sparse:
            weight, self.device = weight.detach(), weight.device
        elif is_sparse(weight):
            weight = weight.tocsr()
        else:
            if (
                window.columns
                and is_instance(weight, "pandas", "DataFrame")
                and set(weight) == set(window.columns.names)
            ):
                weight = weight[list(window.columns.names)]
            weight = as_numbers(weight, "weight")
        shape = tuple(weight.shape)
        if 0 in shape:
            raise ValueError(f"The model has no classes or no features: weight has shape {shape}.")
        if len(shape) not in (1, 2):
            raise ValueError(f"weight must have shape (classes, features), but has shape {shape}.")
        self.weight = weight if len(shape) == 2 else weight[None]
        self.width, features = self.weight.shape
        self.reading = Scores(self.width, labels, threshold, "logits")
        self.bias = np.zeros(self.width) if bias is None else np.atleast_1d(as_floats(bias, "bias"))
        if self.bias.shape != (self.width,):
            raise ValueError(
                f"bias must have shape ({self.width},), one value for each row of the weight {shape}, "
                f"but has shape {self.bias.shape}."
            )
        require_usable_bias(self.bias, self.reading)
        self.window = require_numeric(matched(window, features))

    def planes(self) -> Floats:
        rows = np.zeros((self.width, 4))
        if self.window.is_slice:
            rows[:, :3] = product(self.weight, self.window.spanning_rows().T)
        else:
            weight = as_floats(self.weight, "weight")
            rows[:, 0], rows[:, 1] = weight[:, 0], weight[:, 1]
        if not np.isfinite(rows).all():
            require_finite(as_floats(self.weight, "weight"), "weight")
            raise ValueError("The scores overflow float64 on this window's plane. Scale the weights down.")
        rows[:, 2] += self.bias
        return cut_planes(rows, self.reading.cut)

    def affine(self) -> Affine:
        weight = as_floats(self.weight, "weight")
        require_finite(weight, "weight")
        return affine_scores(weight, self.bias, self)

    def outputs(self, inputs: Floats) -> Floats:
        return product(self.weight, inputs.reshape(len(inputs), -1).T).T + self.bias


def affine_scores(weight: Floats, bias: Floats, classifier: Classifier) -> Affine:
    reading = classifier.reading
    if isinstance(reading, Scores) and reading.cut is not None:
        weight, bias = np.vstack([np.zeros_like(weight), weight]), np.append(reading.cut, bias)
    return Affine(weight, lambda X: classifier.window.table(X) @ weight.T + bias)


def require_usable_bias(bias: Floats, reading: Scores) -> None:
    """Minus infinity masks a class, but one class must be left."""
    if not np.isfinite(bias.max()):
        require_finite(np.where(bias == -np.inf, 0, bias), "bias")
        if reading.cut is None:
            raise ValueError("Every bias is minus infinity, so no class can win. Unmask at least one.")


def product(weight: Any, columns: Floats) -> Floats:
    """weight @ columns in float64, converting a few rows at a time."""
    result = np.empty((weight.shape[0], columns.shape[1]))
    step = max(1, CHUNK_VALUES // weight.shape[1], columns.shape[1])
    with np.errstate(all="ignore"):
        for start in range(0, len(result), step):
            result[start : start + step] = as_floats(weight[start : start + step], "weight") @ columns
    return result
