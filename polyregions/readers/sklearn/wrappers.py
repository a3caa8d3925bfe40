"""Estimators that only pass their inputs on to others."""

from collections.abc import Callable
from typing import Any

from ..types import PROBABILITIES, ByType

# Whether the pipeline skips samplers at prediction.
CHAINS = ByType({"sklearn.pipeline: Pipeline": "all", "imblearn.pipeline: Pipeline": "but samplers"})
FROZEN = ByType({"sklearn.frozen: FrozenEstimator": True})
THRESHOLDS = ByType({"sklearn.model_selection: FixedThresholdClassifier TunedThresholdClassifierCV": True})


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def links_of(pipeline: Any) -> list[Any]:
    """The steps that take part in a prediction."""
    skips_samplers = CHAINS.get(pipeline) == "but samplers"
    steps = [step for _, step in pipeline.steps if not is_skipped(step)]
    return [step for step in steps if not (skips_samplers and hasattr(step, "fit_resample"))]


def inner_of(wrapper: Any) -> Any:
    """A threshold wrapper around a frozen estimator is never fitted itself."""
    return getattr(wrapper, "estimator_", wrapper.estimator)


# Each gives the steps, and last the estimator after them.
WRAPPERS: ByType[Callable[[Any], list[Any]]] = ByType({
    "sklearn.pipeline: Pipeline; imblearn.pipeline: Pipeline": links_of,
    "sklearn.feature_selection: RFE RFECV": lambda selector: [selector, selector.estimator_],
    "sklearn.frozen: FrozenEstimator": lambda frozen: [frozen.estimator],
    "sklearn.model_selection._search: GridSearchCV RandomizedSearchCV;"
    "sklearn.model_selection._search_successive_halving: HalvingGridSearchCV HalvingRandomSearchCV":
        lambda search: [search.best_estimator_],
})  # fmt: skip


def unwrap(estimator: Any, unused: frozenset[str] = PROBABILITIES) -> tuple[list[Any], Any]:
    """The transforming steps in order, and the estimator that decides after them.

    A wrapper is only seen through if it replaces none of its class's methods, other than the `unused`.
    """
    if THRESHOLDS.unchanged(estimator, unused):
        return unwrap(inner_of(estimator), frozenset())[0], estimator
    if (parts := WRAPPERS.unchanged(estimator, unused)) is None:
        return [], estimator
    *steps, last = parts(estimator)
    later, final = unwrap(last, unused)
    return steps + later, final


def own_threshold(wrapper: Any) -> tuple[float, bool, bool]:
    """Its level, whether that is a probability, and whether the positive class is the second."""
    if hasattr(wrapper, "best_threshold_"):
        level, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        level, positive = wrapper.threshold, wrapper.pos_label
    is_chance = wrapper.response_method != "decision_function" and hasattr(inner_of(wrapper), "predict_proba")
    return 0.5 * is_chance if level == "auto" else level, is_chance, positive != wrapper.classes_[0]


# These hand their inputs to each of their members as they are.
COMMITTEES: ByType[Callable[[Any], list[Any]]] = ByType({
    "sklearn.calibration: CalibratedClassifierCV": lambda wrapper: [wrapper.calibrated_classifiers_[0].estimator],
    "sklearn.ensemble: VotingClassifier VotingRegressor StackingClassifier StackingRegressor":
        lambda wrapper: [member for member in wrapper.estimators_ if member != "drop"],
    "sklearn.multiclass: OneVsRestClassifier": lambda wrapper: wrapper.estimators_[:1],
    "sklearn.model_selection: FixedThresholdClassifier TunedThresholdClassifierCV": lambda wrapper: [inner_of(wrapper)],
})  # fmt: skip


def receivers(estimator: Any) -> list[tuple[list[Any], Any]]:
    """The steps and the final estimator of all that get the estimator's inputs as they come."""
    steps, final = unwrap(estimator)
    members = [] if steps or (members_of := COMMITTEES.get(final)) is None else members_of(final)
    inner = [each for member in members for each in receivers(member)]
    return inner if THRESHOLDS.get(final) and inner else [(steps, final), *inner]
