"""Scores that are affine in the input: a weight and a bias, or the distances to centres."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..basics.arrays import Bools, Floats, as_floats, require_finite
from ..basics.errors import NotExactError
from ..space.slice import Slice
from .centres import anchor_of, centre_planes
from .form import Form, Linear, Steps
from .planar import Planes

CHUNK_VALUES = 2**17


@dataclass
class Affine(Form):
    weight: Any  # (scores, the rule's features), as it came: a converted copy of a large head would double its memory
    bias: Floats  # minus infinity masks a score
    steps: Steps

    @property
    def columns(self) -> int:
        return len(self.bias)

    def on(self, plane: Slice) -> Planes:
        rows = np.zeros((len(self.bias), 4))
        if plane.is_bare and self.steps.is_identity:
            weight = as_floats(self.weight, "weight")
            rows[:, 0], rows[:, 1] = weight[:, 0], weight[:, 1]
        elif (spanning := self.steps.push(plane)) is None:
            weight = as_floats(self.weight, "weight")
            rows[:, :2] = self.steps.pull(weight, plane.moving) @ plane.directions.T
            rows[:, 2] = weight @ known_features(self.steps, plane, np.zeros((1, 2)))[0]
        else:
            rows[:, :3] = product(self.weight, require_known(spanning).T)
        if not np.isfinite(rows).all():
            require_finite(as_floats(self.weight, "weight"), "weight")
            raise ValueError("The scores overflow float64 on this window's plane. Scale the weights down.")
        rows[:, 2] += self.bias
        return Planes(rows)

    def linear(self, moving: Bools | None = None) -> Linear:
        weight = as_floats(self.weight, "weight")
        require_finite(weight, "weight")
        return Linear(self.steps.pull(weight, moving), lambda rows: self.steps.transform(rows) @ weight.T + self.bias)

    def term_sizes(self, plane: Slice) -> Floats:
        largest = abs(known_features(self.steps, plane, plane.spread_points(5))).max(axis=0)
        return abs(as_floats(self.weight, "weight")) @ largest + abs(self.bias)


@dataclass
class Centres(Form):
    """The scores `bonus - |(z - centre) / unit|²`, less the part that all share."""

    centres: Floats  # (scores, the rule's features)
    steps: Steps
    bonus: Floats | float = 0.0
    unit: Floats | float = 1.0

    @property
    def columns(self) -> int:
        return len(self.centres)

    def on(self, plane: Slice) -> Planes:
        self.steps.pull(np.ones_like(self.centres[:1], float), plane.moving)  # refuse a curved step before it is run
        anchor = anchor_of(plane)
        offsets = (self.centres - known_features(self.steps, plane, anchor[None])) / self.unit
        slopes = self.steps.pull(2 * offsets / self.unit, plane.moving) @ plane.directions.T
        return Planes(centre_planes(slopes, offsets, self.bonus, anchor))

    def linear(self, moving: Bools | None = None) -> Linear:
        middle = self.centres.mean(axis=0, dtype=float)
        offsets = (self.centres - middle) / self.unit
        weight, bias = 2 * offsets / self.unit, self.bonus - (offsets**2).sum(axis=1)
        return Linear(
            self.steps.pull(weight, moving), lambda rows: (self.steps.transform(rows) - middle) @ weight.T + bias
        )

    def term_sizes(self, plane: Slice) -> Floats:
        """Models expand the square."""
        features = known_features(self.steps, plane, plane.spread_points(5))
        return ((features / self.unit) ** 2).sum(axis=1).max() + ((self.centres / self.unit) ** 2).sum(axis=1)


def known_features(steps: Steps, plane: Slice, points: Floats) -> Floats:
    return require_known(as_floats(steps.transform(plane.numbers_at(points)), "A step's output"))


def require_known(features: Floats) -> Floats:
    if np.isnan(features).any():
        raise NotExactError("The window holds a feature at NaN, and no step fills it in before the scores.")
    return features


def product(weight: Any, columns: Floats) -> Floats:
    """weight @ columns in float64, converting a few rows at a time."""
    result, vectors = np.empty((weight.shape[0], columns.shape[1])), np.ascontiguousarray(columns.T)
    step = max(1, CHUNK_VALUES // weight.shape[1], len(vectors))
    is_thin = len(vectors) <= 3 and weight.shape[1] >= 256  # a matrix product would spend its time on packing the rows
    with np.errstate(all="ignore"):
        for start in range(0, len(result), step):
            rows = as_floats(weight[start : start + step], "weight")
            result[start : start + step] = np.vecdot(rows[:, None], vectors) if is_thin else rows @ columns
    return result
