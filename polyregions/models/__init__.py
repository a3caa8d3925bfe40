"""From users' models to neutral forms. Knows nothing of polygons."""

from collections.abc import Iterable
from typing import Any

from ..arrays import is_instance
from ..classes import Label
from .head import Head


def read_model(model: Any, labels: Iterable[Label] | None) -> Head:
    if isinstance(model, tuple | list) and len(model) == 2:
        return Head(model[0], model[1], labels)
    if is_instance(model, "torch.nn", "Linear"):
        return Head(model.weight, model.bias, labels)
    raise TypeError(f"model must be a (weight, bias) pair or an nn.Linear, but got {type(model).__name__}.")
