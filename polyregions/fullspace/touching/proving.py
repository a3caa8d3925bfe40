"""Settling each question for good, by Gordan's theorem.

Each rival and each limit is a wall that the point must lie behind. Written as unit vectors over (z, 1), the walls leave
room for a point exactly if their convex hull keeps clear of zero. Non-negative least squares finds the hull's nearest
point. Either that is the way to the deepest point, or its weights add the walls up to nothing, which proves that there
is none. Both outcomes are checked here, so nothing rests on the solver.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.progress import Advance
from .chart import TOLERANCE, Chart

BATCH_VALUES = 2**17
ATTEMPTS, NUDGE = 30, 1e-12  # for walls that are so alike that the solver goes astray
ALWAYS_TRIED = 128  # walls; of more, only the nearest are, until one of the others is in the way


class Prover:
    def __init__(self, chart: Chart) -> None:
        self.chart, (self.count, self.rank) = chart, chart.slopes.shape
        self.total = self.count + int(np.isfinite(chart.limits).sum())
        self.first_walls = self.total if self.total <= ALWAYS_TRIED else min(20 + 4 * self.rank, 256, self.total)
        self.seconds = 2e-5 + 1e-8 * self.total + 2e-9 * self.first_walls * self.rank * min(self.rank, self.first_walls)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats, Floats]:
        """The chart's slopes, levels and noise, and then a row for each limit that is positive beyond it."""
        _, slopes, levels, noise, limits, *_ = self.chart
        side, axis = np.isfinite(limits).nonzero()
        if not len(side):
            return slopes, levels, noise
        signs, more = 2.0 * side - 1, np.zeros((len(side), self.rank))
        more[np.arange(len(side)), axis] = signs
        return (
            np.vstack([slopes, more]),
            np.append(levels, -signs * limits[side, axis]),
            np.vstack([noise, np.zeros((len(side), 2))]),
        )

    @cached_property
    def _squares(self) -> Floats:
        return np.vecdot(self._rows[0], self._rows[0])

    def settle(self, first: Ints, second: Ints, hints: Floats, advance: Advance) -> tuple[Bools, Floats]:
        """Whether each question has a point, and if so one. The walls nearest to its hint are tried first."""
        is_found, points = np.zeros(len(first), bool), hints.copy()
        step = max(BATCH_VALUES // max(self.first_walls * (self.rank + 2), self.total), 1 + 15 * (self.total > 2**13))
        for start in range(0, len(first), step):
            waiting, size = np.arange(start, min(start + step, len(first))), self.first_walls
            urgency = np.zeros((len(waiting), self.total))
            if size < self.total:
                urgency = self._distances(first[waiting], second[waiting], points[waiting])
            while len(waiting):
                walls = urgency.argpartition(size - 1, axis=1)[:, :size]
                has_room, points[waiting], weights = self._solve(first[waiting], second[waiting], walls)
                waiting, walls, weights = waiting[has_room], walls[has_room], weights[has_room]
                is_found[waiting] = True
                if size == self.total:
                    break
                urgency = self._distances(first[waiting], second[waiting], points[waiting])
                tried = np.take_along_axis(urgency, walls, 1)
                np.put_along_axis(urgency, walls, np.where(weights > 0, -np.inf, abs(tried) + TOLERANCE), 1)
                is_blocked = ((urgency <= 0) & (urgency > -np.inf)).any(axis=1)
                waiting, urgency, size = waiting[is_blocked], urgency[is_blocked], min(size + size // 2, self.total)
                is_found[waiting] = False
            advance(min(step, len(first) - start))
        return is_found, points

    def _distances(self, own: Ints, other: Ints, points: Floats) -> Floats:
        """How far each point lies behind every wall, less what rounding may account for."""
        (slopes, levels, noise), rows, classes = self._rows, np.arange(len(own)), slice(self.count)
        leads, squares = -(points @ slopes.T + levels), np.tile(self._squares, (len(own), 1))
        errors = np.column_stack([np.linalg.norm(points, axis=1), np.ones(len(own))]) @ noise.T
        leads[:, classes] -= leads[rows, own, None] + errors[rows, own, None]
        squares[:, classes] += self._squares[own, None] - 2 * slopes[own] @ slopes[classes].T
        leads[rows, own] = leads[rows, other] = np.inf
        return (leads - errors) / np.sqrt(squares.clip(min=1e-16))

    def _solve(self, own: Ints, other: Ints, walls: Ints) -> tuple[Bools, Floats, Floats]:
        """Whether these walls leave room, a point there, and the weight of each wall."""
        vectors, errors, feet, scales = self._vectors(own, other, walls)
        has_room, nearest, weights = _gordan(vectors, errors)
        reach = np.divide(scales, nearest[:, -1], out=np.zeros(len(own)), where=has_room)
        return has_room, self.onto_tie(feet + nearest[:, :-1] * reach[:, None], own, other), weights[:, :-1]

    def onto_tie(self, points: Floats, own: Ints, other: Ints) -> Floats:
        slopes, levels = self.chart.slopes, self.chart.levels
        tie = slopes[own] - slopes[other]
        excess = np.vecdot(tie, points) + (levels[own] - levels[other])
        return points - tie * (excess / np.vecdot(tie, tie).clip(min=1e-300))[:, None]

    def _vectors(self, own: Ints, other: Ints, walls: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """The walls along the tie as unit vectors over ((z - foot) / scale, 1), and how far rounding may turn each.

        A last wall keeps that 1 positive.
        """
        (slopes, levels, noise), is_rival = self._rows, walls < self.count
        normals = is_rival[..., None] * slopes[own, None] - slopes[walls]
        doubts = is_rival[..., None] * noise[own, None] + noise[walls]
        tie, feet = slopes[own] - slopes[other], self.onto_tie(np.zeros((len(own), self.rank)), own, other)
        offsets = is_rival * levels[own, None] - levels[walls] + (normals @ feet[..., None])[..., 0]
        shares = normals @ (tie / np.vecdot(tie, tie).clip(min=1e-300)[:, None])[..., None]
        normals -= shares * tie[:, None]
        doubts += abs(shares) * (noise[own] + noise[other])[:, None]
        offsets -= doubts[..., 1] + doubts[..., 0] * np.linalg.norm(feet, axis=1)[:, None]  # room that rounding made

        lengths, is_own = np.sqrt(np.vecdot(normals, normals)), (walls == own[:, None]) | (walls == other[:, None])
        is_level = is_own | (lengths <= 4 * doubts[..., 0])  # parallel to the tie, so it holds all over it or nowhere
        normals[is_level], lengths[is_level], doubts[is_level] = 0, 0, 0
        offsets = np.where(is_level, np.where(is_own | (offsets > 0), 1.0, -1.0), offsets)
        # The room lies at least as far off as the farthest wall that the foot is beyond.
        scales = np.maximum((-offsets / np.where(is_level, np.inf, lengths)).max(axis=1), 1)
        offsets /= scales[:, None]
        sizes = np.hypot(lengths, offsets)

        vectors, errors = (
            np.zeros((len(own), walls.shape[1] + 1, self.rank + 1)),
            np.zeros((len(own), walls.shape[1] + 1)),
        )
        vectors[:, :-1, :-1], vectors[:, :-1, -1] = normals / sizes[..., None], offsets / sizes
        vectors[:, -1, -1] = 1
        errors[:, :-1] = doubts[..., 0] / sizes
        return vectors, errors, feet, scales


def _gordan(vectors: Floats, errors: Floats, attempt: int = 0) -> tuple[Bools, Floats, Floats]:
    """For each set of walls: whether there is a direction behind all, that direction, and the walls' weights."""
    from scipy.optimize import nnls

    matrices = np.concatenate([vectors, np.ones((*errors.shape, 1))], axis=2)  # so that the weights add up to about 1
    if attempt:
        matrices += NUDGE * np.random.default_rng(attempt).normal(size=matrices.shape)
    target, weights = np.eye(matrices.shape[2])[-1], np.ones(errors.shape)
    for place, matrix in enumerate(matrices):
        with suppress(RuntimeError):  # it goes in circles
            weights[place] = nnls(matrix.T, target, maxiter=30 * len(matrix))[0]
    weights /= weights.sum(axis=1, keepdims=True)
    nearest = (weights[:, None] @ vectors)[:, 0]
    has_room = np.linalg.norm(nearest, axis=1) > TOLERANCE + np.vecdot(weights, errors)

    def depths() -> Floats:
        return (vectors @ nearest[:, :, None]).min(axis=(1, 2))

    for thin in np.flatnonzero(has_room & (depths() < 0.9 * np.vecdot(nearest, nearest))):
        # In a thin region the sum has lost its digits. The walls that it rests on still give the direction.
        touched = vectors[thin, weights[thin] > 0]
        nearest[thin] = np.linalg.lstsq(touched, np.ones(len(touched)), rcond=1e-14)[0]
    if len(failed := np.flatnonzero(has_room & ~(depths() > TOLERANCE / 100 * np.linalg.norm(nearest, axis=1)))):
        if attempt == ATTEMPTS:
            raise ArithmeticError("A pair of classes could not be settled. Please report this model.")
        has_room[failed], nearest[failed], weights[failed] = _gordan(vectors[failed], errors[failed], attempt + 1)
    return has_room, nearest, weights
