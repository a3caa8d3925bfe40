"""Fitted estimators and pipelines."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from ...basics.arrays import Array, is_instance
from ...basics.classes import Label, Names, as_labels
from ...basics.errors import NotExactError
from ...forms.decisions import Scores
from ...forms.form import Form
from ...space.tables import Examples
from ..boosters.booster import Booster
from ..features import Codes, Features
from ..function import Predictor
from ..libraries import LIBRARIES
from ..skorch import Skorch
from .categories import categories_of
from .linear import SINGLE_SCORES, SOFTMAX
from .piecewise import DUELS
from .rules import RULES, form_at
from .steps import PipelineSteps
from .wrappers import THRESHOLDS, inner_of, own_threshold, receivers, unwrap


class Estimator(Predictor):
    def __init__(self, estimator: Any, examples: Examples, names: Names, threshold: float | None) -> None:
        if not ("n_features_in_" in vars(estimator) or hasattr(estimator, "classes_")):
            _require_fitted(estimator)
        if not hasattr(estimator, "predict"):
            raise TypeError(
                f"This {type(estimator).__name__} has no predict, so it cannot label new points. "
                "Some estimators gain it from an option, such as novelty=True or refit=True."
            )
        super().__init__(estimator, examples, names, threshold)
        self.steps, self.final = unwrap(estimator) if threshold is None else unwrap(estimator, frozenset())
        self.core = self.final  # the estimator at the very end
        while THRESHOLDS.unchanged(self.core, frozenset()):
            self.core = unwrap(inner_of(self.core), frozenset())[1]
        self.reader = self._reader_of(self.core)

    def _reader_of(self, part: Any) -> Predictor:
        return (LIBRARIES.get(part) or Predictor)(part, self.examples, None, None)

    @cached_property
    def _receivers(self) -> list[tuple[list[Any], Predictor]]:
        """All that get the inputs as they come: their steps, and the reader of their first part."""
        return [(steps, self._reader_of(steps[0] if steps else final)) for steps, final in receivers(self.owner)]

    def declared(self) -> tuple[int | None, list[Any] | None]:
        """A wrapper may not know the names that a model inside it goes by."""
        found = [reader.declared() for _, reader in self._receivers]
        return next((each for each in found if each[1] is not None), found[0])

    def codes(self) -> Codes:
        return {
            column: known
            for steps, reader in self._receivers
            for each in (reader.codes(), categories_of(steps or [getattr(reader.owner, "_preprocessor", None)]))
            for column, known in each.items()
        }

    def read_features(self) -> Features:
        self.needs_integer_codes = any(reader.needs_integer_codes for _, reader in self._receivers)
        self.zeros_are_missing_if_sparse = self.reader.zeros_are_missing_if_sparse
        features = super().read_features()
        if len(features.shape) > 1 and self.declared()[0]:  # images, for an estimator of their pixels
            features.shape = (features.size,)
        features.takes_sparse = True
        return features

    def parts(self) -> Iterable[Any]:
        return self.reader.parts()

    def _kind(self) -> str | None:
        """scikit-learn's word for the model."""
        is_estimator = is_instance(self.core, "sklearn.base", "BaseEstimator")
        return self.core.__sklearn_tags__().estimator_type if is_estimator else None

    def is_regressor(self) -> bool:
        return self._kind() == "regressor" or (self._kind() is None and self.reader.is_regressor())

    def known_labels(self) -> Iterable[Label] | None:
        core = self.core
        if (known := super().known_labels()) is not None:
            if isinstance(self.reader, Skorch):  # which predicts indices
                return range(len(as_labels(known)))
            # RadiusNeighborsClassifier can give one more label than it has classes.
            spare = as_labels(getattr(core, "outlier_label_", None) or ())
            return [*known, *(label for label in spare if label not in known)] if spare else known
        if not getattr(getattr(type(core), "predict", None), "__module__", "").startswith("sklearn."):
            return (0, 1) if is_instance(core, "pyod.models.base", "BaseDetector") else None
        centres: Any = getattr(core, "cluster_centers_", getattr(core, "means_", None))
        if hasattr(centres, "shape") and centres.shape[0]:
            return range(centres.shape[0])
        return (-1, 1) if self._kind() == "outlier_detector" else None

    def gives_known_labels(self) -> bool:
        return True

    def outputs(self, rows: Any) -> Array:
        output = super().outputs(rows)
        is_several = output.shape[1] > 1 and self.function == self.predict
        if is_several and (self.known_labels() is not None or self.is_regressor()):
            raise self.several_outputs()
        return output

    def require_by_class(self, method: str) -> None:
        is_by_pair = getattr(self.core, "decision_function_shape", None) == "ovo" and len(self.core.classes_) > 2
        if method == "decision_function" and is_by_pair:
            raise ValueError("With decision_function_shape='ovo', scores belong to pairs of classes. Set it to 'ovr'.")

    def form(self) -> Form:
        steps, final = PipelineSteps(self.features, self.steps), self.core
        threshold = self.decision.cut.level if isinstance(self.decision, Scores) and self.decision.cut else None
        if threshold is None and self.final is not self.core:
            level, is_chance, is_of_second = own_threshold(self.final)
            if SINGLE_SCORES.get(self.core) or not (is_chance and 0 < level < 1):
                final = self.final
            else:  # it gives the positive class from the threshold on
                threshold = math.nextafter(level, 0) if is_of_second else 1 - level
        if not (isinstance(self.reader, Booster) and final is self.core):
            return form_at(final, steps, len(self.classes), threshold)
        if not LIBRARIES.unchanged(final, frozenset()):
            raise NotExactError(f"{type(final).__name__} replaces methods of its base class.")
        return self.reader.form_at(steps, threshold)

    @property
    def is_pointwise(self) -> bool:
        return not (self.steps or hasattr(self.final, "estimator")) and bool(RULES.unchanged(self.final))

    @property
    def shows_form_scores(self) -> bool:
        if isinstance(self.decision, Scores):
            return self.decision.kind == "values"
        return not hasattr(self.owner, "decision_function")

    @property
    def duels(self) -> Callable[[Any], Array] | None:
        if len(self.classes) < 3 or not (rule := DUELS.unchanged(self.final)) or not (ask := rule(self.final)):
            return None
        return lambda rows: ask(PipelineSteps(self.features, self.steps).output(rows))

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
