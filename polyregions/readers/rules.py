"""What scikit-learn's linear estimators really decide, as rules by type."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Floats, as_floats, as_numbers
from ..basics.errors import NotExactError
from ..space.tables import Columns
from .steps import by_type, is_skipped, pull_through, type_name


class Linear(NamedTuple):
    weight: Any  # (scores, features)
    bias: Floats


class Centres(NamedTuple):
    """The largest `bonus - |(z - centre) / unit|²` wins."""

    centres: Floats
    bonus: Floats | float = 0.0
    unit: Floats | float = 1.0


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transforming steps in order, and the estimator that decides after them."""
    name = type_name(estimator)
    if name == "Pipeline":
        steps, final = unwrap(estimator.steps[-1][1])
        return [step for _, step in estimator.steps[:-1] if not is_skipped(step)] + steps, final
    if name in ("RFE", "RFECV"):
        steps, final = unwrap(estimator.estimator_)
        return [estimator, *steps], final
    if name == "FrozenEstimator":
        return unwrap(estimator.estimator)
    if name in ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"):
        return unwrap(estimator.best_estimator_)
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return unwrap(_inner(estimator))[0], estimator
    return [], estimator


def _inner(wrapper: Any) -> Any:
    """A threshold wrapper around a frozen estimator is never fitted itself."""
    return getattr(wrapper, "estimator_", wrapper.estimator)


def transformed(steps: list[Any], inputs: Any) -> Any:
    for step in steps:
        inputs = step.transform(inputs)
    return inputs


def linear_rule(estimator: Any) -> Linear | Centres:
    name = type_name(estimator)
    if name not in RULES:
        raise NotExactError(f"{type(estimator).__name__} is not a linear model.")
    return RULES[name](estimator)


def coefficients(estimator: Any) -> Linear:
    weight = np.atleast_2d(as_numbers(estimator.coef_, "coef_"))
    return Linear(weight, np.broadcast_to(as_floats(estimator.intercept_, "intercept_"), len(weight)))


def support_vector_coefficients(estimator: Any) -> Linear:
    if estimator.kernel != "linear":
        raise NotExactError(f"{type(estimator).__name__} with the kernel {estimator.kernel!r} is curved.")
    return coefficients(estimator)


def _support_vectors(estimator: Any) -> Linear:
    rule = support_vector_coefficients(estimator)
    if len(estimator.classes_) > 2:
        raise NotExactError(f"{type(estimator).__name__} with three or more classes votes, so it is not linear.")
    return _tie_to_second(rule)


def _tie_to_second(rule: Linear) -> Linear:
    """The least positive number settles a tie over the whole plane, and moves no boundary."""
    return Linear(rule.weight, np.where(rule.bias == 0, 5e-324, rule.bias))


def _naive_bayes(estimator: Any) -> Linear:
    has_prior = type_name(estimator) == "MultinomialNB" or len(estimator.classes_) == 1
    return Linear(
        estimator.feature_log_prob_, estimator.class_log_prior_ if has_prior else np.zeros(len(estimator.classes_))
    )


def _nearest_centroid(estimator: Any) -> Centres:
    if estimator.metric != "euclidean":
        raise NotExactError(f"NearestCentroid with the metric {estimator.metric!r} is not linear.")
    if np.isclose(estimator.class_prior_, 1 / len(estimator.classes_)).all():
        return Centres(estimator.centroids_)
    spread = estimator.within_class_std_dev_
    with np.errstate(divide="ignore"):
        return Centres(estimator.centroids_, 2 * np.log(estimator.class_prior_), np.where(spread == 0, 1, spread))


def _mixture(estimator: Any) -> Linear:
    if estimator.covariance_type != "tied":
        raise NotExactError(f"GaussianMixture with covariance_type={estimator.covariance_type!r} is curved.")
    # Relative to the mean of the means, which drops a term that all classes share and keeps the digits.
    means = as_floats(estimator.means_, "means_")
    middle = means.mean(axis=0)
    weight = (means - middle) @ estimator.precisions_
    return Linear(weight, np.log(estimator.weights_) - (weight * (means + middle)).sum(axis=1) / 2)


def _perceptron(estimator: Any) -> Linear:
    if (estimator.activation != "identity" and len(estimator.coefs_) > 1) or estimator.out_activation_ == "exp":
        raise NotExactError(f"{type(estimator).__name__} with the activation {estimator.activation!r} is not linear.")
    weight, bias = as_floats(estimator.coefs_[-1].T, "coefs_"), estimator.intercepts_[-1]
    for earlier, offset in zip(estimator.coefs_[-2::-1], estimator.intercepts_[-2::-1]):
        weight, bias = weight @ earlier.T, bias + weight @ offset
    return Linear(weight, bias)


def stacked(estimators: list[Any]) -> Linear:
    """One row for each binary estimator: its decision_function, through any affine steps of its own."""
    weights, biases = [], []
    for estimator in estimators:
        steps, final = unwrap(estimator)
        if type_name(final) not in (*DECISION_FUNCTIONS.split(), "SVC", "NuSVC"):
            raise NotExactError(f"The inner {type(final).__name__} has no linear decision_function.")
        rule = support_vector_coefficients(final) if hasattr(final, "kernel") else coefficients(final)
        weights.append(pull_through(steps, as_floats(rule.weight, "coef_"), None))
        origin = np.zeros_like(weights[-1])
        if steps and hasattr(steps[0], "feature_names_in_"):
            origin = Columns(Columns.loaded_library(), tuple(steps[0].feature_names_in_), {}).frame(origin)
        biases.append(rule.bias + rule.weight @ as_floats(transformed(steps, origin), "a step's output")[0])
    return Linear(np.vstack(weights), np.concatenate(biases))


def _thresholded(estimator: Any) -> Linear:
    inner = unwrap(_inner(estimator))[1]
    uses_probability = estimator.response_method != "decision_function" and hasattr(inner, "predict_proba")
    if uses_probability and type_name(inner) not in SOFTMAX.split():
        raise NotExactError(f"The probabilities of {type(inner).__name__} under a threshold are not a linear rule.")
    weight, bias = stacked([inner])
    if hasattr(estimator, "best_threshold_"):
        cut, positive = estimator.best_threshold_, estimator._curve_scorer._get_pos_label()
    else:
        cut, positive = estimator.threshold, estimator.pos_label
    if uses_probability and cut != "auto":
        with np.errstate(divide="ignore"):
            cut = np.clip(np.log(np.clip(cut, 0, 1)) - np.log1p(-np.clip(cut, 0, 1)), -1e300, 1e300)
    cut = 0.0 if cut == "auto" else cut
    return (
        Linear(weight, bias + cut) if positive == estimator.classes_[0] else _tie_to_second(Linear(weight, bias - cut))
    )


SOFTMAX = "LogisticRegression LogisticRegressionCV LinearDiscriminantAnalysis"
DECISION_FUNCTIONS = (
    f"{SOFTMAX} LinearSVC RidgeClassifier RidgeClassifierCV SGDClassifier Perceptron PassiveAggressiveClassifier"
)
REGRESSORS = (
    "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV SGDRegressor LinearSVR HuberRegressor"
)

RULES: dict[str | None, Callable[[Any], Linear | Centres]] = by_type({
    f"{DECISION_FUNCTIONS} {REGRESSORS}": coefficients,
    "SVC NuSVC": _support_vectors,
    "MultinomialNB ComplementNB": _naive_bayes,
    "NearestCentroid": _nearest_centroid,
    "KMeans MiniBatchKMeans MeanShift AffinityPropagation": lambda estimator: Centres(estimator.cluster_centers_),
    "GaussianMixture": _mixture,
    "MLPClassifier MLPRegressor": _perceptron,
    "OneVsRestClassifier": lambda estimator: stacked(estimator.estimators_),
    "FixedThresholdClassifier TunedThresholdClassifierCV": _thresholded,
})  # fmt: skip
