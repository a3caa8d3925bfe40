"""scikit-learn's trees and their ensembles, as sums of trees."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...basics.arrays import Floats, Ints, as_array, is_instance
from ...basics.errors import NotExactError
from ...forms.decisions import Cut
from ...forms.trees import Trees, TreeSum
from ..types import ByType
from .steps import PipelineSteps

TREES = "sklearn.tree: DecisionTreeClassifier ExtraTreeClassifier DecisionTreeRegressor ExtraTreeRegressor"
PLAIN_TREES = ByType({TREES: True})
BATCH_NODES = 2**18

Leaves = Callable[[int, Floats], Floats]  # from a tree's place and its own (nodes, columns) values to what they add


def _sum_of(
    ensemble: Any,
    members: Sequence[Any],
    steps: PipelineSteps,
    leaves: Leaves,
    bias: Any,
    subsets: Sequence[Ints] | None = None,
    by_turns: bool = False,
) -> TreeSum:
    """Each member sees its subset of the features. By turns, each adds to one score, and otherwise to all."""
    if not PLAIN_TREES.unchanged(members[0], frozenset()):
        raise NotExactError(f"{type(ensemble).__name__} is exact only over trees, not {type(members[0]).__name__}.")
    bias = np.atleast_1d(bias).astype(np.float64)

    def batches() -> Iterator[Trees]:
        nodes = [member.tree_ for member in members]
        sizes = np.array([tree.node_count for tree in nodes])
        for places in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(sizes.cumsum() // BATCH_NODES)) + 1):
            states = [nodes[place].__getstate__() for place in places.tolist()]
            table = _joined([state["nodes"] for state in states])
            features = table["feature"]
            if subsets is not None:
                features = np.concatenate(
                    [np.append(subsets[place], [-1, -1])[nodes[place].feature] for place in places]
                )
            yield Trees(
                features,
                table["threshold"],
                np.stack([table["left_child"], table["right_child"]], axis=1, dtype=np.int32),
                table["missing_go_to_left"] > 0,
                np.concatenate([leaves(place, state["values"][:, 0]) for place, state in zip(places.tolist(), states)]),
                sizes[places],
                places % (len(bias) if by_turns else 1),
            )

    return TreeSum(batches, bias, ensemble.n_features_in_, steps, is_float32=True)


def _joined(records: list[Any]) -> Any:
    """numpy joins records field by field, which is many times slower than joining their bytes."""
    if len(records) == 1:
        return records[0]
    return np.concatenate([np.ascontiguousarray(each).view(np.uint8) for each in records]).view(records[0].dtype)


def _contrast(shares: Floats) -> Floats:
    """Two classes need only the second's lead."""
    return shares[:, 1:] - shares[:, :1] if shares.shape[1] == 2 else shares


def _score_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def members_of(ensemble: Any) -> list[Any]:
    return getattr(ensemble, "estimators_", [ensemble])


def average(ensemble: Any, steps: PipelineSteps) -> TreeSum:
    """A single tree, a forest, or bagging."""
    members, subsets = members_of(ensemble), getattr(ensemble, "estimators_features_", None)
    if not hasattr(ensemble, "classes_"):
        return _sum_of(ensemble, members, steps, lambda _, values: values / len(members), 0, subsets)
    count = len(ensemble.classes_)

    def leaves(place: int, shares: Floats) -> Floats:
        if shares.shape[1] < count:  # its sample lacked some classes
            shares = shares @ np.eye(count)[members[place].classes_]
        return _contrast(shares)

    form = _sum_of(ensemble, members, steps, leaves, np.zeros(_score_count(count)), subsets)
    form.epsilon = 0.0
    return form


def gradient_boosting(model: Any, steps: PipelineSteps) -> TreeSum:
    is_dummy = any(is_instance(model.init_, "sklearn.dummy", name) for name in ("DummyClassifier", "DummyRegressor"))
    if not (model.init_ == "zero" or (is_dummy and model.init_.strategy != "stratified")):
        raise NotExactError(f"{type(model).__name__} starts from init={type(model.init_).__name__}, which is not read.")
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    members = model.estimators_.ravel()
    return _sum_of(model, members, steps, lambda _, values: model.learning_rate * values, bias, by_turns=True)


def ada_boost(model: Any, steps: PipelineSteps) -> TreeSum:
    count = len(model.classes_)
    votes = _contrast(np.eye(count))

    def leaves(place: int, shares: Floats) -> Floats:
        return (model.estimator_weights_[place] * votes)[shares.argmax(axis=1)]

    return _sum_of(model, model.estimators_, steps, leaves, np.zeros(_score_count(count)))


def ada_boost_median(model: Any, steps: PipelineSteps, threshold: float) -> TreeSum:
    """The weighted median is above the threshold where more than half the weight is."""

    def leaves(place: int, values: Floats) -> Floats:
        return model.estimator_weights_[place] * np.where(values > threshold, 1, -1)

    return _sum_of(model, model.estimators_, steps, leaves, 0).under(Cut(0.0))


def isolation_forest(model: Any, steps: PipelineSteps) -> TreeSum:
    """A point is an inlier where its paths are long enough."""
    from sklearn.ensemble._iforest import _average_path_length

    usual = len(model.estimators_) * _average_path_length([model._max_samples])[0]
    if not (usual > 0 and model.offset_ < 0):
        raise NotExactError("This IsolationForest gives all points one score.")

    def leaves(place: int, _: Floats) -> Floats:
        return (model._decision_path_lengths[place] + model._average_path_length_per_tree[place] - 1)[:, None]

    subsets = model.estimators_features_ if model._max_features != model.n_features_in_ else None
    return _sum_of(model, model.estimators_, steps, leaves, usual * math.log2(-model.offset_), subsets)


def histogram_boosting(model: Any, steps: PipelineSteps) -> TreeSum:
    predictors = [predictor for iteration in model._predictors for predictor in iteration]
    table, sizes = _joined([each.nodes for each in predictors]), np.array([len(each.nodes) for each in predictors])
    is_category = np.zeros(model.n_features_in_, bool) if model.is_categorical_ is None else model.is_categorical_
    columns = np.argsort(~is_category, kind="stable")  # its encoder puts the categories first
    missing_goes_first = table["missing_go_to_left"] > 0
    if len(splits := np.flatnonzero(table["is_categorical"] > table["is_leaf"])):
        codes = as_array(model._preprocessor.transform(steps.example))[0, table["feature_idx"][splits]]
        for split, tree, code in zip(splits, sizes.cumsum().searchsorted(splits, "right"), codes.tolist()):
            if not math.isnan(code):
                words = predictors[tree].raw_left_cat_bitsets[table["bitset_idx"][split]]
                missing_goes_first[split] = words[int(code) // 32] >> int(code) % 32 & 1
    nodes = Trees(
        np.where(table["is_leaf"], -1, columns[table["feature_idx"]]),
        table["num_threshold"],
        np.stack([table["left"], table["right"]], axis=1, dtype=np.int32),
        missing_goes_first,
        table["value"][:, None],
        sizes,
        np.arange(len(sizes)) % model.n_trees_per_iteration_,
    )
    bias, categories = model._baseline_prediction.ravel(), np.flatnonzero(is_category).tolist()
    return TreeSum(partial(iter, [nodes]), bias, model.n_features_in_, steps, False, categories=categories)


def level_of_link(model: Any, threshold: float) -> float:
    """The sum of a gradient-boosted model at which its output passes the threshold."""
    with np.errstate(all="ignore"):
        level = float(model._loss.link.link(np.array([threshold]))[0])
    if not math.isfinite(level):
        raise NotExactError(f"With the loss {model.loss!r}, no output passes the threshold {threshold}.")
    return level
