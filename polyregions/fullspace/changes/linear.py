"""The nearest change for a linear model: in closed form, and by branch and bound where features are integers."""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.progress import Advance
from ..reading import verified_linear
from .projection import onto_halfspaces, onto_polyhedron
from .question import Found, Question, nearest_few

CHUNK_VALUES = 2**16
FRAME_VALUES = 2**20  # making and checking a frame takes milliseconds, however small it is
WORTH_SIEVING = 2048  # classes
ROUNDINGS = 3  # of the scores' terms: by how much the new class is to lead
BEAM, WIDE_BEAM = 48, 20_000  # boxes that are kept for each sample, by default and with exact=True


class Boxes(NamedTuple):
    """Each is a part of the inputs, in which one sample is to reach one class."""

    rows: Ints
    classes: Ints
    low: Floats
    high: Floats

    def take(self, chosen: Ints | Bools | slice) -> "Boxes":
        return Boxes(self.rows[chosen], self.classes[chosen], self.low[chosen], self.high[chosen])


class LinearSolver:
    def __init__(self, question: Question, must_prove: bool) -> None:
        self.question, self.beam = question, WIDE_BEAM if must_prove else BEAM
        view = question.view
        if not question.is_free.all():  # steps on what stays need not be affine
            view = question.view_on(question.plane_at(0, question.moves(np.zeros(1, int))[0]))
        self.weight, self.scores = verified_linear(view, question.is_free)
        if view is not question.view:  # which holds the first sample's values
            self.scores = question.model.form().linear(question.is_free).scores
        self.lengths = _Lengths(self.weight, question.units * question.is_free)
        self.sizes = 0.0 if view.model.is_only_parameters else float(view.model.form().term_sizes(view.plane).max())
        count, features = self.weight.shape
        values = FRAME_VALUES if question.is_frame else CHUNK_VALUES
        self.batch = max(min(64, features), min(4 * values // count, values // features)) if count < 2**18 else 1
        self.batch = min(self.batch, 256) if question.is_whole.any() else self.batch

    def solve(self, samples: Ints, advance: Advance) -> Found:
        points, is_proved = self._nearest(samples, 1.0)
        if self.question.is_bounded and len(none := np.flatnonzero(np.isnan(points).all(axis=1))):
            points[none] = self._nearest(samples[none], 0.0)[0]  # a tie right on the bounds may be all there is
        advance(len(samples))
        return Found(lambda rows, slack: points if slack == 1 else self._nearest(samples[rows], slack)[0], is_proved)

    def term_sizes(self, points: Floats, *classes: Ints) -> Floats:
        """How large the terms of the larger of these scores are."""
        if len(self.weight) <= 8:  # where all of them cost less than picking rows
            sizes = (abs(points) @ abs(self.weight).T)[np.arange(len(points)), np.array(classes)]
        else:
            sizes = np.vecdot(abs(points), abs(self.weight[np.array(classes)]))
        return sizes.max(axis=0) + self.sizes

    def _nearest(self, samples: Ints, slack: float) -> tuple[Floats, Bools]:
        question, rows = self.question, np.arange(len(samples))
        starts, own = question.starts(samples), question.own[samples]
        scores = self.scores(question.rows(samples, starts))
        task = _Task(self, samples, np.nan_to_num(starts) if question.has_missing else starts, scores, slack)
        if question.target is not None:
            task.explore(rows, np.full(len(rows), question.target))
            return task.finished()
        leads = scores[rows, own][:, None] - scores
        leads[rows, own] = np.inf
        is_plain = not (question.is_bounded or question.has_missing or question.is_whole.any())
        rivals, gaps, nearest = self.lengths.gaps(leads, own, may_sieve=is_plain)
        if is_plain:
            return task.straight_to(rivals[nearest], np.isfinite(gaps[rows, nearest])), task.is_proved
        # With constraints a class is at least as far as without, so most need no look.
        is_open = np.isfinite(gaps[rows, nearest])
        task.explore(rows[is_open], nearest[is_open])
        gaps[rows, nearest] = np.inf
        task.explore(*np.nonzero(gaps < task.distances[:, None]))
        return task.finished()


class _Task:
    """For a batch of samples, with the best point so far of each."""

    def __init__(self, solver: LinearSolver, samples: Ints, starts: Floats, scores: Floats, slack: float) -> None:
        self.solver, self.question = solver, solver.question
        self.samples, self.starts, self.scores = samples, starts, scores
        self.own, self.slack = self.question.own[samples], slack
        self.points, self.distances = np.full_like(starts, np.nan), np.full(len(samples), np.inf)
        self.is_proved = np.ones(len(samples), bool)

    def finished(self) -> tuple[Floats, Bools]:
        return np.where(np.isnan(self.question.points[self.samples]), np.nan, self.points), self.is_proved

    def inequalities(self, rows: Ints, winners: Ints, losers: Ints) -> tuple[Floats, Floats]:
        """`normals @ step >= gaps`, for a step in the distance's units that puts each winner well ahead."""
        question, solver = self.question, self.solver
        theirs, ours = self.scores[rows, losers], self.scores[rows, winners]
        sizes = solver.term_sizes(self.starts.take(rows, axis=0), winners, losers)
        rounding = max(self.slack, 1) * ROUNDINGS * question.epsilon
        margins = rounding * np.maximum(sizes, abs(theirs - ours) + abs(ours)) + 1e-300
        normals = solver.weight.take(winners, axis=0)
        normals -= solver.weight.take(losers, axis=0)
        normals *= solver.lengths.units / solver.lengths.size  # which keeps their squares in range
        # The first class has a tie. That counts among whole numbers, and where the two are level whatever changes.
        if self.slack == 1 and question.is_whole.any():
            margins[winners < losers] *= -1
        elif question.is_bounded or question.target is not None:
            margins[(winners < losers) & (self.slack == 0 or ~normals.any(axis=1))] = 0
        return normals, (theirs - ours + margins) / solver.lengths.size

    @np.errstate(all="ignore")
    def straight_to(self, classes: Ints, can_win: Bools) -> Floats:
        normals, gaps = self.inequalities(np.arange(len(classes)), classes, self.own)
        squares = np.vecdot(normals, normals)
        normals *= np.where(can_win, gaps.clip(min=0) / squares, np.nan)[:, None]
        normals *= self.question.units
        normals += self.starts
        return normals

    def explore(self, rows: Ints, classes: Ints) -> None:
        """Split boxes at features that are not whole yet, as long as they may hold a nearer point."""
        step = max(1, CHUNK_VALUES // self.starts.shape[1])
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            boxes = Boxes(some, classes[start : start + step], *self.question.limits(self.samples[some]))
            while len(boxes.rows):
                points = np.vstack(
                    [self._project(boxes.take(slice(at, at + step))) for at in range(0, len(boxes.rows), step)]
                )
                distances = np.linalg.norm((points - self.starts[boxes.rows]) / self.question.units, axis=1)
                fractions = abs(points - points.round()) * self.question.is_whole / self.question.units
                is_whole = ~fractions.any(axis=1)
                np.fmin.at(self.distances, boxes.rows[is_whole], distances[is_whole])
                is_best = is_whole & (distances == self.distances[boxes.rows])
                self.points[boxes.rows[is_best]] = points[is_best]
                kept = self._beam(boxes.rows, distances, ~is_whole & (distances < self.distances[boxes.rows]))
                boxes = _halves(boxes.take(kept), points[kept], fractions[kept].argmax(axis=1))

    def _beam(self, rows: Ints, distances: Floats, is_open: Bools) -> Ints:
        """The nearest few open boxes of each sample. One that loses any is no longer proved."""
        boxes = np.flatnonzero(is_open)
        kept = nearest_few(rows[boxes], distances[boxes], self.solver.beam)
        self.is_proved[rows[np.delete(boxes, kept)]] = False
        return boxes[kept]

    @np.errstate(all="ignore")
    def _project(self, boxes: Boxes) -> Floats:
        """The nearest point of each box at which its class beats the sample's own, or all others if a target."""
        question, starts, own = self.question, self.starts[boxes.rows], self.own[boxes.rows]
        low, high = (boxes.low - starts) / question.units, (boxes.high - starts) / question.units
        normals, gaps = self.inequalities(boxes.rows, boxes.classes, own)
        sizes = abs(normals).max(axis=1).clip(min=1e-300)
        steps = onto_halfspaces(normals / sizes[:, None], np.where(boxes.classes == own, 0, gaps / sizes), low, high)
        if question.target is not None:
            rivals = np.flatnonzero((self.scores[0] > -np.inf) & (np.arange(self.scores.shape[1]) != question.target))
            there = self.scores[boxes.rows] + steps * question.units @ self.solver.weight.T
            ahead = there[:, question.target, None] - there[:, rivals]
            ahead[rivals == own[:, None]] = np.inf
            for box in np.flatnonzero((ahead <= 1e-6 * abs(there[:, question.target, None])).any(axis=1)):
                rows = np.full(len(rivals), boxes.rows[box])
                walls = self.inequalities(rows, np.full(len(rivals), question.target), rivals)
                steps[box], is_proved = onto_polyhedron(*walls, low[box], high[box], steps[box])
                self.is_proved[rows[0]] &= is_proved
        # A feature that has reached a side of its box lies right on it.
        points = (starts + steps * question.units).clip(boxes.low, boxes.high)
        return np.where(steps == low, boxes.low, np.where(steps == high, boxes.high, points))


def _halves(boxes: Boxes, points: Floats, features: Ints) -> Boxes:
    count, both = len(features), boxes.take(np.tile(np.arange(len(features)), 2))
    values = points[np.arange(count), features]
    both.high[np.arange(count), features], both.low[np.arange(count, 2 * count), features] = (
        np.floor(values),
        np.ceil(values),
    )
    return both


class _Lengths:
    """The distance to class k's tie line is the lead over k, divided by the length of the weights' difference."""

    def __init__(self, weight: Floats, units: Floats) -> None:
        self.weight, self.units = weight, units
        self.centred = (weight - np.median(weight[:64], axis=0)) * units
        self.size = max(self.centred.max(), -self.centred.min()) or 1.0
        self.centred /= self.size
        self.squares = np.einsum("ij,ij->i", self.centred, self.centred)
        self.norms, self.classes = np.sqrt(self.squares), np.arange(len(self.squares))

    def _differences(self, first: Ints, second: Ints) -> Floats:
        return (self.weight[first] - self.weight[second]) * (self.units / self.size)

    def _rivals(self, leads: Floats, winners: Ints) -> Ints | slice:
        """The classes that may be nearer to any sample than its runner-up is, if those are few."""
        if len(self.norms) < WORTH_SIEVING:
            return slice(None)
        rows, seconds = np.arange(len(leads)), leads.argmin(axis=1)
        with np.errstate(all="ignore"):
            reach = 1.001 * leads[rows, seconds] / np.linalg.norm(self._differences(seconds, winners), axis=1)
            is_far = leads > (reach * (self.norms[winners] + self.norms.max()))[:, None]
        rivals = np.flatnonzero(~is_far.all(axis=0))
        return rivals if len(rivals) < len(self.norms) / 4 else slice(None)

    def _lengths(self, winners: Ints, rivals: Ints | slice) -> Floats:
        """From each of these classes to each of those."""
        sums = self.squares[winners, None] + self.squares[rivals]
        squared = sums - 2 * self.centred[winners] @ self.centred[rivals].T
        close, rival = np.nonzero(squared < 1e-4 * sums)  # where that difference has lost digits
        step = max(1, CHUNK_VALUES // len(self.units))
        for start in range(0, len(close), step):
            rows, columns = close[start : start + step], rival[start : start + step]
            squared[rows, columns] = (self._differences(winners[rows], self.classes[rivals][columns]) ** 2).sum(axis=1)
        return np.sqrt(squared)

    def gaps(self, leads: Floats, winners: Ints, may_sieve: bool) -> tuple[Ints, Floats, Ints]:
        """The rivals, each sample's distance to their ties, and which of them is nearest."""
        rivals = self._rivals(leads, winners) if may_sieve else slice(None)
        distinct, place = (
            np.unique(winners, return_inverse=True) if len(self.classes) > len(winners) else (self.classes, winners)
        )
        lengths, leads = self._lengths(distinct, rivals)[place], leads[:, rivals]
        gaps = np.divide(leads, lengths * self.size, out=np.full_like(leads, np.inf), where=lengths > 0)
        return self.classes[rivals], gaps, gaps.argmin(axis=1)
