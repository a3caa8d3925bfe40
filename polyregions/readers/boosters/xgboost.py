"""XGBoost, from its JSON model."""

import json
import math
import sys
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ...basics.arrays import Array, is_instance, is_sparse
from ...basics.classes import Label, is_missing
from ...basics.errors import NotExactError
from ...forms.decisions import logit
from ...forms.trees import Trees, TreeSum
from ...space.frames import categories_in
from ..features import Codes
from ..sklearn.steps import PipelineSteps
from .booster import Booster, Objective

OBJECTIVES: dict[str, Any] = {
    "binary:logistic": ("probability", "logit"),
    "binary:logitraw": ("logit", "identity"),
    "binary:hinge": ("labels", "sign"),
    "multi:softprob": ("probabilities", "softmax"),
    "multi:softmax": ("labels", "softmax"),
    "reg:logistic": ("values", "logit"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], ("values", "log")),
    **dict.fromkeys(
        [
            *(f"reg:{name}error" for name in ("squared", "squaredlog", "pseudohuber", "absolute", "quantile")),
            *(f"rank:{name}" for name in ("ndcg", "map", "pairwise")),
        ],
        ("values", "identity"),
    ),
}


class XGBoost(Booster):
    zeros_are_missing_if_sparse = True

    @cached_property
    def is_native(self) -> bool:
        return is_instance(self.owner, "xgboost", "Booster")

    @cached_property
    def booster(self) -> Any:
        return self.owner if self.is_native else self.owner.get_booster()

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return json.loads(self.booster.save_config())["learner"]

    @property
    def _class_count(self) -> int:
        return int(self._settings["learner_model_param"]["num_class"])

    @cached_property
    def objective(self) -> Objective:
        name = self._settings["objective"]["name"]
        gives, link = OBJECTIVES.get(name, ("values", None))
        return Objective(name, "unknown" if gives == "values" and self._class_count > 1 else gives, link)

    def predict(self, inputs: Any) -> Any:
        return self.owner.predict(sys.modules["xgboost"].DMatrix(inputs, enable_categorical=True))

    def declared(self) -> tuple[int | None, list[Any] | None]:
        return self.booster.num_features(), self.booster.feature_names

    def codes(self) -> Codes:
        return {column: None for column, kind in enumerate(self.booster.feature_types or ()) if kind == "c"}

    def known_labels(self) -> Iterable[Label] | None:
        return range(max(2, self._class_count)) if self.objective.gives == "labels" else None

    def trees(self, steps: PipelineSteps) -> TreeSum:
        learner = json.loads(self.booster.save_raw("json"))["learner"]
        machine = learner["gradient_booster"]
        if machine["name"] == "gblinear":
            raise NotExactError("XGBoost's booster 'gblinear' is not read.")
        model = machine.get("gbtree", machine)["model"]
        # An estimator stops at its best iteration, and a native booster does not.
        best = None if self.is_native else learner["attributes"].get("best_iteration")
        trees = model["trees"][: None if best is None else model["iteration_indptr"][int(best) + 1]]
        if not trees or int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
            raise NotExactError("XGBoost's multi_strategy='multi_output_tree' is not read." if trees else "No trees.")

        def column(name: str, dtype: Any) -> Array:
            return np.fromiter(chain.from_iterable(tree[name] for tree in trees), dtype)

        sizes = np.array([len(tree["left_children"]) for tree in trees])
        children = np.stack([column("left_children", np.int32), column("right_children", np.int32)], axis=1)
        conditions = column("split_conditions", np.float32).astype(np.float64)  # a leaf's is its value
        missing_goes_first = column("default_left", bool)
        weights = np.array(machine.get("weight_drop", model.get("weight_drop", np.ones(len(trees))))[: len(trees)])
        nodes = Trees(
            np.where(children[:, 0] < 0, -1, column("split_indices", np.int32)),
            np.nextafter(conditions, -np.inf),  # it compares with <
            children,
            missing_goes_first,
            (conditions * weights.repeat(sizes))[:, None],
            sizes,
            np.array(model["tree_info"][: len(trees)]),
        )
        categories = list(self.codes())
        codes = _held_codes(steps, categories, model.get("cats", {}).get("enc"))
        for tree, root in zip(trees, sizes.cumsum() - sizes) if categories else ():
            bounds = [*tree["categories_segments"], len(tree["categories"])]
            for node, (start, stop) in zip(root + np.array(tree["categories_nodes"], int), pairwise(bounds)):
                if nodes.features[node] >= 0 and (code := codes[nodes.features[node]]) is not None:
                    missing_goes_first[node] = code not in tree["categories"][start:stop]

        missing = 0.0 if is_sparse(steps.example) else getattr(self.owner, "missing", None)
        bias = np.atleast_1d(json.loads(learner["learner_model_param"]["base_score"])).astype(float)
        if self.objective.link in ("logit", "log"):
            bias = np.array([(logit if self.objective.link == "logit" else math.log)(bias[0])])
        bias = np.broadcast_to(bias, max(1, self._class_count))
        count, missing = self.booster.num_features(), np.nan if missing is None else missing
        return TreeSum(lambda: iter([nodes]), bias, count, steps, True, 2.0**-23, missing, categories)


def _held_codes(steps: PipelineSteps, columns: list[int], encodings: list[Any] | None) -> dict[int, int | None]:
    """A frame's categories are recoded to those of the training data, where the model has kept them."""
    codes: dict[int, int | None] = {}
    known = categories_in(steps.example)
    for column, value in zip(columns, steps.held_values(columns)):
        if is_missing(value) or column not in known:
            codes[column] = None if is_missing(value) else int(value)
            continue
        encoding = encodings[column] if encodings else {}
        trained = encoding.get("values") or known[column]
        if encoding.get("offsets"):
            text = bytes(byte % 256 for byte in trained)
            if not text.isascii():  # it counts their characters, and cuts their bytes
                raise NotExactError("XGBoost garbles the names of categories that are not ASCII, so they are not read.")
            trained = [text[start:stop].decode() for start, stop in pairwise(encoding["offsets"])]
        codes[column] = trained.index(value) if value in trained else None
    return codes
