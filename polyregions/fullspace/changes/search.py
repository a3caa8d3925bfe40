"""The nearest change for any model, from its predictions.

Rays from the sample find inputs of another class. From the nearest few, each round estimates the boundary's normal,
turns the ray towards it, and keeps the result if that is nearer. All samples go through each step together.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints, as_floats
from ...basics.progress import Advance
from .question import Found, Question, nearest_few

STARTS, ROUNDS = 3, 14
RAYS, OTHER_SAMPLES = 48, 24
MOST_AXES = 1024  # features along which rays are sent, and scores are differenced
RADII = 2.0 ** np.arange(-4, 11)  # times the features' spread
GENERATIONS, CROWD, ELITE = 40, 256, 24  # of the hunt for a class that no ray has met
SHARES = np.array([0.4, 0.7, 0.87, 0.95, 0.985, 0.997, 1.1, 1.4, 2.5])  # of the best distance: tried on a turned ray
TURNS = np.array([1, 0.5, 0.2, 0.06])  # towards the normal
BATCH_VALUES = 2**23


class Best(NamedTuple):
    """For each start. Steps are in the units of the distance."""

    samples: Ints
    steps: Floats
    distances: Floats
    classes: Ints

    def take(self, rows: Ints) -> "Best":
        return Best(self.samples[rows], self.steps[rows], self.distances[rows], self.classes[rows])


class Search:
    def __init__(self, question: Question) -> None:
        self.question, self.features = question, len(question.units)
        self.probes = min(32 + 6 * int(question.is_free.sum()), 512)
        self.batch = max(
            1, BATCH_VALUES // (self.features * 4 * (RAYS + OTHER_SAMPLES + 2 * min(self.features, MOST_AXES)))
        )
        values = np.nan_to_num(question.points)
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), abs(values[0]) / 4 + question.units / 4)
        self.spread = (
            np.fmin(np.maximum(spread, question.is_whole), (question.high - question.low) / 4 + question.is_whole)
            / question.units
        )
        self.rounding = max(16 * question.epsilon, 2e-6)  # a function may compute in float32 unseen
        self.has_scores = self.features <= MOST_AXES and not (question.is_code.any() and not question.is_frame)

    def solve(self, samples: Ints, advance: Advance) -> Found:
        self.random = np.random.default_rng(0)
        best, places = self._starts(samples)
        for turn in range(ROUNDS):
            if turn == ROUNDS // 2:  # only the leader of each sample goes on
                leaders = nearest_few(places, best.distances, 1)
                best, places = best.take(leaders), places[leaders]
            if len(places):
                self._turn(best)
            advance(len(samples) / ROUNDS)
        for _ in range(4):
            self._shorten(best)
        steps = np.full((len(samples), self.features), np.nan)
        steps[places] = best.steps

        def points_at(rows: Ints, slack: float) -> Floats:
            """A little further, so that the rounding of another batch cannot undo it. The last try is as found."""
            sizes = np.vecdot(
                abs(_unit(steps[rows])),
                self.spread + np.nan_to_num(abs(self.question.points[samples[rows]])) / self.question.units,
            )
            lengths = np.linalg.norm(steps[rows], axis=1).clip(min=1e-300)
            further = 1 + (slack < 1000) * self.rounding / slack * (1 + sizes / lengths)[:, None]
            return np.where(np.isnan(steps[rows]), np.nan, self._points(samples[rows], steps[rows] * further))

        return Found(points_at, np.zeros(len(samples), bool))

    def _points(self, samples: Ints, steps: Floats) -> Floats:
        return self.question.admitted(samples, self.question.points[samples] + steps * self.question.units)

    def _try(self, samples: Ints, steps: Floats, below: Floats | float = np.inf) -> tuple[Floats, Floats, Ints]:
        """For (samples, tries, features): the steps within the constraints, their lengths where they lead to a wanted
        class and are below a bound or else infinity, and the classes there.
        """
        question, every = self.question, samples.repeat(steps.shape[1])
        points = self._points(every, steps.reshape(len(every), self.features))
        steps = np.nan_to_num((points - question.points[every]) / question.units).reshape(steps.shape)
        lengths, classes = np.linalg.norm(steps, axis=2), np.full(len(every), -1)
        asked = np.flatnonzero(lengths < np.reshape(below, (-1, 1)))
        try:
            classes[asked] = question.ask(every[asked], points[asked])
        except Exception as error:
            error.add_note("The model raised this on a changed input. bounds= keeps the search to where it is defined.")
            raise
        flips = (question.is_wanted(every, classes) & (classes >= 0)).reshape(lengths.shape)
        return steps, np.where(flips, lengths, np.inf), classes.reshape(lengths.shape)

    def _improve(self, best: Best, steps: Floats) -> None:
        steps, lengths, classes = self._try(best.samples, steps, best.distances)
        rows = np.flatnonzero(np.isfinite(lengths).any(axis=1))
        chosen = rows, lengths[rows].argmin(axis=1)
        best.steps[rows], best.distances[rows], best.classes[rows] = steps[chosen], lengths[chosen], classes[chosen]

    def _shorten(self, best: Best) -> None:
        """Along the same ray. Each call gains about a decimal digit."""
        self._improve(best, best.steps[:, None] * (1 - 0.7 * 0.45 ** np.arange(17))[:, None])

    def _starts(self, samples: Ints) -> tuple[Best, Ints]:
        """The nearest few of many rays, which lead to different classes where there are several. And their samples."""
        question, count = self.question, len(samples)
        axes = self.random.permutation(np.flatnonzero(question.is_free))[:MOST_AXES]
        along = np.zeros((len(axes), self.features))
        along[np.arange(len(axes)), axes] = self.spread[axes]
        rays = np.vstack([along, -along, self.random.normal(size=(RAYS, self.features)) * self.spread])
        wanted = (
            np.arange(len(question.own)) if question.target is None else np.flatnonzero(question.own == question.target)
        )
        others = question.points[self.random.permutation(wanted)[:OTHER_SAMPLES]]
        rays = np.concatenate(
            [
                np.broadcast_to(rays, (count, *rays.shape)),
                np.nan_to_num(others - question.points[samples, None]) / question.units,
                self._gradients(samples, np.zeros((count, self.features)), None),
                np.zeros((count, 1, self.features)),
            ],
            axis=1,
        )
        # Each ray is followed outwards until it gets there, or is longer than the best few.
        steps, lengths, classes = rays.copy(), np.full(rays.shape[:2], np.inf), np.full(rays.shape[:2], -1)
        for radius in RADII:
            found = self._try(samples, rays * radius, 2 * np.sort(lengths, axis=1)[:, STARTS])
            is_nearer = found[1] < lengths
            steps[is_nearer], lengths[is_nearer], classes[is_nearer] = (each[is_nearer] for each in found)
            if radius >= 2 and (np.isfinite(lengths).sum(axis=1) > STARTS).all():
                break
        for _ in range(2):
            if len(lost := np.flatnonzero(np.isinf(lengths).all(axis=1))):
                reached = self._points(samples, steps[np.arange(count), lengths.argmin(axis=1)])
                hunted = self._hunt(samples[lost], np.delete(reached, lost, axis=0)[:OTHER_SAMPLES])
                steps[lost, 0], lengths[lost, 0], classes[lost, 0] = hunted.steps, hunted.distances, hunted.classes

        places, ray = np.nonzero(lengths <= np.minimum(np.sort(lengths, axis=1)[:, 4 * STARTS, None], 1e300))
        best = Best(samples[places], steps[places, ray], lengths[places, ray], classes[places, ray])
        self._shorten(best)
        is_leader = np.isin(
            np.arange(len(places)), nearest_few(places * (classes.max() + 1) + best.classes, best.distances, 1)
        )
        chosen = nearest_few(places, best.distances * np.where(is_leader, 1, 3), STARTS)
        return best.take(chosen), places[chosen]

    def _hunt(self, samples: Ints, known: Floats) -> Best:
        """For any wanted input: at the `known` ones of other samples, all over the bounds, and then up the scores.

        Each generation is drawn around those of the last that came closest to a wanted class.
        """
        question, count = self.question, len(samples)
        best = Best(samples, np.zeros((count, self.features)), np.full(count, np.inf), np.full(count, -1))
        is_boxed = np.isfinite(question.low) & np.isfinite(question.high)
        low, high = (np.where(is_boxed, each, 0) for each in (question.low, question.high))
        shares = 0.5 + (self.random.random((CROWD, self.features)) - 0.5) * self.random.random((CROWD, 1)) ** 0.5
        spots = np.vstack([known, np.where(is_boxed, low + shares * (high - low), np.nan)])
        self._improve(best, np.nan_to_num(spots - question.points[samples, None]) / question.units)

        means, spreads = np.zeros((count, self.features)), np.tile(self.spread / 2, (count, 1))
        for _ in range(GENERATIONS * self.has_scores):
            if not len(rows := np.flatnonzero(np.isinf(best.distances))):
                break
            noise = self.random.normal(size=(CROWD, self.features)) * 2.0 ** self.random.uniform(-2, 1, (CROWD, 1))
            steps, lengths, classes = self._try(samples[rows], means[rows, None] + spreads[rows, None] * noise)
            chosen = np.arange(len(rows)), lengths.argmin(axis=1)
            best.steps[rows], best.distances[rows], best.classes[rows] = steps[chosen], lengths[chosen], classes[chosen]
            every = samples[rows].repeat(CROWD)
            scores = self._scores(every, self._points(every, steps.reshape(len(every), -1)))
            # The target's own score, since its lead would draw the hunt to where the model says nothing.
            merits = (
                -scores[np.arange(len(every)), question.own[every]]
                if question.target is None
                else scores[:, question.target]
            )
            elite = np.take_along_axis(steps, np.argsort(-merits.reshape(-1, CROWD))[:, :ELITE, None], 1)
            spreads[rows] = 0.5 * spreads[rows] + 0.6 * np.sqrt(((elite - means[rows, None]) ** 2).mean(axis=1))
            means[rows] = elite.mean(axis=1)
        return best

    def _turn(self, best: Best) -> None:
        self._shorten(best)
        reach, ahead = best.distances[:, None, None], _unit(best.steps)[:, None]
        by_scores = _unit(self._gradients(best.samples, best.steps, best.classes))
        noise = self.random.normal(size=(len(reach), self.probes, self.features)) * self.question.is_free
        noise *= self.random.choice([0.03, 0.1, 0.3], (1, self.probes, 1)) / max(self.question.is_free.sum(), 1) ** 0.5
        noise = noise[:, : self.probes // (4 if by_scores.any(axis=(1, 2)).all() else 1)]
        probes, lengths, _ = self._try(best.samples, best.steps[:, None] + noise * reach)
        flips = np.isfinite(lengths)
        by_labels = (flips - flips.mean(axis=1, keepdims=True))[:, None] @ _unit(noise)
        normals = np.concatenate([_unit(by_labels), by_scores], axis=1)
        rays = _unit(ahead[:, None] + TURNS[:, None] * (normals - ahead)[:, :, None])
        turned = (rays[:, :, :, None] * SHARES[:, None]).reshape(len(reach), -1, self.features) * reach

        # Where the boundary has corners, it helps more to take back the change of some features.
        kept = self.random.random((len(reach), 24, self.features)) > np.geomspace(1 / self.features, 0.5, 24)[:, None]
        shrunk = best.steps[:, None] * np.where(kept, 1, self.random.choice([0, 0.5, 0.9], (1, 24, 1)))
        nearest = probes[np.arange(len(reach)), lengths.argmin(axis=1), None]
        self._improve(best, np.concatenate([turned, shrunk, nearest], axis=1))

    def _gradients(self, samples: Ints, steps: Floats, classes: Ints | None) -> Floats:
        """Steps to where each of these classes would tie with the sample's own, if the scores were linear from there.

        With no classes, to the target or to the best few others. There are none if the model shows no scores.
        """
        question, axes = self.question, np.flatnonzero(self.question.is_free)
        if self.has_scores:
            small = self.rounding**0.5 * (self.spread[axes] + abs(steps[:, axes]))
            points = (question.points[samples] + steps * question.units)[:, None].repeat(len(axes) + 1, axis=1)
            small *= np.where(points[:, 0, axes] + small * question.units[axes] > question.high[axes], -1, 1)
            points[:, np.arange(len(axes)) + 1, axes] += small * question.units[axes]
            self.has_scores = False
            with suppress(ValueError), np.errstate(all="ignore"):
                scores = self._scores(samples.repeat(len(axes) + 1), points.reshape(-1, self.features))
                scores, rows = scores.reshape(len(samples), len(axes) + 1, -1), np.arange(len(samples))
                self.has_scores, leads = True, scores - scores[rows, :, question.own[samples], None]
                if classes is None and question.target is not None:
                    classes = np.full(len(samples), question.target)
                chosen = np.argsort(-leads[:, 0], axis=1)[:, :8] if classes is None else classes[:, None]
                leads = np.take_along_axis(leads, chosen[:, None], 2)
                slopes = np.zeros((len(samples), chosen.shape[1], self.features))
                slopes[:, :, axes] = np.nan_to_num((leads[:, 1:] - leads[:, :1]) / small[:, :, None]).swapaxes(1, 2)
                lengths = 1.2 * abs(leads[:, 0]).clip(min=1e-12) / np.vecdot(slopes, slopes)
                return np.nan_to_num(slopes * lengths[..., None], posinf=0, neginf=0)
        return np.zeros((len(samples), 0, self.features))

    def _scores(self, samples: Ints, points: Floats) -> Floats:
        model, step = self.question.model, self.question.model.batch_size()
        batches = (
            self.question.rows(samples[at : at + step], points[at : at + step]) for at in range(0, len(samples), step)
        )
        return np.concatenate([as_floats(model.scores(rows), "The scores") for rows in batches])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-300)
