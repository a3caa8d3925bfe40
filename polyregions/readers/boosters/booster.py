"""What the boosters have in common: a sum of trees, and an objective that says what it means."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from ...basics.errors import NotExactError
from ...forms.decisions import Cut, Decision, Scores, logit
from ...forms.form import Form
from ...forms.trees import TreeSum
from ..function import Predictor
from ..sklearn.steps import PipelineSteps


class Objective(NamedTuple):
    name: str
    gives: Literal["probability", "logit", "probabilities", "labels", "values", "unknown"]
    link: Literal["identity", "logit", "log", "softmax", "sign", None]  # from the output back to the sums
    gain: float = 1.0  # on the sums, before the link is undone


class Booster(Predictor):
    @property
    @abstractmethod
    def objective(self) -> Objective: ...

    @abstractmethod
    def trees(self, steps: PipelineSteps) -> TreeSum: ...

    def is_regressor(self) -> bool:
        return self.objective.gives == "values"

    def read_decision(self) -> Decision:
        gives = None if self.gives_known_labels() else self.objective.gives
        if gives == "probability":
            return Scores(1, "probabilities", self.names, 0.5 if self.threshold is None else self.threshold)
        if gives == "logit":
            return Scores(1, "logits", self.names, self.threshold)
        if gives == "probabilities":
            return Scores(self.outputs(self.features.examples.draw(2)).shape[1], gives, self.names, self.threshold)
        return super().read_decision()

    def outputs(self, rows: Any) -> Any:
        output = super().outputs(rows)
        is_single = self.gives_known_labels() or self.objective.gives not in ("probabilities", "unknown")
        if output.shape[1] > 1 and is_single and self.function == self.predict:
            raise self.several_outputs()
        return output

    def form(self) -> Form:
        cut = self.decision.cut if isinstance(self.decision, Scores) else None
        return self.form_at(PipelineSteps(self.features, []), cut.level if cut else None)

    def form_at(self, steps: PipelineSteps, threshold: float | None) -> Form:
        trees = self.trees(steps)
        if threshold is None and trees.columns > 1:
            return trees
        return trees.under(
            Cut(self.level(self.own_threshold() if threshold is None else threshold), trees.columns == 2)
        )

    def own_threshold(self) -> float:
        return 0.5

    def level(self, threshold: float) -> float:
        """The sum at which the output passes the threshold."""
        name, _, link, gain = self.objective
        if link in ("logit", "softmax"):
            return logit(threshold) / gain
        if link == "log" and threshold > 0:
            return math.log(threshold)
        if link == "identity" or (link == "sign" and 0 <= threshold < 1):
            return threshold * (link == "identity")
        raise NotExactError(f"The objective {name!r} has no known sum for the threshold {threshold}.")


def given_names(names: Iterable[Any] | None, prefix: str) -> list[Any] | None:
    """None for the names that a library makes up for an array's columns."""
    names = list(() if names is None else names)
    return None if names == [f"{prefix}{index}" for index in range(len(names))] else names
