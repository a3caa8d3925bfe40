"""Scores that are piecewise linear in the input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..basics.arrays import Bools, Floats, Ints, as_floats
from ..space.slice import Slice
from .affine import Affine, Centres
from .form import Form, Steps
from .planar import PlaneNetwork, PlaneTree, PlaneVotes, Sites, Stage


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
        stages = [_layer(rows[:, :2].T, rows[:, 2]), *(_layer(*layer) for layer in self.later)]
        return PlaneNetwork(stages, max(len(rows), *(len(bias) for _, bias in self.later)))

    def term_sizes(self, plane: Slice) -> Floats:
        sizes = self.first.term_sizes(plane)
        for weight, bias in self.later:
            sizes = np.sqrt(sizes**2 @ as_floats(weight, "A layer's weights") ** 2) + abs(bias)
        return sizes


def _layer(weight: Any, bias: Any) -> Stage:
    weight = as_floats(weight, "A layer's weights")

    def stage(activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
        inputs = activations @ weight
        inputs[is_point] += bias
        return inputs, carried

    return stage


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
class Tree(Form):
    """A node leads to its first child where `float32(feature) <= threshold`. All arrays have a row for each node."""

    features: Ints
    thresholds: Floats
    children: Ints  # (nodes, 2); -1 for a leaf
    missing_goes_first: Bools
    owners: Ints
    feature_count: int
    steps: Steps
    why_not_linear = "A tree is not a linear model."

    def on(self, plane: Slice) -> PlaneTree:
        used, feature = np.unique(self.features.clip(min=0), return_inverse=True)
        selection = np.zeros((len(used), self.feature_count))
        selection[np.arange(len(used)), used] = 1
        slopes = self.steps.pull(selection, plane.moving) @ plane.directions.T
        values = as_floats(self.steps.transform(plane.numbers_at(np.zeros((1, 2)))), "A step's output")[0, used]
        rows = np.c_[slopes, values, np.zeros(len(used))][feature]
        # The comparison turns halfway between the last float32 that goes first and the next.
        thresholds = self.thresholds.clip(-3e38, 3e38)
        last = thresholds.astype(np.float32)
        last = np.where(last > thresholds, np.nextafter(last, np.float32(-np.inf)), last)
        turns = (last.astype(float) + np.nextafter(last, np.float32(np.inf))) / 2
        is_constant = ~rows[:, :2].any(axis=1)
        rows[:, 2] = np.where(is_constant, rows[:, 2].astype(np.float32) - thresholds, rows[:, 2] - turns)
        rows[:, 2] = np.where(np.isnan(rows[:, 2]), np.where(self.missing_goes_first, -1, 1), rows[:, 2])
        return PlaneTree(rows, self.children, self.owners)


@dataclass
class Neighbours(Form):
    """The owner of the nearest point wins."""

    points: Centres
    owners: Ints
    why_not_linear = "A nearest-neighbour rule is not a linear model."

    def on(self, plane: Slice) -> Sites:
        return Sites(self.points.on(plane).rows, self.owners)
