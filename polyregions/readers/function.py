"""Models that can only be asked: functions, and objects with `predict`."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import Any

import numpy as np

from ..basics.arrays import Array
from ..basics.classes import Label, Names, as_labels
from ..basics.errors import NotExactError
from ..forms.decisions import Decision, Labels, Scores, refuse_threshold
from ..forms.form import Form
from ..space.tables import Examples
from .features import Codes, Features, holders_of, tensor_holders
from .model import Model
from .outputs import as_output, has_few_bits, read_opaque

PROBES = 256
MOST_DEPTH, MOST_PARTS = 4, 64  # in the search for the torch modules that a model uses


class Function(Model):
    """`like` is the model whose method the function is, if any."""

    _gives_few_bits = False

    def __init__(
        self, function: Any, examples: Examples, names: Names, threshold: float | None, like: "Predictor | None" = None
    ) -> None:
        self.function, self.names, self.threshold, self.like = function, names, threshold, like
        self.examples = examples

    @cached_property
    def features(self) -> Features:  # type: ignore[override]
        return self.like.features if self.like else self.read_features()

    def read_features(self) -> Features:
        return self.with_any_holder(Features(self.examples))

    def with_any_holder(self, features: Features) -> Features:
        frames = holders_of("frame") if features.columns else []
        features.holders = [*frames, *holders_of("array"), *tensor_holders(self.modules)]
        return features

    def known_labels(self) -> Iterable[Label] | None:
        """The classes in score order, if the model lists them."""
        return self.like.known_labels() if self.like else None

    @cached_property
    def decision(self) -> Decision:
        return self.read_decision()

    def read_decision(self) -> Decision:
        sample = self.sample(min(PROBES, max(8, 2**22 // self.features.size)))
        self._gives_few_bits = has_few_bits(sample)
        return read_opaque(sample, self.known_labels(), self.names, self.threshold)

    @property
    def is_coarse(self) -> bool:
        weights = (weight for module in self.modules for weight in module.parameters())
        return self._gives_few_bits or any(weight.is_floating_point() and weight.itemsize < 4 for weight in weights)

    def form(self) -> Form:
        name = getattr(self.function, "__name__", self.function)
        raise NotExactError(f"The function {name} does not show its parameters in a known form.")

    def outputs(self, rows: Any) -> Array:
        return self.ask(self.function, rows)

    def ask(self, function: Callable[[Any], Any], rows: Any) -> Array:
        with self.running():
            return self.features.call(lambda inputs: as_output(function(inputs), rows.shape[0]), rows)

    @cached_property
    def modules(self) -> list[Any]:
        """The torch modules that the model can be seen to use."""
        if "torch" not in sys.modules:
            return []
        return list(_modules_among(self.parts(), MOST_DEPTH, sys.modules["torch"].nn.Module))

    def parts(self) -> Iterable[Any]:
        return [self.function]

    @cached_property
    def _evaluation(self) -> AbstractContextManager[Any]:
        if not self.modules:
            return nullcontext()
        from .torch.evaluation import Evaluation

        return Evaluation(self.modules, tracks_gradients=True)

    def running(self) -> AbstractContextManager[Any]:
        return self._evaluation


class Predictor(Function):
    """An object with `predict`. A library's reader overrides what its models say in their own way."""

    needs_integer_codes = False
    zeros_are_missing_if_sparse = False

    def __init__(self, owner: Any, examples: Examples, names: Names, threshold: float | None) -> None:
        self.owner, self.name = owner, type(owner).__name__
        super().__init__(self.predict, examples, names, threshold)

    def predict(self, inputs: Any) -> Any:
        return self.owner.predict(inputs)

    def declared(self) -> tuple[int | None, list[Any] | None]:
        """The number of features and their names, as far as the model says."""
        names = getattr(self.owner, "feature_names_in_", None)
        return getattr(self.owner, "n_features_in_", None) or None, None if names is None else as_labels(names)

    def codes(self) -> Codes:
        """The columns that it takes for categories."""
        return {}

    def method(self, name: str) -> Callable[[Any], Any] | None:
        """Its `predict_proba` or `decision_function`."""
        return getattr(self.owner, name, None)

    def read_features(self) -> Features:
        count, names = self.declared()
        features = Features(self.examples, count, names)
        features.take_as_categories(self.codes(), self.needs_integer_codes)
        features.makes_sparse = self.zeros_are_missing_if_sparse and self.examples.is_sparse
        if count is None and names is None:
            return self.with_any_holder(features)
        # A model that has no names for its features may still have been fitted on a frame that has none.
        columns = features.columns
        takes_frame = names is not None or (columns and not any(isinstance(name, str) for name in columns.names))
        features.holders = holders_of("frame" if takes_frame else "array")
        return features

    def known_labels(self) -> Iterable[Label] | None:
        known = getattr(self.owner, "classes_", None)
        if isinstance(known, list) and known and np.ndim(known[0]):
            raise self.several_outputs()
        return known if known is not None and len(known) else None

    def gives_known_labels(self) -> bool:
        """Whether `predict` is known to give labels, so that no sample is needed to tell."""
        return False

    def is_regressor(self) -> bool:
        return getattr(self.owner, "_estimator_type", None) == "regressor"

    def read_decision(self) -> Decision:
        known = self.known_labels()
        if known is None and self.is_regressor():
            if self.threshold is None:
                raise ValueError(
                    f"{self.name} is a regressor, so it has no classes. Pass threshold= to cut its "
                    "prediction in two, such as threshold=0.5 for targets of 0 and 1."
                )
            return Scores(1, "values", self.names, self.threshold)
        if self.threshold is not None and self.method("predict_proba"):
            self.function = self.method("predict_proba")
            columns = self.outputs(self.features.examples.draw(2)).shape[1]
            return Scores(columns, "probabilities", self.names, self.threshold, known)
        if known is not None and self.gives_known_labels():
            refuse_threshold(self.threshold, "labels and no probabilities")
            return Labels(known, self.names)
        return super().read_decision()

    def form(self) -> Form:
        raise NotExactError(f"{self.name} does not show its parameters in a known form.")

    def parts(self) -> Iterable[Any]:
        return [self.owner]

    def several_outputs(self) -> ValueError:
        return ValueError(f"{self.name} is a multi-output model, which has no regions. Pass one output.")

    @property
    def gives_probabilities(self) -> bool:
        return super().gives_probabilities if isinstance(self.decision, Scores) else bool(self.method("predict_proba"))

    def scores(self, rows: Any) -> Any:
        if isinstance(self.decision, Scores):
            return super().scores(rows)
        return self._by_class("decision_function" if self.method("decision_function") else "predict_proba", rows)

    def probabilities(self, rows: Any) -> Any:
        if isinstance(self.decision, Scores):
            return super().probabilities(rows)
        return self._by_class("predict_proba", rows)

    def _by_class(self, method: str, rows: Any) -> Array:
        if (function := self.method(method)) is None:
            shown = "its margins, with confidence=True" if self.method("decision_function") else "which class wins"
            raise ValueError(f"{self.name} has no {method}, so it shows only {shown}. Use a model that has one.")
        self.require_by_class(method)
        output = self.ask(function, rows)
        if output.shape[1] == 1 and len(self.classes) == 2:
            output = output * [0, 1] if method == "decision_function" else output * [-1, 1] + [1, 0]
        if output.shape[1] != len(self.classes):
            raise ValueError(f"{self.name}.{method} gives {output.shape[1]} columns for {len(self.classes)} classes.")
        return output

    def require_by_class(self, method: str) -> None:
        """Refuse a method whose columns are not the classes."""


def _modules_among(parts: Iterable[Any], depth: int, module_type: type) -> Iterator[Any]:
    """Looks into closures, partial functions, methods, small containers and the user's own objects."""
    for part in parts:
        if isinstance(part, module_type):
            yield part
        elif depth and len(inner := _parts_of(part)) <= MOST_PARTS:
            yield from _modules_among(inner, depth - 1, module_type)


def _parts_of(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return value.values() if isinstance(value, dict) else value
    if isinstance(value, functools.partial):
        return value.func, *value.args, *value.keywords.values()
    if inspect.ismethod(value):
        return (value.__self__,)
    if inspect.isfunction(value):
        if hasattr(value, "__wrapped__"):
            return (value.__wrapped__,)
        with suppress(ValueError):  # a variable of its closure that has no value yet
            used = inspect.getclosurevars(value)
            return *used.nonlocals.values(), *used.globals.values(), *(value.__defaults__ or ())
    is_own = not (inspect.ismodule(value) or inspect.isclass(value) or type(value).__module__.startswith("sklearn."))
    return getattr(value, "__dict__", {}).values() if is_own else ()
