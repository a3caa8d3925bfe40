"""CatBoost, from its JSON model."""

import json
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...basics.arrays import Bools, Floats, Ints, is_instance
from ...basics.classes import Label
from ...basics.errors import NotExactError
from ...forms.trees import Trees, TreeSum
from ..features import Codes
from ..sklearn.steps import PipelineSteps
from .booster import Booster, Objective, given_names

OBJECTIVES: dict[str, Any] = {
    "Logloss": ("labels", "logit"),
    "CrossEntropy": ("labels", "logit"),
    "Focal": ("labels", "logit"),
    "MultiClass": ("labels", "softmax"),
    "MultiClassOneVsAll": ("labels", None),
    "Poisson": ("values", "log"),
    "Tweedie": ("values", "log"),
}

Test = tuple[int, float]  # whether a feature, counted among the numeric ones, is above a border


class CatBoost(Booster):
    needs_integer_codes = True

    @cached_property
    def objective(self) -> Objective:
        settings = json.loads(self.owner.get_metadata().get("params", "{}"))
        name = settings.get("loss_function", {}).get("type", "unknown")
        if is_instance(self.owner, "catboost", "CatBoostClassifier"):  # perhaps with a loss of the user's
            return Objective(name, "labels", OBJECTIVES.get(name, (None, "logit"))[1])
        gives, link = OBJECTIVES.get(name, ("values", "identity"))
        is_raw = gives == "values" and not is_instance(self.owner, "catboost", "CatBoostRegressor")
        return Objective(name, gives, "identity" if is_raw else link)

    def declared(self) -> tuple[int | None, list[Any] | None]:
        if not self.owner.is_fitted():
            raise ValueError(f"This {self.name} is not fitted yet. Call fit(X, y) first.")
        return len(self.owner.feature_names_), given_names(self.owner.feature_names_, "")

    def codes(self) -> Codes:
        return dict.fromkeys(self.owner.get_cat_feature_indices())

    def gives_known_labels(self) -> bool:
        return self.objective.gives == "labels"

    def known_labels(self) -> Iterable[Label] | None:
        known = super().known_labels()
        return (0, 1) if known is None and self.gives_known_labels() else known

    @cached_property
    def _is_native(self) -> bool:
        """Whether it classifies, though its `predict` gives raw scores unless it is asked for more."""
        return self.gives_known_labels() and not hasattr(self.owner, "predict_proba")

    def predict(self, inputs: Any) -> Any:
        return self.owner.predict(inputs, prediction_type="Class") if self._is_native else self.owner.predict(inputs)

    def method(self, name: str) -> Callable[[Any], Any] | None:
        kinds = {"predict_proba": "Probability", "decision_function": "RawFormulaVal"}
        return partial(self.owner.predict, prediction_type=kinds[name]) if self._is_native else super().method(name)

    def own_threshold(self) -> float:
        return self.owner._object._get_binclass_probability_threshold()

    def trees(self, steps: PipelineSteps) -> TreeSum:
        if self.owner.get_text_feature_indices() or self.owner.get_embedding_feature_indices():
            raise NotExactError("CatBoost's text_features and embedding_features are not read.")
        with tempfile.TemporaryDirectory() as folder:  # it gives its trees only as a file
            self.owner.save_model(path := str(Path(folder, "model.json")), format="json")
            model = json.loads(Path(path).read_bytes())
        scale, bias = model["scale_and_bias"]
        bias = np.atleast_1d(bias).astype(float)
        numeric = model["features_info"].get("float_features", [])
        columns = np.array([feature["flat_feature_index"] for feature in numeric] + [-1])
        missing_goes_first = np.array([feature["nan_value_treatment"] != "AsTrue" for feature in numeric] + [True])
        if "oblivious_trees" in model:
            held = _held_splits(
                model, lambda rows: self.owner.calc_leaf_indexes(steps.examples_with(columns[:-1], rows))
            )
            trees = [_oblivious(tree, splits) for tree, splits in zip(model["oblivious_trees"], held)]
        else:
            trees = [_nested(tree) for tree in model["trees"]]
        features, borders, children, values = map(np.concatenate, zip(*trees))
        sizes = np.array([len(tree.features) for tree in trees])
        nodes = Trees(
            columns[features], borders, children, missing_goes_first[features], scale * values, sizes, 0 * sizes
        )
        bias, count = np.broadcast_to(bias, values.shape[1]), len(self.owner.feature_names_)
        return TreeSum(lambda: iter([nodes]), bias, count, steps, True, categories=list(self.codes()))


class _Tree(NamedTuple):
    features: Ints  # among the numeric ones, or -1
    borders: Floats
    children: Ints
    values: Floats


class _Held(NamedTuple):
    """A split on categories, which may be combined with tests of numbers."""

    tests: tuple[Test, ...]
    outcomes: Bools  # (2 ** tests,): by those tests' bits


def _held_splits(model: dict[str, Any], leaves_at: Callable[[Floats], Ints]) -> list[dict[int, _Held]]:
    """For each tree, by level. They go by hashes and counters, so the model is asked for each outcome of the tests."""
    info, trees = model["features_info"], model["oblivious_trees"]
    numeric = info.get("float_features", [])
    first = sum(len(each.get("borders") or ()) for each in numeric)
    first += sum(len(each.get("values") or ()) for each in info.get("categorical_features", []))
    counters = [
        tuple((part["float_feature_index"], part["border"]) for part in counter["elements"] if "border" in part)
        for counter in info.get("ctrs", [])
        for _ in counter["borders"]
    ]
    tests = [
        {
            level: counters[split["split_index"] - first] if split["split_type"] == "OnlineCtr" else ()
            for level, split in enumerate(tree["splits"] or ())
            if split["split_type"] != "FloatFeature"
        }
        for tree in trees
    ]
    rows: list[Floats] = []
    starts = {}
    for group in dict.fromkeys(group for tree in tests for group in tree.values()):
        starts[group] = len(rows)
        for bits in range(2 ** len(group)):
            rows.append(np.zeros(len(numeric)))
            for feature, border in sorted(group, key=lambda test: -test[1]):
                rows[-1][feature] = border
            for place, (feature, border) in sorted(enumerate(group), key=lambda test: test[1][1]):
                if bits >> place & 1:
                    rows[-1][feature] = np.nextafter(np.float32(border), np.float32(np.inf))
    leaves = leaves_at(np.array(rows)) if rows else np.zeros((0, len(trees)), int)
    return [
        {
            level: _Held(group, leaves[starts[group] : starts[group] + 2 ** len(group), index] >> level & 1 > 0)
            for level, group in tree.items()
        }
        for index, tree in enumerate(tests)
    ]


@cache
def _full_tree(depth: int) -> tuple[Ints, Ints, Ints]:
    """Each node's level and children, and each leaf's bit at each level."""
    nodes = np.arange(2 ** (depth + 1) - 1)
    bits = np.arange(2**depth) >> np.arange(depth)[::-1, None] & 1
    return np.log2(nodes + 1).astype(int), 2 * nodes[:, None] + [1, 2], bits


def _oblivious(tree: dict[str, Any], held: dict[int, _Held]) -> _Tree:
    """Split b sets bit b of the leaf's index."""
    splits = tree["splits"] or ()
    own = {b: (split["float_feature_index"], split["border"]) for b, split in enumerate(splits) if b not in held}
    tests = list(dict.fromkeys([*own.values(), *(test for split in held.values() for test in split.tests)]))
    levels, children, bits = _full_tree(len(tests))
    leaves = (1 << np.array(list(own), int)) @ bits[[tests.index(test) for test in own.values()]]
    for b, split in held.items():
        outcome = (1 << np.arange(len(split.tests))) @ bits[[tests.index(test) for test in split.tests]]
        leaves = leaves + (split.outcomes[outcome].astype(int) << b)
    table = np.reshape(tree["leaf_values"], (2 ** len(splits), -1))
    values = np.zeros((len(levels), table.shape[1]))
    values[-len(leaves) :] = table[leaves]
    features, borders = np.array([*tests, (-1, 0)]).T
    return _Tree(features.astype(int)[levels], borders[levels], children, values)


def _nested(root: dict[str, Any]) -> _Tree:
    nodes, rows = [root], []
    for node in nodes:
        if "split" not in node:
            rows.append((-1, 0.0, (-1, -1)))
        elif node["split"]["split_type"] == "FloatFeature":
            rows.append((node["split"]["float_feature_index"], node["split"]["border"], (len(nodes), len(nodes) + 1)))
            nodes += [node["left"], node["right"]]
        else:
            raise NotExactError("CatBoost's splits on categories are read only with grow_policy='SymmetricTree'.")
    nothing = np.zeros(np.size(nodes[-1]["value"]))
    features, borders, children = map(np.array, zip(*rows))
    return _Tree(features, borders, children, np.array([node.get("value", 0) + nothing for node in nodes]))
