"""scikit-learn's affine steps, as rules by type.

A rule pulls weights on a step's outputs back to weights on its inputs. Offsets need no rule: they come from running
the real `transform` on one point.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from ..basics.arrays import Bools, Floats, as_floats
from ..basics.errors import NotExactError

Rule = TypeVar("Rule")

DECIDING_METHODS = {"predict", "decision_function", "transform", "_predict", "_decision_function"}


def type_name(estimator: Any) -> str | None:
    """The scikit-learn class whose behaviour an object has, or None if a subclass changes it."""
    for base in type(estimator).__mro__:
        if base.__module__.startswith("sklearn."):
            return None if DECIDING_METHODS & vars(estimator).keys() else base.__name__
        if DECIDING_METHODS & vars(base).keys():
            break
    return None


def by_type(rules: Mapping[str, Rule]) -> dict[str | None, Rule]:
    return {name: rule for names, rule in rules.items() for name in names.split()}


def is_skipped(step: Any) -> bool:
    return step is None or step == "passthrough"


def pull_back(step: Any, weight: Floats, moving: Bools | None = None) -> Floats:
    """`moving` marks the input columns that vary, where that is known. Steps on the others need not be affine."""
    if is_skipped(step):
        return weight
    name = type_name(step)
    if name == "FrozenEstimator":
        return pull_back(step.estimator, weight, moving)
    if name == "Pipeline":
        return pull_through([inner for _, inner in step.steps], weight, moving)
    if name == "ColumnTransformer":
        return _column_transformer(step, weight, moving)
    if name not in RULES:
        raise NotExactError(f"The step {type(step).__name__} is not affine.")
    if getattr(step, "clip", False):
        raise NotExactError(f"The step {name} is not affine, because of clip=True.")
    return RULES[name](step, weight)


def categories_of(step: Any) -> dict[int, Any]:
    """The input columns that a leading ColumnTransformer encodes as categories, and the values that each may take."""
    found: dict[int, Any] = {}
    for name, part, _ in step.transformers_ if type_name(step) == "ColumnTransformer" else ():
        for inner in [inner for _, inner in part.steps] if type_name(part) == "Pipeline" else [part]:
            found.update(zip(step._transformer_to_input_indices[name], getattr(inner, "categories_", ())))
    return found


def pull_through(steps: list[Any], weight: Floats, moving: Bools | None) -> Floats:
    for position in reversed(range(len(steps))):
        weight = pull_back(steps[position], weight, moving if position == 0 else None)
    return weight


def _column_transformer(step: Any, weight: Floats, moving: Bools | None) -> Floats:
    pulled = np.zeros((len(weight), step.n_features_in_))
    for name, part, _ in step.transformers_:
        inputs, outputs = step._transformer_to_input_indices[name], weight[:, step.output_indices_[name]]
        if outputs.size and (moving is None or moving[inputs].any()):
            factor = (step.transformer_weights or {}).get(name, 1)
            np.add.at(pulled.T, inputs, factor * pull_back(part, outputs, None if moving is None else moving[inputs]).T)
    return pulled


def _union(step: Any, weight: Floats) -> Floats:
    pulled, start = np.zeros((len(weight), step.n_features_in_)), 0
    for name, part in step.transformer_list:
        if part != "drop":
            if not (is_skipped(part) or hasattr(part, "get_feature_names_out")):
                raise NotExactError(f"The step {type(part).__name__} does not say how many outputs it has.")
            stop = start + (step.n_features_in_ if is_skipped(part) else len(part.get_feature_names_out()))
            pulled += (step.transformer_weights or {}).get(name, 1) * pull_back(part, weight[:, start:stop])
            start = stop
    return pulled


def _scattered(weight: Floats, kept: Bools) -> Floats:
    pulled = np.zeros((len(weight), len(kept)))
    pulled[:, kept] = weight[:, : kept.sum()]
    return pulled


def _imputer(step: Any, weight: Floats) -> Floats:
    if isinstance(step.missing_values, int | float | str) and step.missing_values == step.missing_values:
        raise NotExactError(f"The step SimpleImputer is not affine, because it replaces {step.missing_values!r}.")
    # Columns that were empty are dropped. Indicator columns come last, and are constant on finite input.
    return _scattered(weight, (step.statistics_ == step.statistics_) | step.keep_empty_features)


def _principal_components(step: Any, weight: Floats) -> Floats:
    if step.whiten:
        weight = weight / np.sqrt(step.explained_variance_).clip(min=np.finfo(step.explained_variance_.dtype).eps)
    return weight @ step.components_


def _identity(step: Any, weight: Floats) -> Floats:
    if step.func is not None:
        raise NotExactError("The step FunctionTransformer is not known to be affine.")
    return weight


RULES: dict[str | None, Callable[[Any, Floats], Floats]] = by_type({
    "StandardScaler RobustScaler MaxAbsScaler":
        lambda step, weight: weight if step.scale_ is None else weight / step.scale_,
    "MinMaxScaler": lambda step, weight: weight * step.scale_,
    "PCA IncrementalPCA": _principal_components,
    "TruncatedSVD FastICA GaussianRandomProjection SparseRandomProjection":
        lambda step, weight: as_floats(weight @ step.components_, "components_"),
    "LinearDiscriminantAnalysis": lambda step, weight: weight @ step.scalings_[:, : weight.shape[1]].T,
    "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect VarianceThreshold "
    "SelectFromModel RFE RFECV SequentialFeatureSelector": lambda step, weight: _scattered(weight, step.get_support()),
    "SimpleImputer": _imputer,
    "FeatureUnion": _union,
    "FunctionTransformer": _identity,
})  # fmt: skip
