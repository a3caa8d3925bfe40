"""Which reader takes which type. To add a model, write a reader and give it a row here, or in `libraries`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..basics.classes import Label, Names, as_names
from ..space.tables import Examples
from .function import Function, Predictor
from .libraries import LIBRARIES
from .model import Model
from .sklearn.estimator import Estimator
from .skorch import Skorch
from .statsmodels import Statsmodels
from .types import ByType
from .weights import Weights, declared_by_weight

Reader = Callable[[Any, Examples, Names, float | None], Model]


def _torch_module(module: Any, examples: Examples, names: Names, threshold: float | None, method: Any = None) -> Model:
    from .torch.predict import read_module

    return read_module(module, examples, names, threshold, method)


READERS: ByType[Reader] = ByType({
    "builtins: tuple list": Weights,
    "torch.nn: Module; torch.export: ExportedProgram": _torch_module,
    "sklearn.base: BaseEstimator": Estimator,
    "skorch: NeuralNet": Skorch,
    "statsmodels.base.wrapper: ResultsWrapper; statsmodels.base.model: Results": Statsmodels,
})  # fmt: skip


def read(
    model: Any, examples: Examples, labels: Iterable[Label] | None = None, threshold: float | None = None
) -> Model:
    names = as_names(labels)
    if isinstance(model, type):
        raise TypeError(f"Expected a fitted model, but got the class {model.__name__}. Make one and fit it first.")
    reader = READERS.get(model) or LIBRARIES.get(model)
    if reader and not (reader is Estimator and callable(model) and not hasattr(model, "predict")):
        return reader(model, examples, names, threshold)
    if hasattr(model, "predict"):
        return Predictor(model, examples, names, threshold)
    if callable(model):
        return _function(model, examples, names, threshold)
    raise TypeError(
        "model must be a (weight, bias) pair, a torch module, an object with predict, or a function, "
        f"but got {type(model).__name__}."
    )


def declared_inputs(model: Any) -> tuple[int | None, list[Any] | None]:
    """How many features a model takes, and their names, as far as it says."""
    owner = getattr(model, "__self__", model)
    if READERS.get(owner) is Weights:
        return declared_by_weight(owner)
    if READERS.get(owner) is _torch_module:
        shapes = (
            (weight.shape for weight in owner.state_dict().values() if weight.dim() > 1)
            if callable(owner)
            else iter(())
        )
        first = next(shapes, ())
        return first[1] if len(first) == 2 else None, None
    reader = read(
        owner if hasattr(owner, "predict") else model, Examples((1,), None, lambda count: np.zeros((count, 1)))
    )
    return reader.declared() if isinstance(reader, Predictor) else (None, None)


def _function(function: Any, examples: Examples, names: Names, threshold: float | None) -> Model:
    """A model's method takes the inputs that the model takes."""
    owner = getattr(function, "__self__", None)
    if READERS.get(owner) is _torch_module:
        return _torch_module(owner, examples, names, threshold, function)
    if not hasattr(owner, "predict"):
        return Function(function, examples, names, threshold)
    if function == getattr(owner, "predict", None):
        return read(owner, examples, names, threshold)
    like = read(owner, examples)
    assert isinstance(like, Predictor)
    like.require_by_class(function.__name__)
    return Function(function, examples, names, threshold, like)
