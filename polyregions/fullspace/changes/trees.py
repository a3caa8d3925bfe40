"""The nearest change for trees that split the features themselves: by the leaves of one, or a search among many."""

import functools

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.errors import NotExactError
from ...basics.progress import Advance
from ...forms import planar
from ...forms.trees import TreeSum
from ...readers.view import View
from .climbing import (
    BEST,
    FEATURE,
    FIRST,
    HIGH,
    HOME,
    LEAF,
    LOW,
    NO_NODE,
    PARENT,
    SECOND,
    SLOT,
    Climb,
    Forest,
    climb_to_goal,
)
from .program import cheapest
from .question import Found, Question

ROUNDS = 60
THOROUGH = 8  # times as many before a proof, which a nearer point makes much quicker
TIED = 1e-9  # of the largest gain: sums this close are level
STEP = 2.0**-44  # of a threshold: how far beyond it a point is put
CHECKED = 64  # points at which the sums of the trees must give the model's own answers


class TreeSolver:
    batch = 2**12

    def __init__(self, question: Question, must_prove: bool) -> None:
        form = question.model.form()
        if (
            not isinstance(form, TreeSum)
            or question.model.features.makes_sparse
            or (question.points == form.missing).any()
        ):
            raise NotExactError(form.why_not_linear if not isinstance(form, TreeSum) else "A number counts as missing.")
        self.question, self.must_prove = question, must_prove
        self.trees_of = functools.lru_cache(4)(lambda view: _Trees(question, view))
        self.trees_of(next(question.alike(np.zeros(1, int)))[0])

    def solve(self, samples: Ints, advance: Advance) -> Found:
        question = self.question
        low, high = (np.full((len(samples), question.points.shape[1]), np.nan) for _ in range(2))
        is_proved = np.zeros(len(samples), bool)
        for view, places in question.alike(samples):
            trees = self.trees_of(view)
            climb_to_goal.expect(trees.interpreted_seconds * len(samples))
            for place in places:
                slots, is_proved[place] = trees.nearest(int(samples[place]), self.must_prove)
                if slots is not None:
                    low[place], high[place] = trees.starts[slots[:-1]], trees.ends[slots[:-1]]
                advance(1)

        def points_at(rows: Ints, slack: float) -> Floats:
            starts, lows, highs = question.points[samples[rows]], low[rows], high[rows]
            with np.errstate(invalid="ignore"):
                up, down = (
                    np.fmin(slack * max(STEP, 2 * question.epsilon) * abs(edge).clip(min=1e-20), (highs - lows) / 2)
                    for edge in (lows, highs)
                )
                up, down = (np.where(question.is_whole, 0.5, step) for step in (up, down))
                nearest = question.admitted(samples[rows], starts)
                points = np.where(nearest <= lows, lows + up, np.where(nearest > highs, highs - down, nearest))
            return np.where(np.isnan(lows), np.nan, question.admitted(samples[rows], points))

        return Found(points_at, is_proved)


class _Trees:
    """As one view has them. A last feature stands for all that are held, and stays in the middle of three slots."""

    def __init__(self, question: Question, view: View) -> None:
        form = view.model.form()
        assert isinstance(form, TreeSum)
        trees, inputs = form.by_feature(view.plane)
        links, levels, values, roots = _joined(list(trees.batches(np.zeros(len(inputs)))))
        self.question, self.bias, self.values = question, trees.bias, values
        features, sizes = question.points.shape[1], np.diff(roots[:, planar.ROOT], append=len(levels))
        self.first_scores, self.tree_starts = roots[:, planar.FIRST_SCORE].repeat(sizes), roots[:, planar.ROOT]

        nodes = np.full((len(levels), 5), NO_NODE, np.int32)
        splits = np.flatnonzero(links[:, planar.FEATURE] != planar.LEAF)
        signs, levels = trees.directions[links[splits, planar.FEATURE], 0], levels[splits]
        children = links[splits, planar.FIRST :] + self.tree_starts.repeat(sizes)[splits, None]
        nodes[splits, FIRST : SECOND + 1] = np.where(signs[:, None] < 0, children[:, ::-1], children)
        nodes[children, PARENT] = splits[:, None]
        owners = np.where(signs == 0, features, inputs[links[splits, planar.FEATURE]])
        levels = np.where(signs == 0, np.where(levels >= 0, 1.0, -1.0), np.where(signs < 0, -levels, levels))
        levels = np.where(np.append(question.is_whole, False)[owners], np.floor(levels) + 0.5, levels).clip(
            -1e300, 1e300
        )

        # Each slot ends at a threshold, and each feature's last at infinity.
        every_owner = np.concatenate([owners, np.arange(features + 1), [features] * 2])
        every_end = np.concatenate([levels, np.full(features + 1, np.inf), [-1, 1]])
        keys, slots = np.unique(every_owner + _imaginary(every_end), return_inverse=True)
        nodes[splits, FEATURE], nodes[splits, SLOT] = owners, slots[: len(splits)]
        self.forest, self.ends = (
            Forest(nodes, self.tree_starts.astype(np.int32), keys.real.astype(np.int32)),
            keys.imag.copy(),
        )
        self.starts = np.where(np.roll(self.ends, 1) == np.inf, -np.inf, np.roll(self.ends, 1))
        self.keys, self.firsts = keys, self.forest.owners.searchsorted(np.arange(features + 2))
        self.leaves = np.flatnonzero(
            (nodes[:, FEATURE] == LEAF)
            & ((nodes[:, PARENT] != NO_NODE) | np.isin(np.arange(len(nodes)), self.tree_starts))
        )
        self.goal = functools.lru_cache(max(2, 2**24 // len(nodes)))(self._goal)
        self.rounds = 0 if len(roots) == 1 else ROUNDS
        scan = 4e-7 * (40 * len(roots) + 4 * len(keys))
        self.interpreted_seconds = 4e-6 * len(self.leaves) + 5 * self.rounds * scan
        self._verify(view)

    def _verify(self, view: View) -> None:
        """Raise NotExactError unless the trees give the model's answers, in slots that are drawn at random."""
        slots = np.random.default_rng(0).integers(self.firsts[:-1], self.firsts[1:], (CHECKED, len(self.firsts) - 1))
        slots -= self.starts[slots] >= 1e30  # only a missing value lies beyond such a threshold
        slots[:, -1] = self.firsts[-2] + 1
        starts, ends = self.starts[slots[:, :-1]].clip(min=-1e30), self.ends[slots[:, :-1]].clip(max=1e30)
        is_open = (starts == -1e30) | (ends == 1e30)
        points = np.where(
            is_open, np.clip(0, starts + 1 + abs(starts) / 8, ends - 1 - abs(ends) / 8), (starts + ends) / 2
        )
        nodes, at = self.forest.nodes, np.tile(self.forest.roots, (CHECKED, 1))
        while (is_split := nodes[at, FEATURE] != LEAF).any():
            goes_second = np.take_along_axis(slots, nodes[at, FEATURE], 1) > nodes[at, SLOT]
            at = np.where(is_split, nodes[at, FIRST + goes_second], at)
        sums = self.bias + np.stack([self._scores(at, each).sum(axis=1) for each in range(len(self.bias))], axis=1)
        points = np.where(view.plane.moving, points, view.plane.origin.ravel()).reshape(-1, *self.question.shape)
        behind = sums.max(axis=1) - sums[np.arange(CHECKED), view.model.winners(points)]
        if (behind > 1e-5 * abs(sums).max()).any():
            raise NotExactError("The model's own answers do not follow from its trees.")

    def _scores(self, nodes: Ints, each: int) -> Floats:
        """What these leaves add to one class."""
        column = each - self.first_scores[nodes]
        is_own = (column >= 0) & (column < self.values.shape[1])
        return self.values[nodes, column * is_own] * is_own

    def _goal(self, winner: int, rivals: tuple[int, ...]) -> Climb:
        """Everything of a climb but its costs."""
        leaves, count, features = self.leaves, len(self.ends), len(self.firsts) - 1
        gains = np.zeros((len(self.first_scores), len(rivals)))
        gains[leaves] = np.stack(
            [self._scores(leaves, winner) - self._scores(leaves, rival) for rival in rivals], axis=1
        )
        size = abs(gains).max() or 1.0
        gains /= size
        ties = (self.bias[list(rivals)] - self.bias[winner]) / size
        needs = ties + np.where(np.array(rivals) < winner, TIED, -TIED)  # a tie goes to the first class
        worst = gains[leaves].min(axis=1)
        if self.rounds:
            starts = leaves.searchsorted(self.tree_starts)
            good = leaves[worst > np.minimum.reduceat(worst, starts).repeat(np.diff(starts, append=len(leaves)))]
        else:
            good = leaves[(gains[leaves] > needs).all(axis=1)]
        slots = np.empty((5, features), np.int32)
        slots[LOW], slots[HIGH] = self.firsts[:-1], self.firsts[1:] - 1
        pending = np.empty((np.diff(self.tree_starts, append=len(gains)).max() + 1, 6), np.int32)
        work = np.empty(len(good)), slots, np.empty((len(rivals), count + 1)), np.empty(count), pending
        return Climb(gains, needs, np.empty(count), good, *work)

    @np.errstate(over="ignore")
    def nearest(self, sample: int, must_prove: bool) -> tuple[Ints | None, bool]:
        """The slots of the nearest change that was found, and whether it is proved."""
        question, owners, own = self.question, self.forest.owners, int(self.question.own[sample])
        low, high = (np.append(each[0], 0) for each in question.limits(np.array([sample])))
        start, is_whole = np.append(np.nan_to_num(question.points[sample]), 0), np.append(question.is_whole, False)
        home = self.keys.searchsorted(
            np.arange(len(start)) + _imaginary(np.where(is_whole, start.round(), start).clip(low, high))
        )
        inset = 0.5 * is_whole[owners]
        least, most = np.maximum(self.starts + inset, low[owners]), np.minimum(self.ends - inset, high[owners])
        steps = np.where(is_whole, start.round(), start)[owners].clip(least, most) - start[owners]
        is_allowed = (least <= most) & (self.starts < high[owners])
        costs = np.where(is_allowed, (steps / np.append(question.units, 1)[owners]) ** 2, np.inf)

        others = [
            each for each in range(len(self.bias)) if each != (own if question.target is None else question.target)
        ]
        goals = [(each, (own,)) for each in others] if question.target is None else [(question.target, tuple(others))]
        climbs, best, slots = [self.goal(*goal)._replace(costs=costs) for goal in goals], np.inf, None
        # A short climb to every class first, so that the long ones have a bound.
        long = self.rounds * (THOROUGH if must_prove else 1)
        for rounds in [long] if len(climbs) == 1 or not long else [2, long // 2]:
            for climb in climbs:
                climb.slots[HOME] = home
                if (cost := climb_to_goal(self.interpreted_seconds, self.forest, climb, rounds, best)) < best:
                    best, slots = cost, climb.slots[BEST].copy()
        is_proved = must_prove or not self.rounds
        for climb in climbs if must_prove and self.rounds else ():
            best, nearer, is_ended = cheapest(self.forest, climb, best)
            slots, is_proved = slots if nearer is None else nearer, is_proved and is_ended
        return slots, is_proved


def _imaginary(values: Floats) -> np.ndarray:
    """Complex numbers sort by their real part first. A product with 1j would make NaN of infinity."""
    numbers = np.zeros(len(values), complex)
    numbers.imag = values
    return numbers


def _joined(batches: list[planar.SplitTrees]) -> planar.SplitTrees:
    start = 0
    for batch in batches:
        batch.roots[:, planar.ROOT] += start
        start += len(batch.levels)
    return planar.SplitTrees(*map(np.concatenate, zip(*batches)))
