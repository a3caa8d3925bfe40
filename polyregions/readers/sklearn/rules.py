"""Which rule reads which of scikit-learn's estimators."""

from collections.abc import Callable
from typing import Any

from ...basics.errors import NotExactError
from ...forms.decisions import Cut
from ...forms.form import Form, Steps, under
from ..types import PROBABILITIES, ByType
from . import linear, piecewise
from .wrappers import THRESHOLDS, inner_of, unwrap

Rule = Callable[[Any, Steps], Form]

RULES: ByType[Rule] = ByType({
    f"{linear.DECISION_FUNCTIONS}; {linear.REGRESSORS}": linear.coefficients,
    "sklearn.naive_bayes: MultinomialNB": linear.multinomial_bayes,
    "sklearn.naive_bayes: ComplementNB": linear.complement_bayes,
    "sklearn.neighbors: NearestCentroid": linear.nearest_centroid,
    "sklearn.cluster: KMeans MiniBatchKMeans MeanShift AffinityPropagation": linear.clusters,
    "sklearn.mixture: GaussianMixture": linear.mixture,
    "sklearn.multiclass: OneVsRestClassifier": lambda wrapper, steps: linear.stacked(wrapper.estimators_, steps),
    "sklearn.model_selection: FixedThresholdClassifier TunedThresholdClassifierCV": linear.thresholded,
    linear.PERCEPTRONS: piecewise.perceptron,
    linear.SUPPORT_VECTORS: piecewise.support_vectors,
    "sklearn.multiclass: OneVsOneClassifier": piecewise.one_against_one,
    "sklearn.tree: DecisionTreeClassifier ExtraTreeClassifier DecisionTreeRegressor ExtraTreeRegressor": piecewise.tree,
    "sklearn.neighbors: KNeighborsClassifier": piecewise.nearest_neighbour,
})  # fmt: skip


def _rule_of(final: Any, unused: frozenset[str]) -> Rule:
    rule = RULES.unchanged(final, unused)
    if rule is piecewise.nearest_neighbour:  # whose predict may go by predict_proba
        rule = RULES.unchanged(final, frozenset())
    if rule is None:
        fault = "replaces methods of its base class" if RULES.get(final) else "has no exact form that is known"
        raise NotExactError(f"{type(final).__name__} {fault}.")
    return rule


def form_of_labels(final: Any, steps: Steps, classes: int) -> Form:
    form = _rule_of(final, PROBABILITIES)(final, steps)
    return under(form, Cut(0.0) if form.columns == 1 < classes else None)


def form_of_values(final: Any, steps: Steps, threshold: float) -> Form:
    """A regressor under a threshold."""
    rule = _rule_of(final, PROBABILITIES)
    return (
        piecewise.tree(final, steps, threshold) if rule is piecewise.tree else under(rule(final, steps), Cut(threshold))
    )


def form_of_chances(final: Any, steps: Steps, threshold: float) -> Form:
    """A classifier under a threshold on the second class's probability."""
    while THRESHOLDS.unchanged(final, frozenset()):  # its own threshold changes no probability
        final = unwrap(inner_of(final), frozenset())[1]
    rule = _rule_of(final, frozenset())
    if rule is piecewise.tree:
        return piecewise.tree(final, steps, threshold)
    if rule is piecewise.nearest_neighbour:  # its probabilities are 0 and 1
        return rule(final, steps)
    form = (linear.centroid_discriminant if rule is linear.nearest_centroid else rule)(final, steps)
    return under(form, linear.cut_at_chance(final, threshold, is_relative=form.columns == 2))
