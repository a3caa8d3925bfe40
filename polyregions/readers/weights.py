"""A linear head given as its weight and bias."""

from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_array, as_floats, as_numbers, is_instance, is_sparse, require_finite
from ..basics.classes import Names
from ..forms.affine import Affine, product
from ..forms.decisions import Scores
from ..forms.form import Form
from ..space.frames import column_names, is_frame
from ..space.tables import Examples
from .features import Features
from .model import Model


class Weights(Model):
    is_only_parameters = True

    def __init__(self, pair: Any, examples: Examples, names: Names, threshold: float | None) -> None:
        if len(pair) != 2:
            raise TypeError(f"Expected a (weight, bias) pair, but got a {type(pair).__name__} of {len(pair)} items.")
        (weight, bias), feature_names = pair, None
        # The weights stay as they came, because a converted copy of a large head would double its memory.
        if is_instance(weight, "torch", "Tensor") and not weight.is_sparse:
            weight, self.device = weight.detach(), weight.device
        elif is_sparse(weight):
            weight = weight.tocsr()
        else:
            own = column_names(weight) if is_frame(weight) else list(getattr(weight, "keys", list)())
            feature_names = own if examples.columns and set(own) == set(examples.columns.names) else None
            weight = as_numbers(weight, "weight")
        shape = tuple(weight.shape)
        if 0 in shape:
            raise ValueError(f"The model has no classes or no features: weight has shape {shape}.")
        if len(shape) not in (1, 2):
            raise ValueError(f"weight must have shape (classes, features), but has shape {shape}.")
        self.weight = weight if len(shape) == 2 else weight[None]
        count, size = self.weight.shape
        self._decision = Scores(count, "logits", names, threshold)
        self.bias = np.zeros(count) if bias is None else np.atleast_1d(as_floats(bias, "bias"))
        if self.bias.shape != (count,):
            raise ValueError(
                f"bias must have shape ({count},), one value for each row of the weight {shape}, "
                f"but has shape {self.bias.shape}."
            )
        require_usable_bias(self.bias, self._decision)
        self.features = Features(examples, size, feature_names).require_numeric()

    @property
    def decision(self) -> Scores:
        return self._decision

    @property
    def gives_form_scores(self) -> bool:
        return True

    def form(self) -> Form:
        return Affine(self.weight, self.bias, self.features).under(self.decision.cut)

    def outputs(self, rows: Any) -> Floats:
        return product(self.weight, as_array(self.features.transform(rows)).T).T + self.bias


def declared_by_weight(pair: Any) -> tuple[int, list[Any] | None]:
    """The number of features, and their names if the weight is a frame. A faulty pair is refused when it is read."""
    weight = pair[0] if len(pair) == 2 else [0]
    shape = weight.shape if hasattr(weight, "shape") else as_numbers(weight, "weight").shape
    names = column_names(weight) if is_frame(weight) else list(getattr(weight, "keys", list)())
    return max(shape[-1] if shape else 1, 1), names if names and all(isinstance(name, str) for name in names) else None


def require_usable_bias(bias: Floats, decision: Scores) -> None:
    """Minus infinity masks a class, but one class must be left."""
    if not np.isfinite(bias.max()):
        require_finite(np.where(bias == -np.inf, 0, bias), "bias")
        if len(bias) == len(decision.classes):
            raise ValueError("Every bias is minus infinity, so no class can win. Unmask at least one.")
