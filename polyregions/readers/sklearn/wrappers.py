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
