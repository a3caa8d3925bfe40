"""statsmodels' results, whose `predict` gives probabilities or values."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..basics.arrays import as_floats, is_instance
from ..basics.classes import Label
from ..forms.decisions import Decision, Scores
from ..space.frames import is_frame
from .features import Features, Holder
from .function import Predictor

DISCRETE = "statsmodels.discrete.discrete_model"


class Statsmodels(Predictor):
    constant: int | None = None  # where the column of ones goes, if the user's inputs leave it out

    @property
    def has_formula(self) -> bool:
        return getattr(self.owner.model, "formula", None) is not None

    def read_features(self) -> Features:
        """A formula picks its columns by name. Any other model takes them by position, whatever they are called."""
        model, examples = self.owner.model, self.examples
        if self.has_formula:
            if not examples.columns:
                raise ValueError("A formula needs named columns. Build the window from a frame, with Window.around.")
            features = Features(examples)
            features.holders = [Holder("frame")]
            coded = set(re.findall(r"\bC\((\w+)", model.formula)) if isinstance(model.formula, str) else set()
            features.take_as_categories(
                {place: None for place, name in enumerate(examples.columns.names) if name in coded}
            )
            return features
        names, constant = list(model.exog_names)[: model.exog.shape[1]], model.data.const_idx
        size = len(examples.columns.names) if examples.columns else int(np.prod(examples.shape))
        if constant is not None and (size < len(names) or examples.is_bare):
            self.constant = int(constant)
            del names[self.constant]
        return Features(examples, len(names), names if is_frame(model.data.orig_exog) else None).require_numeric()

    def predict(self, inputs: Any) -> Any:
        if self.constant is not None:
            inputs = np.insert(as_floats(inputs, "X"), self.constant, self.owner.model.exog[0, self.constant], axis=1)
        return self.owner.predict(inputs)

    @cached_property
    def _is_multinomial(self) -> bool:
        model = self.owner.model
        return is_instance(model, DISCRETE, "MultinomialModel") or is_instance(
            model, "statsmodels.miscmodels.ordinal_model", "OrderedModel"
        )

    def known_labels(self) -> Iterable[Label] | None:
        model = self.owner.model
        if not self._is_multinomial:
            return None
        return model.labels if hasattr(model, "labels") else _responses(model.data.orig_endog)

    def is_regressor(self) -> bool:
        return not self._is_multinomial

    def read_decision(self) -> Decision:
        model = self.owner.model
        is_binomial = is_instance(getattr(model, "family", None), "statsmodels.genmod.families", "Binomial")
        if not self._is_multinomial and (is_binomial or is_instance(model, DISCRETE, "BinaryModel")):
            return Scores(1, "probabilities", self.names, 0.5 if self.threshold is None else self.threshold)
        return super().read_decision()


def _responses(endog: Any) -> Iterable[Label] | None:
    """In the order of a multinomial model's columns, unless they came as indicators."""
    if hasattr(endog, "cat"):
        return endog.cat.categories
    return np.unique(endog) if np.size(endog) == len(endog) else None
