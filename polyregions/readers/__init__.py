"""From users' models to neutral forms. Knows nothing of polygons."""

from collections.abc import Iterable
from typing import Any

from ..basics.arrays import is_instance
from ..basics.classes import Label, as_labels
from ..space.window import Window
from .classifier import Classifier
from .estimator import Estimator
from .function import Function
from .head import Head


def read_model(
    model: Any, window: Window, labels: Iterable[Label] | None = None, threshold: float | None = None
) -> Classifier:
    labels = None if labels is None else as_labels(labels)
    if isinstance(model, tuple | list) and len(model) == 2:
        return Head(model[0], model[1], window, labels, threshold)
    if isinstance(model, type):
        raise TypeError(f"Expected a fitted model, but got the class {model.__name__}. Make one and fit it first.")
    if is_instance(model, "torch.nn", "Module"):
        from .torch.module import Module, is_plain_linear
        from .torch.predict import dissenting_predictor

        if is_plain_linear(model):
            return Head(model.weight, model.bias, window, labels, threshold)
        module = Module(model, window, labels, threshold)
        return dissenting_predictor(module, labels) or module
    if is_instance(model, "sklearn.base", "BaseEstimator") and hasattr(model, "predict"):
        return Estimator(model, window, labels, threshold)
    if hasattr(model, "predict"):
        return Function(model.predict, model, window, labels, threshold)
    if is_instance(model, "sklearn.base", "BaseEstimator") and not callable(model):
        raise TypeError(
            f"This {type(model).__name__} has no predict, so it cannot label new points. "
            "Some estimators gain it from an option, such as novelty=True or refit=True."
        )
    if callable(model):
        owner = getattr(model, "__self__", None)
        return Function(model, owner if hasattr(owner, "predict") else None, window, labels, threshold)
    raise TypeError(
        "model must be a (weight, bias) pair, a torch module, an object with predict, or a function, "
        f"but got {type(model).__name__}."
    )
