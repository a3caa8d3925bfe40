"""Scores that are piecewise linear in the input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..basics.arrays import Floats, Ints, as_floats
from ..space.slice import Slice
from .affine import Affine, Centres
from .decisions import Cut
from .form import Form
from .planar import Layer, PlaneNetwork, PlaneVotes, Sites, Stage


@dataclass
class Network(Form):
    """Dense layers with ReLUs between them."""

    first: Affine
    later: list[tuple[Any, Any]]  # each layer's (inputs, outputs) weight, and its bias
    why_not_linear = "The network's ReLUs are not affine, so the model is not linear."

    @property
    def columns(self) -> int:
        return len(self.later[-1][1])

    def on(self, plane: Slice) -> PlaneNetwork:
        rows = self.first.on(plane).rows
        stages: list[Stage] = [Layer(rows[:, :2].T, rows[:, 2])]
        stages += [Layer(as_floats(weight, "A layer's weights"), bias) for weight, bias in self.later]
        return PlaneNetwork(stages, max(len(rows), *(len(bias) for _, bias in self.later)))

    def term_sizes(self, plane: Slice) -> Floats:
        sizes = self.first.term_sizes(plane)
        for weight, bias in self.later:
            sizes = np.sqrt(sizes**2 @ as_floats(weight, "A layer's weights") ** 2) + abs(bias)
        return sizes


@dataclass
class Votes(Form):
    """A score for each pair (0, 1), (0, 2), ..., which votes for the second class where it is positive."""

    pairs: Affine
    classes: int
    zero_votes_second: bool
    ties_by_sum: bool  # or else a tie of votes goes to the first class
    why_not_linear = "With three or more classes, the model votes, so it is not linear."

    def on(self, plane: Slice) -> PlaneVotes:
        return PlaneVotes(self.pairs.on(plane).rows, self.classes, self.zero_votes_second, self.ties_by_sum)


@dataclass
class Neighbours(Form):
    """The k nearest points vote for their owners."""

    points: Centres
    owners: Ints
    k: int
    bias: Floats  # (classes,): votes to start from
    why_not_linear = "A nearest-neighbour rule is not a linear model."

    def under(self, cut: Cut | None) -> "Neighbours":
        """A cut of the second class's share of the votes."""
        if cut is None:
            return self
        needed = int(np.argmax(np.arange(self.k + 1) / self.k > cut.level))
        return replace(self, bias=np.array([2.0 * needed - self.k - 1, 0]))

    def on(self, plane: Slice) -> Sites:
        return Sites(self.points.on(plane).rows, self.owners, self.k, self.bias)
