"""What scikit-learn's linear estimators really decide, as rules by type.

A rule gives one score for each class, or for two classes a single score that is positive for the second.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...basics.arrays import as_floats, as_numbers
from ...basics.errors import NotExactError
from ...forms.affine import Affine, Centres
from ...forms.decisions import logit
from ...forms.form import Steps
from ...space.frames import Columns
from ..types import ByType
from .steps import pull_through, transformed
from .wrappers import inner_of, own_threshold, unwrap

LOGISTIC = (
    "sklearn.linear_model: LogisticRegression LogisticRegressionCV;"
    "sklearn.discriminant_analysis: LinearDiscriminantAnalysis"
)
DECISION_FUNCTIONS = (
    f"{LOGISTIC}; sklearn.svm: LinearSVC;"
    "sklearn.linear_model: RidgeClassifier RidgeClassifierCV SGDClassifier Perceptron PassiveAggressiveClassifier"
)
REGRESSORS = (
    "sklearn.linear_model: LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV SGDRegressor "
    "HuberRegressor; sklearn.svm: LinearSVR"
)
SUPPORT_VECTORS = "sklearn.svm: SVC NuSVC"
PERCEPTRONS = "sklearn.neural_network: MLPClassifier MLPRegressor"
NAIVE_BAYES = "sklearn.naive_bayes: MultinomialNB ComplementNB"

SOFTMAX = ByType({f"{LOGISTIC}; {NAIVE_BAYES}; sklearn.mixture: GaussianMixture": True})


def coefficients(estimator: Any, steps: Steps) -> Affine:
    weight = np.atleast_2d(as_numbers(estimator.coef_, "coef_"))
    return Affine(weight, np.broadcast_to(as_floats(estimator.intercept_, "intercept_"), len(weight)), steps)


def support_vector_coefficients(estimator: Any, steps: Steps) -> Affine:
    if estimator.kernel != "linear":
        raise NotExactError(f"{type(estimator).__name__} with the kernel {estimator.kernel!r} is curved.")
    return coefficients(estimator, steps)


def tie_to_second(form: Affine) -> Affine:
    """The least positive number settles a tie over the whole plane, and moves no boundary."""
    return replace(form, bias=np.where(form.bias == 0, 5e-324, form.bias))


def multinomial_bayes(estimator: Any, steps: Steps) -> Affine:
    return Affine(estimator.feature_log_prob_, estimator.class_log_prior_, steps)


def complement_bayes(estimator: Any, steps: Steps) -> Affine:
    count = len(estimator.classes_)
    return Affine(estimator.feature_log_prob_, estimator.class_log_prior_ if count == 1 else np.zeros(count), steps)


def nearest_centroid(estimator: Any, steps: Steps) -> Centres:
    if estimator.metric != "euclidean":
        raise NotExactError(f"NearestCentroid with the metric {estimator.metric!r} is not linear.")
    if np.isclose(estimator.class_prior_, 1 / len(estimator.classes_)).all():
        return Centres(estimator.centroids_, steps)
    return centroid_discriminant(estimator, steps)


def centroid_discriminant(estimator: Any, steps: Steps) -> Centres:
    spread = estimator.within_class_std_dev_
    with np.errstate(divide="ignore"):
        return Centres(
            estimator.centroids_, steps, 2 * np.log(estimator.class_prior_), np.where(spread == 0, 1, spread)
        )


def clusters(estimator: Any, steps: Steps) -> Centres:
    if getattr(estimator, "cluster_centers_", np.zeros(0)).shape[0] == 0:
        raise NotExactError(f"This {type(estimator).__name__} has no centres.")
    return Centres(as_floats(estimator.cluster_centers_, "cluster_centers_"), steps)


def mixture(estimator: Any, steps: Steps) -> Affine:
    if estimator.covariance_type != "tied":
        raise NotExactError(f"GaussianMixture with covariance_type={estimator.covariance_type!r} is curved.")
    # Relative to the mean of the means, which drops a term that all classes share and keeps the digits.
    means = as_floats(estimator.means_, "means_")
    middle = means.mean(axis=0)
    weight = (means - middle) @ estimator.precisions_
    return Affine(weight, np.log(estimator.weights_) - (weight * (means + middle)).sum(axis=1) / 2, steps)


SINGLE_SCORES: ByType[Callable[[Any, Steps], Affine]] = ByType(
    {DECISION_FUNCTIONS: coefficients, SUPPORT_VECTORS: support_vector_coefficients}
)


def stacked(estimators: list[Any], steps: Steps) -> Affine:
    """One row for each binary estimator: its decision_function, through any affine steps of its own."""
    weights, biases = [], []
    for estimator in estimators:
        own_steps, final = unwrap(estimator)
        if (rule := SINGLE_SCORES.unchanged(final)) is None:
            raise NotExactError(f"The inner {type(final).__name__} has no linear decision_function.")
        form = rule(final, steps)
        weights.append(pull_through(own_steps, as_floats(form.weight, "coef_"), None))
        origin = np.zeros_like(weights[-1])
        if own_steps and hasattr(own_steps[0], "feature_names_in_"):
            origin = Columns.named(own_steps[0].feature_names_in_).frame(origin)
        biases.append(form.bias + form.weight @ as_floats(transformed(own_steps, origin), "a step's output")[0])
    return Affine(np.vstack(weights), np.concatenate(biases), steps)


def _sgd_level(estimator: Any, chance: float) -> float:
    return 2 * chance - 1 if estimator.loss == "modified_huber" else logit(chance)


# The score, or the second's lead over the first, at which the second class has a given probability.
LEVELS: ByType[Callable[[Any, float], float]] = ByType({
    f"{LOGISTIC}; {NAIVE_BAYES}; {PERCEPTRONS}; sklearn.mixture: GaussianMixture; sklearn.neighbors: NearestCentroid":
        lambda estimator, chance: logit(chance),
    "sklearn.linear_model: SGDClassifier": _sgd_level,
    "sklearn.multiclass: OneVsRestClassifier":
        lambda wrapper, chance: level_of_chance(unwrap(wrapper.estimators_[0], frozenset())[1], chance),
})  # fmt: skip


def level_of_chance(estimator: Any, chance: float) -> float:
    if (level := LEVELS.unchanged(estimator, frozenset())) is None:
        raise NotExactError(f"The probabilities of {type(estimator).__name__} are no known function of its scores.")
    return level(estimator, chance)


def thresholded(wrapper: Any, steps: Steps) -> Affine:
    inner, (level, is_chance, is_of_second) = unwrap(inner_of(wrapper), frozenset())[1], own_threshold(wrapper)
    if is_chance and not 0 < level < 1:
        raise NotExactError(f"With the threshold {level}, the rounding of the probabilities decides.")
    form, level = stacked([inner], steps), level_of_chance(inner, level) if is_chance else level
    return (
        tie_to_second(replace(form, bias=form.bias - level)) if is_of_second else replace(form, bias=form.bias + level)
    )
