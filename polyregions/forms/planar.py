"""What an exact model is on one plane. These are all that the geometry knows of it.

An affine function is a row (a, b, c, c_low) that stands for a·x + b·y + c + c_low.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.arrays import Bools, Floats, Ints

# An affine map from (activations, carried values, which rows are points) to (the next units' inputs, carried values).
# Arrays have a row for each point or direction, and a direction gets no offsets.
Stage = Callable[[Floats, Floats, Bools], tuple[Floats, Floats]]


@dataclass
class Layer:
    """A stage that is one matrix, and carries nothing."""

    weight: Floats  # (inputs, outputs)
    bias: Floats

    def __call__(self, activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
        inputs = activations @ self.weight
        inputs[is_point] += self.bias
        return inputs, carried


class Planes(NamedTuple):
    """One score a class. The largest wins, and ties go to the first."""

    rows: Floats  # (classes, 4)

    def scores(self, points: Floats) -> Floats:
        return points @ self.rows[:, :2].T + (self.rows[:, 2] + self.rows[:, 3])

    def winners(self, scores: Floats) -> Ints:
        return scores.argmax(axis=1)


class PlaneNetwork(NamedTuple):
    """Affine stages with ReLUs between them. The first takes window coordinates, and the last gives the scores."""

    stages: list[Stage]
    width: int  # the most values that a stage holds for one row

    def scores(self, points: Floats) -> Floats:
        activations, carried = points, np.zeros((len(points), 0))
        for stage in self.stages:
            inputs, carried = stage(activations, carried, np.ones(len(points), bool))
            activations = inputs.clip(min=0)
        return inputs

    def winners(self, scores: Floats) -> Ints:
        """Scores that agree to about 14 digits count as tied."""
        best = scores.max(axis=1, keepdims=True)
        return (scores >= best - 2.0**-46 * abs(best).max()).argmax(axis=1)


class PlaneVotes(NamedTuple):
    """A function for each pair (0, 1), (0, 2), ..., which votes for the second class where it is positive."""

    rows: Floats
    classes: int
    zero_votes_second: bool
    ties_by_sum: bool  # or else a tie of votes goes to the first class


LEAF = -1
FEATURE, FIRST, SECOND = range(3)  # the columns of links
ROOT, FIRST_SCORE = range(2)  # the columns of roots


class SplitTrees(NamedTuple):
    """A node leads to its first child where `direction · (x, y) <= level`, with its feature's direction."""

    links: Ints  # (nodes, 3): its feature or LEAF, and its children, counted from the root
    levels: Floats  # (nodes,)
    values: Floats  # (nodes, 1 or classes): what a leaf adds
    roots: Ints  # (trees, 2): where each starts, and the score that its first column of values goes to


class PlaneTrees(NamedTuple):
    """The largest sum wins."""

    directions: Floats  # (features, 2): the larger part of each is ±1, unless the feature is held
    batches: Callable[[Floats], Iterator[SplitTrees]]  # given the least distance that counts along each direction
    bias: Floats  # (classes,)
    epsilon: float  # of the model's sums; 0 if only the adding rounds, and ties go to the first class


class Sites(NamedTuple):
    """The k largest scores vote for their owners, and a tie of votes goes to the first class."""

    rows: Floats  # (sites, 4)
    owners: Ints  # (sites,)
    k: int
    bias: Floats  # (classes,): votes to start from


PlaneForm = Planes | PlaneNetwork | PlaneVotes | PlaneTrees | Sites
