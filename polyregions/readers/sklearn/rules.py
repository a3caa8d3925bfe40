"""Which rule reads which of scikit-learn's estimators, and where a threshold falls on its scores."""

from collections.abc import Callable
from typing import Any

from ...basics.errors import NotExactError
from ...forms.decisions import Cut, logit
from ...forms.form import Form
from ..types import PROBABILITIES, ByType
from . import ensembles, linear, piecewise
from .steps import PipelineSteps

Rule = Callable[[Any, PipelineSteps], Form]

AVERAGES = (
    "sklearn.tree: DecisionTreeClassifier ExtraTreeClassifier; imblearn.ensemble: BalancedRandomForestClassifier;"
    "sklearn.ensemble: RandomForestClassifier ExtraTreesClassifier BaggingClassifier"
)
MEANS = (
    "sklearn.tree: DecisionTreeRegressor ExtraTreeRegressor;"
    "sklearn.ensemble: RandomForestRegressor ExtraTreesRegressor BaggingRegressor"
)
GRADIENTS = "sklearn.ensemble: GradientBoostingClassifier GradientBoostingRegressor"
HISTOGRAMS = "sklearn.ensemble: HistGradientBoostingClassifier HistGradientBoostingRegressor"
NEIGHBOURS = "sklearn.neighbors: KNeighborsClassifier"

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
    NEIGHBOURS: piecewise.neighbours,
    f"{AVERAGES}; {MEANS}": ensembles.average,
    GRADIENTS: ensembles.gradient_boosting,
    HISTOGRAMS: ensembles.histogram_boosting,
    "sklearn.ensemble: AdaBoostClassifier": ensembles.ada_boost,
    "sklearn.ensemble: IsolationForest": ensembles.isolation_forest,
})  # fmt: skip

# The score, or the second's lead over the first, at which the second class's probability or a prediction is reached.
LEVELS: ByType[Callable[[Any, float], float]] = ByType({
    f"{linear.REGRESSORS}; {MEANS}; {NEIGHBOURS}; sklearn.neural_network: MLPRegressor": lambda _, level: level,
    AVERAGES: lambda ensemble, chance: (2 * chance - 1) * len(ensembles.members_of(ensemble)),
    f"{GRADIENTS}; {HISTOGRAMS}": ensembles.level_of_link,
    "sklearn.ensemble: AdaBoostClassifier": lambda model, chance: logit(chance) * model.estimator_weights_.sum() / 2,
})  # fmt: skip

MEDIANS = ByType({"sklearn.ensemble: AdaBoostRegressor": True})
BY_PROBABILITIES = ByType({f"{AVERAGES}; {NEIGHBOURS}": True})  # whose predict may call predict_proba


def form_at(final: Any, steps: PipelineSteps, classes: int, threshold: float | None) -> Form:
    """The threshold cuts a regressor's prediction, or the second class's probability."""
    if threshold is not None and MEDIANS.unchanged(final):
        return ensembles.ada_boost_median(final, steps, threshold)
    unused = PROBABILITIES if threshold is None and not BY_PROBABILITIES.get(final) else frozenset()
    if (rule := RULES.unchanged(final, unused)) is None:
        fault = "replaces methods of its base class" if RULES.get(final) else "has no exact form that is known"
        raise NotExactError(f"{type(final).__name__} {fault}.")
    if threshold is None:
        form = rule(final, steps)
        return form.under(Cut(0.0) if form.columns == 1 < classes else None)
    form = (linear.centroid_discriminant if rule is linear.nearest_centroid else rule)(final, steps)
    level = (LEVELS.get(final) or linear.level_of_chance)(final, threshold)
    return form.under(Cut(level, is_relative=form.columns == 2))
