"""scikit-learn's affine steps, as rules by type.

A rule pulls weights on a step's outputs back to weights on its inputs. Offsets need no rule: they come from running
the real `transform` on one point.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...basics.arrays import Bools, Floats, Ints, as_array, as_floats, as_numbers, is_sparse
from ...basics.errors import NotExactError
from ...forms.trees import CHUNK
from ...space.frames import column_names, columns_at, first_row, is_frame, with_numbers
from ...space.slice import Slice
from ...space.tables import numbers_of
from ..features import Features, Holder
from ..types import ByType
from .wrappers import CHAINS, FROZEN, is_skipped, links_of

COLUMN_TRANSFORMER = ByType({"sklearn.compose: ColumnTransformer": True})


class PipelineSteps:
    """The `Steps` of an estimator's form: the user's columns in the model's order, and then its transformers."""

    def __init__(self, features: Features, steps: list[Any]) -> None:
        self.features, self.steps = features, steps
        self.is_identity = not steps and features.is_identity

    def push(self, plane: Slice) -> Floats | None:
        has_text = self.features.columns and self.features.columns.held
        return None if self.steps or has_text else self.features.push(plane)

    def pull(self, weight: Floats, moving: Bools | None) -> Floats:
        return self.features.pull(pull_through(self.steps, weight, self.features.moving_columns(moving)))

    def output(self, rows: Any) -> Any:
        """What the final estimator gets."""
        return transformed(self.steps, self.features.inputs(rows, Holder(self.features.holders[0].kind)))

    def transform(self, rows: Any) -> Any:
        return _numbers(self.output(rows))

    def spanning_rows(self, plane: Slice, count: int, categories: list[int]) -> Floats:
        if (rows := self.push(plane)) is None:
            rows, output = np.zeros((3, count)), self.output(plane.numbers_at(np.zeros((1, 2))))
            for start in range(0, count, CHUNK):
                rows[:2, start : start + CHUNK] = (
                    plane.directions @ self.pull(np.eye(min(CHUNK, count - start), count, start), plane.moving).T
                )
            numeric = np.delete(np.arange(count), categories)
            rows[2, numeric] = as_array(_numbers(columns_at(output, numeric) if categories else output))[0]
        rows[2, categories] = np.nan
        return rows

    @cached_property
    def example(self) -> Any:
        """One input of the final estimator, which shows the values that are held."""
        return self.output(self.features.examples.draw(1))

    def held_values(self, columns: list[int]) -> list[Any]:
        return first_row(columns_at(self.example, columns)) if columns else []

    def examples_with(self, columns: Ints, values: Floats) -> Any:
        """Inputs of the final estimator that have these values, and are otherwise as held."""
        if len(values) > self.features.meter.left / 2:
            raise NotExactError("Reading the model takes more evaluations than max_evaluations= allows.")
        rows = self.output(self.features.examples.draw(1).repeat(len(values), axis=0))
        if is_frame(rows):
            return with_numbers(rows, [column_names(rows)[column] for column in columns], values)
        rows[:, columns] = values
        return rows


def _numbers(output: Any) -> Any:
    return numbers_of(output) if is_sparse(output) or is_frame(output) else as_numbers(output, "A step's output")


def transformed(steps: list[Any], inputs: Any) -> Any:
    for step in steps:
        inputs = step.transform(inputs)
    return inputs


def pull_back(step: Any, weight: Floats, moving: Bools | None = None) -> Floats:
    """`moving` marks the input columns that vary, where that is known. Steps on the others need not be affine."""
    if is_skipped(step):
        return weight
    if FROZEN.unchanged(step):
        return pull_back(step.estimator, weight, moving)
    if CHAINS.unchanged(step):
        return pull_through(links_of(step), weight, moving)
    if COLUMN_TRANSFORMER.unchanged(step):
        return _column_transformer(step, weight, moving)
    if (rule := RULES.unchanged(step)) is None:
        raise NotExactError(f"The step {type(step).__name__} is not affine.")
    if getattr(step, "clip", False):
        raise NotExactError(f"The step {type(step).__name__} is not affine, because of clip=True.")
    return rule(step, weight)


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


RULES: ByType[Callable[[Any, Floats], Floats]] = ByType({
    "sklearn.preprocessing: StandardScaler RobustScaler MaxAbsScaler":
        lambda step, weight: weight if step.scale_ is None else weight / step.scale_,
    "sklearn.preprocessing: MinMaxScaler": lambda step, weight: weight * step.scale_,
    "sklearn.preprocessing: FunctionTransformer": _identity,
    "sklearn.decomposition: PCA IncrementalPCA": _principal_components,
    "sklearn.decomposition: TruncatedSVD FastICA;"
    "sklearn.random_projection: GaussianRandomProjection SparseRandomProjection":
        lambda step, weight: as_floats(weight @ step.components_, "components_"),
    "sklearn.discriminant_analysis: LinearDiscriminantAnalysis":
        lambda step, weight: weight @ step.scalings_[:, : weight.shape[1]].T,
    "sklearn.feature_selection: SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect "
    "VarianceThreshold SelectFromModel RFE RFECV SequentialFeatureSelector":
        lambda step, weight: _scattered(weight, step.get_support()),
    "sklearn.impute: SimpleImputer": _imputer,
    "sklearn.pipeline: FeatureUnion": _union,
})  # fmt: skip
