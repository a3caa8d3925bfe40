"""What the library asks of every model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Bools, Floats, Ints
from ..basics.classes import Classes
from ..basics.errors import NotExactError
from ..basics.progress import Advance, silently
from ..forms.planar import PlaneForm, Planes, Stage
from ..space.tables import frame_library, numbers_of, rows_of
from ..space.window import Window
from .outputs import Labels, Scores

BATCH_VALUES = 2**19  # of a batch's widest array, so that it stays in the cache
MOST_BATCH_VALUES = 2**25


class Affine(NamedTuple):
    """Scores that are affine in the whole input space."""

    weight: Floats  # (classes, numeric features), in the order of the classifier's window
    scores: Callable[[Any], Floats]  # from a batch of users' inputs


class Classifier(ABC):
    """A model seen through a window."""

    window: Window  # on the model's own input space, with the features in its order
    reading: Scores | Labels
    device: Any = "cpu"
    width = 128  # how many values the model holds for each input, roughly

    @abstractmethod
    def outputs(self, inputs: Any) -> Array:
        """The model's own answers, one row an input."""

    @property
    def classes(self) -> Classes:
        return self.reading.classes

    @property
    def is_softmax(self) -> bool:
        """Whether the probabilities are the softmax of the scores of `form`."""
        return isinstance(self.reading, Scores) and self.reading.kind == "logits" and not self.reading.cut

    def planes(self) -> Floats:
        """The form of a linear model. Raises NotExactError for all others."""
        raise self.opaque()

    def form(self) -> PlaneForm:
        """The model on the window's plane, from its parameters. Raises NotExactError."""
        return Planes(self.planes())

    def affine(self) -> Affine:
        """A linear model in its whole input space. Raises NotExactError for all others."""
        raise self.opaque()

    def opaque(self) -> NotExactError:
        return NotExactError("The model does not show its parameters.")

    def confirm(self, points: Floats, winners: Ints) -> None:
        """Raise NotExactError unless the model gives these winners, at points away from the boundaries."""
        if (self.winners_at(points) != winners).any():
            raise self.mismatch()

    def mismatch(self) -> NotExactError:
        return NotExactError("The model's own answers do not follow from the parameters and operations that it shows.")

    def evaluating(self) -> AbstractContextManager[None]:
        """Wraps many calls, so that a model is put into evaluation mode once."""
        return nullcontext()

    def require_pointwise(self) -> None:  # noqa: B027
        """Before sampling a model, refuse it if its answer at a point is not its own."""

    def inputs(self, points: Floats) -> Any:
        """What the model takes, at window coordinates."""
        return self.window.numbers_at(points)

    def accept(self, X: Any) -> Any:
        """What the model takes, from users' data."""
        table = self.window.table(X)
        return (table if isinstance(table, np.ndarray) else table.toarray()).reshape(-1, *self.window.origin.shape)

    def scores(self, inputs: Any) -> Any:
        return self._scored().scores(self.outputs(inputs))

    def probabilities(self, inputs: Any) -> Any:
        import torch

        return self._scored().probabilities(torch.tensor(self.outputs(inputs), dtype=torch.float64, device="cpu"))

    def _scored(self) -> Scores:
        if isinstance(self.reading, Labels):
            raise ValueError("This model gives only labels, so it has no scores or probabilities to show.")
        return self.reading

    def winners(self, inputs: Any) -> Ints:
        return self.reading.winners(self.outputs(inputs))

    def batch_size(self, values: int = BATCH_VALUES) -> int:
        width = max(self.width, self.window.origin.size)
        return max(values // width, min(64, MOST_BATCH_VALUES // width), 1)

    def winners_at(self, points: Floats, advance: Advance = silently) -> Ints:
        winners, step = np.empty(len(points), np.intp), self.batch_size()
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            winners[start : start + step] = self.winners(self.inputs(batch))
            advance(len(batch))
        return winners

    def predict(self, X: Any) -> Array:
        """The labels of users' data."""
        X, step = X if frame_library(X) else numbers_of(X), self.batch_size()
        batches = [
            self.winners(self.accept(rows_of(X, slice(start, start + step)))) for start in range(0, X.shape[0], step)
        ]
        return self.classes.take(np.concatenate(batches))


def spread_points(window: Window, count: int) -> Floats:
    """Points that reach a window's corners, cover it evenly, and line up with nothing (a plastic-number sequence)."""
    shares = (0.31 + np.arange(count)[:, None] * np.array([0.7548776662466927, 0.5698402909980532])) % 1
    shares[1:5] = np.array([[0.002, 0.003], [0.997, 0.998], [0.004, 0.996], [0.995, 0.001]])[: count - 1]
    low, high = np.array([window.xlim, window.ylim]).T
    return low + shares * (high - low)


def cut_planes(rows: Floats, cut: float | None) -> Floats:
    """Put the first class's constant score before a single column."""
    return rows if cut is None else np.vstack([[0, 0, cut, 0], rows])


def cut_stages(stages: list[Stage], cut: float | None) -> list[Stage]:
    """The same for a network."""

    def last(activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
        column, carried = stages[-1](activations, carried, is_point)
        return np.c_[np.where(is_point, cut or 0.0, 0), column], carried

    return stages if cut is None else [*stages[:-1], last]
