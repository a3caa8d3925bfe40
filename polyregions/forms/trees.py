"""A sum of decision trees. A single tree is a sum of one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..basics.arrays import Bools, Floats, Ints
from ..basics.errors import NotExactError
from ..space.slice import Slice
from .decisions import Cut
from .form import Form, Steps
from .planar import LEAF, PlaneTrees, SplitTrees

CHUNK = 256  # features that are pulled back at once
BELOW_FLOAT32 = 2**29 - 1  # the bits of a float64 that a float32 lacks


class Carrier(Steps, Protocol):
    def spanning_rows(self, plane: Slice, count: int, categories: list[int]) -> Floats:
        """The plane in the trees' `count` features. Categories, and what is missing, are NaN at its origin."""


class Trees(NamedTuple):
    """Some trees, node by node. A node leads to its first child where `feature <= threshold`."""

    features: Ints  # (nodes,): negative for a leaf
    thresholds: Floats  # (nodes,)
    children: Ints  # (nodes, 2): counted from the tree's own root
    missing_goes_first: Bools  # (nodes,)
    values: Floats  # (nodes, width): what a leaf adds to its tree's first score and those after it
    sizes: Ints  # (trees,): how many nodes each has, its root first
    first_scores: Ints  # (trees,)


@dataclass
class TreeSum(Form):
    batches: Callable[[], Iterator[Trees]]  # made on demand, because a copy of a large forest would double its memory
    bias: Floats  # (scores,)
    feature_count: int
    steps: Carrier
    is_float32: bool  # whether features are rounded to that before they are compared
    epsilon: float = 2.0**-46  # of the model's sums; 0 if only the adding rounds, and ties go to the first class
    missing: float = np.nan  # a value that counts as missing, as NaN does
    categories: list[int] = field(default_factory=list)  # features whose splits were settled for their held values
    leading: int = 0  # scores that stand before those of the trees
    why_not_linear = "Trees are not a linear model."

    @property
    def columns(self) -> int:
        return len(self.bias)

    def under(self, cut: Cut | None) -> "TreeSum":
        if cut is None:
            return self
        assert cut.is_relative == (self.columns == 2)
        epsilon = self.epsilon or (2.0**-46 if cut.level else 0.0)
        return replace(self, bias=cut.scores(self.bias[None])[0], epsilon=epsilon, leading=2 - self.columns)

    def on(self, plane: Slice) -> PlaneTrees:
        *directions, origin = self.steps.spanning_rows(plane, self.feature_count, self.categories)
        slopes = np.stack(directions, axis=1)
        return self._along(slopes, origin)

    def by_feature(self, plane: Slice) -> tuple[PlaneTrees, Ints]:
        """With levels in the raw units of the features that the plane moves, and which of those each of its own is.

        The first part of a direction is 1 or -1, or 0 for a feature that is held. Raises NotExactError.
        """
        at_zero = replace(plane, origin=np.where(plane.moving.reshape(plane.origin.shape), 0.0, plane.origin))
        origin = self.steps.spanning_rows(at_zero, self.feature_count, self.categories)[-1]
        gains, inputs = np.zeros((self.feature_count, 2)), np.zeros(self.feature_count, int)
        for start in range(0, self.feature_count, CHUNK):
            units = np.eye(min(CHUNK, self.feature_count - start), self.feature_count, start)
            pulled = self.steps.pull(units, plane.moving) * plane.moving
            if (np.count_nonzero(pulled, axis=1) > 1).any():
                raise NotExactError("A step mixes the features before the trees split them.")
            gains[start : start + CHUNK, 0], inputs[start : start + CHUNK] = (
                pulled.sum(axis=1),
                abs(pulled).argmax(axis=1),
            )
        return self._along(gains, origin), inputs

    def _along(self, slopes: Floats, origin: Floats) -> PlaneTrees:
        if slopes[self.categories].any():
            raise NotExactError("The window moves a feature that the trees take for a category.")
        scale = abs(slopes).max(axis=1)
        is_held = scale == 0
        scale[is_held] = 1
        if self.is_float32:
            with np.errstate(over="ignore"):
                origin = np.where(is_held, origin.astype(np.float32), origin)
        is_missing = np.isnan(origin) | (is_held & (origin == (np.float32 if self.is_float32 else float)(self.missing)))

        def on_plane(trees: Trees, grains: Floats) -> SplitTrees:
            features = trees.features.clip(min=LEAF)
            with np.errstate(all="ignore"):  # a leaf's threshold means nothing
                turns = _float32_turns(trees.thresholds) if self.is_float32 else trees.thresholds
                turns = _clear_of_data(turns, (grains * scale)[features], includes_threshold=not self.is_float32)
                levels = (turns - origin[features]) / scale[features]
            if is_missing.any():
                levels = np.where(is_missing[features], np.where(trees.missing_goes_first, np.inf, -np.inf), levels)
            roots = trees.sizes.cumsum() - trees.sizes
            links = np.empty((len(features), 3), np.int32)
            links[:, 0], links[:, 1:] = features, trees.children
            return SplitTrees(links, levels, trees.values, np.stack([roots, trees.first_scores + self.leading], axis=1))

        def batches(grains: Floats) -> Iterator[SplitTrees]:
            return (on_plane(trees, grains) for trees in self.batches())

        return PlaneTrees(slopes / scale[:, None], batches, self.bias, self.epsilon)


def _clear_of_data(turns: Floats, gaps: Floats, includes_threshold: bool) -> Floats:
    """Boosters split right at values that many rows have, zero above all. Those must not lie on a boundary."""
    near_zero = np.flatnonzero(abs(turns) < gaps)
    sides = np.where(turns[near_zero] < 0, -1, 1)
    turns = turns + gaps if includes_threshold else turns
    turns[near_zero] = sides * gaps[near_zero]
    return turns


def _float32_turns(thresholds: Floats) -> Floats:
    """Halfway between the last float32 that goes first and the next, which is where the comparison turns."""
    bits = thresholds.clip(-1e300, 1e300).view(np.int64)
    return ((bits - (thresholds < 0)) & ~BELOW_FLOAT32 | (BELOW_FLOAT32 + 1) // 2).view(np.float64)
