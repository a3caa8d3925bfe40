"""What an exact model is on one plane. These are all that the geometry knows of it.

An affine function is a row (a, b, c, c_low) that stands for a·x + b·y + c + c_low.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..basics.arrays import Bools, Floats, Ints

# An affine map from (activations, carried values, which rows are points) to (the next units' inputs, carried values).
# Arrays have a row for each point or direction, and a direction gets no offsets.
Stage = Callable[[Floats, Floats, Bools], tuple[Floats, Floats]]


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


class PlaneTree(NamedTuple):
    """A node leads to its second child where its function is positive. Leaves have the children -1 and a class."""

    rows: Floats
    children: Ints
    owners: Ints


class Sites(NamedTuple):
    """The largest score wins for its owner. Several scores may have one owner."""

    rows: Floats
    owners: Ints


PlaneForm = Planes | PlaneNetwork | PlaneVotes | PlaneTree | Sites
