"""LightGBM, from its text model."""

import re
from functools import cached_property
from typing import Any

import numpy as np

from ...basics.arrays import Array, is_instance
from ...basics.classes import is_missing
from ...basics.errors import NotExactError
from ...forms.trees import Trees, TreeSum
from ...space.frames import categories_in
from ..features import Codes
from ..sklearn.steps import PipelineSteps
from .booster import Booster, Objective, given_names

OBJECTIVES: dict[str, Any] = {
    "binary": ("probability", "logit"),
    "cross_entropy": ("probability", "logit"),
    "multiclass": ("probabilities", "softmax"),
    "multiclassova": ("probabilities", None),
    "custom": ("unknown", "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], ("values", "log")),
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg"],
        ("values", "identity"),
    ),
}
IS_CATEGORICAL, DEFAULT_LEFT, MISSING_TYPE = 1, 2, 12  # the bits of a split's decision_type
NOTHING_MISSING, ZERO_MISSING = 0, 4


class LightGBM(Booster):
    @cached_property
    def booster(self) -> Any:
        return self.owner if is_instance(self.owner, "lightgbm", "Booster") else self.owner.booster_

    @cached_property
    def _header(self) -> dict[str, str]:
        lines = self.booster.model_to_string(num_iteration=1).partition("\n\n")[0].splitlines()
        return {name: value for name, _, value in (line.partition("=") for line in lines)}

    @cached_property
    def objective(self) -> Objective:
        name, *options = self._header.get("objective", "custom").split()
        gives, link = OBJECTIVES.get(name, ("values", None))
        gain = next((float(option.partition(":")[2]) for option in options if option.startswith("sigmoid:")), 1.0)
        return Objective(" ".join([name, *options]), gives, None if "sqrt" in options else link, gain)

    def declared(self) -> tuple[int | None, list[Any] | None]:
        return self.booster.num_feature(), given_names(self.booster.feature_name(), "Column_")

    def codes(self) -> Codes:
        """A number's range is in brackets, and a category lists its codes."""
        ranges = self._header["feature_infos"].split()
        return {column: None for column, known in enumerate(ranges) if known[0] != "[" and known != "none"}

    def trees(self, steps: PipelineSteps) -> TreeSum:
        text = self.booster.model_to_string().partition("end of trees")[0]  # up to any best iteration, as in predict
        if "\nis_linear=1" in text:
            raise NotExactError("LightGBM's linear_tree=True is not read.")
        if self.owner is not self.booster and self.owner.get_params().get("pred_early_stop"):
            raise NotExactError("LightGBM's pred_early_stop=True is not read.")

        def lines(name: str) -> list[str]:
            return re.findall(f"\n{name}=(.*)", text)

        def column(name: str, dtype: Any) -> Array:
            return np.array(" ".join(lines(name)).split(), dtype)

        # Each tree's splits come first, and then its leaves.
        leaves = column("num_leaves", np.int64)
        sizes, scores = 2 * leaves - 1, int(self._header["num_tree_per_iteration"])
        is_split = np.tile([True, False], len(leaves)).repeat(np.stack([leaves - 1, leaves], axis=1).ravel())
        kinds, limits = column("decision_type", np.int64), column("threshold", np.float64)
        links = np.stack([column("left_child", np.int32), column("right_child", np.int32)], axis=1)
        count = len(is_split)
        nodes = Trees(
            np.full(count, -1, np.int32),
            np.zeros(count),
            np.zeros((count, 2), np.int32),
            np.zeros(count, bool),
            np.zeros((count, 1)),
            sizes,
            np.arange(len(leaves)) % scores,
        )
        features = nodes.features[is_split] = column("split_feature", np.int32)
        nodes.thresholds[is_split] = limits
        nodes.children[is_split] = np.where(links < 0, ~links + (leaves - 1).repeat(leaves - 1)[:, None], links)
        nodes.values[~is_split, 0] = column("leaf_value", np.float64)
        if "average_output" in self._header:
            nodes.values[:] *= scores / len(leaves)

        goes_first = np.where(kinds & MISSING_TYPE == NOTHING_MISSING, limits >= 0, kinds & DEFAULT_LEFT > 0)
        codes = self._held_codes(steps)
        for feature, code in codes.items():  # an ordered category is split as a number, by its code
            if code >= 0:
                is_own = (features == feature) & ((code > 0) | (kinds & MISSING_TYPE != ZERO_MISSING))
                goes_first[is_own] = code <= limits[is_own]
        if len(splits := np.flatnonzero(kinds & IS_CATEGORICAL)):
            sets = [
                (list(map(int, bounds.split())), words.split())
                for bounds, words in zip(lines("cat_boundaries"), lines("cat_threshold"))
            ]
            trees = np.unique(np.arange(len(leaves)).repeat(leaves - 1)[splits], return_inverse=True)[1]
            for split, (bounds, words) in zip(splits.tolist(), map(sets.__getitem__, trees)):
                code, place = codes[features[split]], int(limits[split])
                word = bounds[place] + code // 32
                goes_first[split] = code >= 0 and word < bounds[place + 1] and int(words[word]) >> code % 32 & 1
        nodes.missing_goes_first[is_split] = goes_first
        missing = 0.0 if (kinds & (MISSING_TYPE | IS_CATEGORICAL) == ZERO_MISSING).any() else np.nan
        bias, count = np.zeros(scores), self.booster.num_feature()
        return TreeSum(lambda: iter([nodes]), bias, count, steps, False, missing=missing, categories=list(codes))

    def _held_codes(self, steps: PipelineSteps) -> dict[int, int]:
        """-1 for what is missing or unknown."""
        categories = self.booster.pandas_categorical
        trained = dict(zip(categories_in(steps.example), categories)) if categories else {}
        columns = sorted({*self.codes(), *trained})
        codes = dict.fromkeys(columns, -1)
        for column, value in zip(columns, steps.held_values(columns)):
            if not is_missing(value) and (column not in trained or value in trained[column]):
                codes[column] = trained[column].index(value) if column in trained else int(value)
        return codes
