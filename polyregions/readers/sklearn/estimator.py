"""Fitted estimators and pipelines."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ...basics.arrays import Array, is_instance
from ...basics.classes import Label, Names, as_labels
from ...forms.decisions import Scores
from ...forms.form import Form
from ...space.tables import Examples
from ..boosters import given_names
from ..features import Features
from ..function import Predictor, declared_by
from .categories import categories_of
from .linear import SOFTMAX
from .rules import RULES, form_of_chances, form_of_labels, form_of_values
from .steps import PipelineSteps
from .wrappers import THRESHOLDS, inner_of, unwrap


class Estimator(Predictor):
    def __init__(self, estimator: Any, examples: Examples, names: Names, threshold: float | None) -> None:
        if not ("n_features_in_" in vars(estimator) or hasattr(estimator, "classes_")):
            _require_fitted(estimator)
        if not hasattr(estimator, "predict"):
            raise TypeError(
                f"This {type(estimator).__name__} has no predict, so it cannot label new points. "
                "Some estimators gain it from an option, such as novelty=True or refit=True."
            )
        self.steps, self.final = unwrap(estimator) if threshold is None else unwrap(estimator, frozenset())
        super().__init__(estimator, examples, names, threshold)

    @cached_property
    def _core(self) -> Any:
        """The estimator at the very end."""
        return unwrap(inner_of(self.final))[1] if THRESHOLDS.get(self.final) else self.final

    def declared(self) -> tuple[int | None, list[Any] | None]:
        first = self.steps[0] if self.steps else self._core
        if is_instance(first, "catboost", "CatBoost"):
            return len(first.feature_names_), given_names(first.feature_names_, "")
        count, names = declared_by(first)
        return count, given_names(names, "Column_") if is_instance(first, "lightgbm", "LGBMModel") else names

    def read_features(self, examples: Examples) -> Features:
        features = super().read_features(examples)
        if len(features.shape) > 1 and self.declared()[0]:  # images, for an estimator of their pixels
            features.shape = (features.size,)
        features.takes_sparse = True
        encoders = self.steps or [getattr(self._core, "_preprocessor", None)]
        features.take_as_categories(categories_of(encoders))
        return features

    def parts(self) -> Iterable[Any]:
        return vars(self._core).values()

    def _kind(self) -> str | None:
        """scikit-learn's word for the model."""
        final = self._core
        is_estimator = is_instance(final, "sklearn.base", "BaseEstimator")
        return final.__sklearn_tags__().estimator_type if is_estimator else getattr(final, "_estimator_type", None)

    def is_regressor(self) -> bool:
        return self._kind() == "regressor"

    def known_labels(self) -> Iterable[Label] | None:
        final = self._core
        if (known := super().known_labels()) is not None:
            # RadiusNeighborsClassifier can give one more label than it has classes.
            spare = as_labels(getattr(final, "outlier_label_", None) or ())
            return [*known, *(label for label in spare if label not in known)] if spare else known
        centres: Any = getattr(final, "cluster_centers_", getattr(final, "means_", None))
        if hasattr(centres, "shape") and centres.shape[0]:
            return range(centres.shape[0])
        is_own = getattr(getattr(type(final), "predict", None), "__module__", "").startswith("sklearn.")
        return (-1, 1) if is_own and self._kind() == "outlier_detector" else None

    def gives_known_labels(self) -> bool:
        return True

    def outputs(self, rows: Any) -> Array:
        output = super().outputs(rows)
        if (
            output.shape[1] > 1
            and self.function == self.predict
            and (self.known_labels() is not None or self.is_regressor())
        ):
            raise self.several_outputs()
        return output

    def require_by_class(self, method: str) -> None:
        is_by_pair = getattr(self._core, "decision_function_shape", None) == "ovo" and len(self._core.classes_) > 2
        if method == "decision_function" and is_by_pair:
            raise ValueError("With decision_function_shape='ovo', scores belong to pairs of classes. Set it to 'ovr'.")

    def form(self) -> Form:
        steps, decision = PipelineSteps(self.features, self.steps), self.decision
        if not (isinstance(decision, Scores) and decision.cut):
            return form_of_labels(self.final, steps, len(self.classes))
        return (form_of_values if decision.kind == "values" else form_of_chances)(self.final, steps, decision.cut.level)

    @property
    def is_pointwise(self) -> bool:
        return not (self.steps or hasattr(self.final, "estimator")) and bool(RULES.unchanged(self.final))

    @property
    def shows_form_scores(self) -> bool:
        if isinstance(self.decision, Scores):
            return self.decision.kind == "values"
        return not hasattr(self.owner, "decision_function")

    @property
    def is_softmax(self) -> bool:
        return self.threshold is None and bool(SOFTMAX.unchanged(unwrap(self.owner, frozenset())[1], frozenset()))


def _require_fitted(estimator: Any) -> None:
    from sklearn.utils.validation import check_is_fitted

    if THRESHOLDS.get(estimator):
        estimator = inner_of(estimator)
    # Some wrappers of other libraries hold their state under names that scikit-learn does not look for.
    if type(estimator).__module__.startswith(("sklearn.", "imblearn.", "xgboost.", "lightgbm.")):
        check_is_fitted(estimator, msg="This %(name)s is not fitted yet. Call fit(X, y) first.")
