"""What the library knows of every model. It is read once, with no window."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ..basics.arrays import Array, Ints
from ..basics.classes import Classes
from ..forms.decisions import Decision, Scores
from ..forms.form import Form
from ..space.frames import copied_rows
from .features import Features

BATCH_VALUES = 2**19  # of a batch's widest array, so that it stays in the cache
MOST_BATCH_VALUES = 2**25


class Model(ABC):
    """Rows are the user's inputs, as `Features` takes them."""

    features: Features
    device: Any = "cpu"
    parameter_count = 0  # as far as each input meets them all
    is_only_parameters = False  # whether there is nothing to the model but its form, and so nothing to ask

    @property
    @abstractmethod
    def decision(self) -> Decision:
        """How the outputs become classes."""

    @abstractmethod
    def outputs(self, rows: Any) -> Array:
        """The model's own answers, with shape (n, columns)."""

    @abstractmethod
    def form(self) -> Form:
        """A score for each class, from the parameters, and not yet verified. Raises NotExactError."""

    @property
    def classes(self) -> Classes:
        return self.decision.classes

    @property
    def width(self) -> int:
        """How many values the model holds for each input, roughly."""
        is_counted = isinstance(self.decision, Scores) or not self.decision.is_open
        return max(16, len(self.classes)) if is_counted else 128

    @property
    def epsilon(self) -> float:
        """Of the coarsest type that the model computes in."""
        return float(np.finfo(self.features.holders[0].dtype).eps)

    @property
    def coarsest_epsilon(self) -> float:
        """Of the coarsest type that it may be using unseen. For all that is known, that is bfloat16."""
        return 2.0**-7

    @property
    def is_coarse(self) -> bool:
        """Whether it is known to compute in 16 bits."""
        return False

    @property
    def is_pointwise(self) -> bool:
        """Whether it is known, without asking, that its answer for an input depends on nothing else."""
        return self.is_only_parameters

    @property
    def gives_form_scores(self) -> bool:
        """Whether the outputs are the very scores of the form."""
        return False

    @property
    def shows_form_scores(self) -> bool:
        """Whether a grid of scores may come from the form."""
        return self.gives_form_scores

    @property
    def is_softmax(self) -> bool:
        """Whether the probabilities are the softmax of the form's scores."""
        decision = self.decision
        return isinstance(decision, Scores) and decision.kind == "logits" and not (decision.cut and decision.cut.level)

    @property
    def gives_probabilities(self) -> bool:
        return isinstance(self.decision, Scores) and self.decision.kind != "values"

    @property
    def duels(self) -> Callable[[Any], Array] | None:
        """For a vote among pairs of classes: from rows to each pair's score, which is positive for its first class."""
        return None

    def running(self) -> AbstractContextManager[Any]:
        """Wraps many calls, so that a model is put into evaluation mode once."""
        return nullcontext()

    def at_full_precision(self) -> AbstractContextManager[Any]:
        """Wraps calls that must not trade digits for speed."""
        return nullcontext()

    def sample(self, most: int) -> Array:
        """The outputs for up to so many example inputs."""
        return self.features.meter.sample(lambda count: self.outputs(self.features.examples.draw(count)), most)

    def winners(self, rows: Any) -> Ints:
        return self.decision.winners(self.outputs(rows))

    def scores(self, rows: Any) -> Any:
        return self._scored().scores(self.outputs(rows))

    def probabilities(self, rows: Any) -> Any:
        import torch

        return self._scored().probabilities(torch.tensor(self.outputs(rows), dtype=torch.float64, device="cpu"))

    def _scored(self) -> Scores:
        if not isinstance(self.decision, Scores):
            raise ValueError("This model gives only labels, so it has no scores or probabilities to show.")
        return self.decision

    def batch_size(self, values: int = BATCH_VALUES) -> int:
        width = max(self.width, self.features.size)
        return max(values // width, min(64, MOST_BATCH_VALUES // width), 1)

    def winners_of(self, rows: Any) -> Ints:
        """For the user's own rows, however many."""
        step = self.batch_size()
        with self.running():
            batches = [
                self.winners(copied_rows(rows, slice(first, first + step))) for first in range(0, rows.shape[0], step)
            ]
        return np.concatenate(batches)
