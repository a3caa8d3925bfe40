"""What every neutral form can do. Its space is the user's numeric features, flattened, in the user's order."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..basics.arrays import Bools, Floats
from ..basics.errors import NotExactError
from ..space.slice import Slice
from .decisions import Cut
from .planar import PlaneForm, PlaneNetwork, Planes


class Steps(Protocol):
    """What a model does to its inputs before its rule sees them. It must be affine in the features that move."""

    @property
    def is_identity(self) -> bool: ...

    def push(self, plane: Slice) -> Floats | None:
        """The plane's spanning rows in the rule's features, if those are only the inputs in some order."""

    def pull(self, weight: Floats, moving: Bools | None) -> Floats:
        """From weights on the rule's features to weights on the inputs. None moves all. Raises NotExactError."""

    def transform(self, rows: Any) -> Any:
        """The rule's features as an (n, features) array or sparse matrix, by the model's own code."""


class Linear(NamedTuple):
    """Scores that are affine in the whole input space."""

    weight: Floats  # (classes, features)
    scores: Callable[[Any], Floats]  # from rows of the user's data, whose text may matter too


class Form(ABC):
    """A model's scores, from its parameters."""

    why_not_linear = ""

    @property
    def columns(self) -> int | None:
        """How many scores there are, for a form whose scores can be cut."""
        return None

    @property
    def is_linear(self) -> bool:
        return not self.why_not_linear

    @abstractmethod
    def on(self, plane: Slice) -> PlaneForm:
        """Raises NotExactError."""

    def under(self, cut: Cut | None) -> "Form":
        """Two classes, by a cut of the last score."""
        return self if cut is None else Thresholded(self, cut)

    def linear(self, moving: Bools | None = None) -> Linear:
        """The weights are right for the features that move, which by default are all."""
        raise NotExactError(self.why_not_linear)

    def term_sizes(self, plane: Slice) -> Floats:
        """For each score, or once for all: how large the terms are that the model adds up to get it."""
        return np.zeros(1)


@dataclass
class Thresholded(Form):
    """Two classes, from linear scores or a network under a cut."""

    inner: Form
    cut: Cut

    def __post_init__(self) -> None:
        self.why_not_linear = self.inner.why_not_linear

    def on(self, plane: Slice) -> PlaneForm:
        form = self.inner.on(plane)
        if isinstance(form, Planes):
            is_constant = np.arange(4) == 2
            return Planes(np.ascontiguousarray(self.cut.scores(form.rows.T, is_constant).T))
        assert isinstance(form, PlaneNetwork)
        *hidden, last = form.stages

        def cut_stage(activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
            scores, carried = last(activations, carried, is_point)
            return self.cut.scores(scores, is_point), carried

        return form._replace(stages=[*hidden, cut_stage])

    def linear(self, moving: Bools | None = None) -> Linear:
        weight, scores = self.inner.linear(moving)
        return Linear(self.cut.scores(weight.T, False).T, lambda rows: self.cut.scores(scores(rows)))

    def term_sizes(self, plane: Slice) -> Floats:
        return self.inner.term_sizes(plane).max(keepdims=True)
