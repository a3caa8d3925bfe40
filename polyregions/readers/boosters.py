"""XGBoost, LightGBM and CatBoost, where they do not follow scikit-learn's interface."""

import json
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..basics.arrays import is_instance
from ..basics.classes import Label
from ..forms.decisions import Decision, Scores
from ..space.tables import Examples
from .features import Features
from .function import Predictor


def given_names(names: Iterable[Any] | None, prefix: str) -> list[Any] | None:
    """None for the names that a library makes up for an array's columns."""
    names = list(() if names is None else names)
    return None if names == [f"{prefix}{index}" for index in range(len(names))] else names


class NativeBooster(Predictor):
    """Its objective says what `predict` gives."""

    def output_kind(self) -> str | None:
        """One of "probability", "logit", "labels", "scores" and "values", or None for an objective of the user's."""
        raise NotImplementedError

    def is_regressor(self) -> bool:
        return self.output_kind() == "values"

    def read_decision(self) -> Decision:
        if self.output_kind() == "probability":
            return Scores(1, "probabilities", self.names, 0.5 if self.threshold is None else self.threshold)
        if self.output_kind() == "logit":
            return Scores(1, "logits", self.names, self.threshold)
        return super().read_decision()

    def outputs(self, rows: Any) -> Any:
        output = super().outputs(rows)
        if output.shape[1] > 1 and self.output_kind() not in ("scores", None):
            raise self.several_outputs()
        return output


class XGBoostBooster(NativeBooster):
    @cached_property
    def _learner(self) -> dict[str, Any]:
        return json.loads(self.owner.save_config())["learner"]

    def predict(self, inputs: Any) -> Any:
        return self.owner.predict(sys.modules["xgboost"].DMatrix(inputs, enable_categorical=True))

    def declared(self) -> tuple[int | None, list[Any] | None]:
        return self.owner.num_features(), self.owner.feature_names

    def output_kind(self) -> str | None:
        kinds = {"binary:logistic": "probability", "binary:logitraw": "logit", "multi:softprob": "scores"}
        kinds |= {"binary:hinge": "labels", "multi:softmax": "labels"}
        is_multiclass = int(self._learner["learner_model_param"]["num_class"]) > 1
        return kinds.get(self._learner["objective"]["name"], None if is_multiclass else "values")

    def known_labels(self) -> Iterable[Label] | None:
        count = max(2, int(self._learner["learner_model_param"]["num_class"]))
        return range(count) if self.output_kind() == "labels" else None


class LightGBMBooster(NativeBooster):
    @cached_property
    def _objective(self) -> str:
        return self.owner.dump_model(num_iteration=1).get("objective", "custom").split()[0]

    def declared(self) -> tuple[int | None, list[Any] | None]:
        return self.owner.num_feature(), given_names(self.owner.feature_name(), "Column_")

    def output_kind(self) -> str | None:
        kinds = {"binary": "probability", "cross_entropy": "probability", "custom": None}
        return "scores" if self._objective.startswith("multiclass") else kinds.get(self._objective, "values")


class CatBoost(Predictor):
    def declared(self) -> tuple[int | None, list[Any] | None]:
        if not self.owner.is_fitted():
            raise ValueError(f"This {self.name} is not fitted yet. Call fit(X, y) first.")
        return len(self.owner.feature_names_), given_names(self.owner.feature_names_, "")

    def read_features(self, examples: Examples) -> Features:
        features = super().read_features(examples)
        features.take_as_categories(dict.fromkeys(self.owner.get_cat_feature_indices()), need_integers=True)
        return features

    def gives_known_labels(self) -> bool:
        return is_instance(self.owner, "catboost", "CatBoostClassifier")

    def is_regressor(self) -> bool:
        return not self.gives_known_labels()
