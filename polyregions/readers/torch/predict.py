"""Modules that have a `predict` of their own, which is their real decision."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ...basics.arrays import Array, as_array, is_instance
from ...basics.classes import Label, Names, as_labels
from ...basics.errors import NotExactError
from ...forms.form import Form
from ...space.tables import Examples
from ..features import holders_of
from ..outputs import are_labels
from .derived import Sealed
from .module import Module

ONLY_SCORES = "To go by the scores alone, pass model.forward."


def read_module(module: Any, examples: Examples, names: Names, threshold: float | None, method: Any = None) -> Module:
    if is_instance(module, "torch.export", "ExportedProgram"):
        module = module.module()
    if method is None and is_instance(module, "torch._dynamo.eval_frame", "OptimizedModule"):
        module = module._orig_mod  # which decides the same, and is not compiled again for each size of batch
    if method is not None and method != getattr(module, "predict", None):
        return Method(module, examples, names, threshold, method)
    if (predict := _own_method(module, "predict")) is None:
        return Module(module, examples, names, threshold)
    model = Predict(module, examples, names if threshold is None else None, None, predict)
    if threshold is None:
        return model
    if not model.gives_labels:
        return Method(module, examples, names, threshold, predict)
    return _required(model.behind(_own_method(module, "predict_proba"), names, threshold))


def _own_method(module: torch.nn.Module, name: str) -> Callable[[Any], Any] | None:
    """None unless it can be called on a batch alone. A last layer is often called `predict` too."""
    method = getattr(module, name, None)
    if not callable(method) or isinstance(method, torch.nn.Module):
        return None
    try:
        inspect.signature(method).bind(None)
    except TypeError:
        return None
    except ValueError:  # it has no signature to show
        pass
    return method


class Method(Module):
    """Any method but the forward pass may want arrays, may give more than its decision, and may switch modes."""

    def __init__(
        self, module: torch.nn.Module, examples: Examples, names: Names, threshold: float | None, method: Any
    ) -> None:
        super().__init__(module, examples, names, threshold, method)
        self.features.holders += holders_of("array") + (holders_of("frame") if examples.columns else [])

    def call(self, inputs: Any) -> Any:
        output = self.method(inputs)
        self.evaluation.stop_training()
        parts = list(output.values()) if isinstance(output, Mapping) else output
        if not (
            isinstance(parts, tuple | list)
            and any(hasattr(part, "shape") or isinstance(part, Sealed) for part in parts)
        ):
            return self.scores_in(output)
        if isinstance(output, list) and len(output) == inputs.shape[0] and np.ndim(output[0]) == 0:
            return output
        if len(labels := [part for part in parts if _holds_labels(part)]) == 1:
            return labels[0]
        if (scores := self.scores_in(output)) is output or labels:
            raise TypeError("The method returns several things, and no single one is labels. Return only its decision.")
        return scores

    def known_labels(self) -> Iterable[Label] | None:
        return getattr(self.module, "classes_", None) if self.first_pass.output.shape[1] == 1 else None


def _holds_labels(part: Any) -> bool:
    if isinstance(part, Sealed):
        return not part.is_float
    if isinstance(part, torch.Tensor):
        return not part.is_floating_point()
    return isinstance(part, np.ndarray | list) and as_array(part).dtype.kind != "f"


class Predict(Method):
    """Where it gives labels, scores come from the forward pass, and probabilities from any `predict_proba`."""

    @cached_property
    def _sample(self) -> Array:
        return self.sample(min(64, self.batch_size()))

    @property
    def gives_labels(self) -> bool:
        return not self.first_pass.squash and are_labels(self._sample)

    @cached_property
    def _gives_own_labels(self) -> bool:
        """Whether they are those of `classes_`, and not indices."""
        return set(as_labels(self._sample[:, 0])) <= set(as_labels(getattr(self.module, "classes_", ())))

    def behind(self, method: Any, names: Names = None, threshold: float | None = None) -> Module | None:
        """The forward pass or another method, unless the labels show that `predict` does not go by it."""
        reader, examples = Method if method else Module, self.features.examples
        try:
            scores = reader(self.module, examples, None, None, method).outputs(examples.draw(len(self._sample)))
        except (RuntimeError, TypeError, ValueError):  # it takes other inputs than predict does
            return None
        if names is None and self._gives_own_labels:
            names = as_labels(self.module.classes_)
        return reader(self.module, examples, names, threshold, method) if self._follows(scores) else None

    def _follows(self, scores: Array) -> bool:
        """Whether the labels are those of the largest score or, for two classes, of some cut."""
        known = as_labels(self.module.classes_ if self._gives_own_labels else range(max(2, scores.shape[1])))
        places = {label: index for index, label in enumerate(known)}
        decided = np.array([places.get(label, -1) for label in as_labels(self._sample[:, 0])])
        if scores.dtype.kind != "f" or decided.min() < 0:
            return False
        if scores.shape[1] > 2:
            return bool((decided == scores.argmax(axis=1)).all())
        lead = scores[:, -1] - (scores[:, 0] if scores.shape[1] == 2 else 0)
        return bool(lead[decided == 0].max(initial=-np.inf) <= lead[decided == 1].min(initial=np.inf))

    @cached_property
    def _forward(self) -> Module | None:
        return self.behind(None)

    @cached_property
    def _chances(self) -> Module | None:
        method = _own_method(self.module, "predict_proba")
        return self.behind(method) if method else self._forward

    def known_labels(self) -> Iterable[Label] | None:
        """The forward pass knows of the classes that win nowhere in the window too."""
        if self._gives_own_labels or not self.gives_labels or self._sample.dtype == bool:
            return super().known_labels()
        return range(max(2, self._forward.first_pass.output.shape[1])) if self._forward else None

    def form(self) -> Form:
        try:
            return super().form()
        except NotExactError as error:
            raise NotExactError(f"The module's predict cannot be read. {error} {ONLY_SCORES}") from None

    def scores(self, rows: Any) -> Any:
        return super().scores(rows) if not self.gives_labels else _required(self._forward).scores(rows)

    def probabilities(self, rows: Any) -> Any:
        return super().probabilities(rows) if not self.gives_labels else _required(self._chances).probabilities(rows)


def _required(scorer: Module | None) -> Module:
    if scorer is None:
        raise ValueError(f"The module's predict gives only labels, which do not follow its scores. {ONLY_SCORES}")
    return scorer
