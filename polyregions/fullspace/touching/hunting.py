"""Finding points in bulk: start between the two classes' slopes, and bounce off the worst rival along their tie.

All of it is products and element-wise steps that numpy and torch spell alike. So it runs in torch on a model's device,
and on the CPU it needs no import of torch.
"""

import sys
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from ...basics.arrays import Bools, Floats, Ints, as_array
from ...basics.progress import Advance
from .chart import Chart

FAR = 30.0  # times the slopes: where the search starts, so that the levels matter little
INSET = 0.02  # how far inside the limits a point is put
SLIDES = 3
PATIENCE = 6  # steps, which must save the prover more time than they take
MOST_STEPS = 200


class Hunter:
    def __init__(self, chart: Chart, device: Any) -> None:
        self.chart, self.device = chart, device
        count, rank = chart.slopes.shape
        self.is_on_host = str(device) == "cpu"
        self.batch = max(2**18 // count, min(rank, 2**25 // count), 1) if self.is_on_host else max(2**26 // count, 1)
        self.block = max(
            2**18 // rank, min(count // 2, 2**23 // rank) if self.is_on_host else min(self.batch, 2**24 // rank), 1
        )
        self.step_seconds = (count * (1 + rank / 50) + 20 * rank) * (1e-9 if self.is_on_host else 1e-11)
        # Within limits there is no going far out, where leads are large beside the rounding.
        self.dtype: Any = np.float64 if self.is_on_host and np.isfinite(chart.limits).any() else np.float32
        self.rounding = (rank + 16) * float(np.finfo(self.dtype).eps) / 2  # of a product

    def __reduce__(self) -> tuple[Any, ...]:
        return Hunter, (self.chart, "cpu")

    def _placed(self, array: Any) -> Any:
        return array if self.is_on_host else sys.modules["torch"].from_numpy(array).to(self.device)

    @cached_property
    def _tables(self) -> list[Any]:
        chart = self.chart
        tables = chart.slopes, chart.levels.clip(-1e30, 1e30), *chart.limits.clip(-1e30, 1e30)
        return [self._placed(table.astype(self.dtype)) for table in tables]

    @cached_property
    def _largest(self) -> tuple[float, float]:
        """The longest slope, and the most noise in one."""
        slopes = self.chart.slopes
        return float(np.einsum("ij,ij->i", slopes, slopes).max() ** 0.5), float(self.chart.noise[:, 0].max())

    def hunt(self, first: Ints, second: Ints, prover_seconds: float, advance: Advance) -> tuple[Bools, Floats]:
        """Whether a point was found that holds beyond all rounding, and the last point of each search."""
        with np.errstate(all="ignore"), self._at_full_precision():
            return self._hunt(first, second, prover_seconds, advance)

    def _at_full_precision(self) -> Any:
        if self.is_on_host:
            return nullcontext()
        from ...readers.torch.evaluation import exact_products

        return exact_products(self.device)

    def _hunt(self, first: Ints, second: Ints, prover_seconds: float, advance: Advance) -> tuple[Bools, Floats]:
        (slopes, levels, low, high), (longest, noise) = self._tables, self._largest
        is_found, points = np.zeros(len(first), bool), np.empty((len(first), slopes.shape[1]), self.dtype)
        is_bounded, waiting, history = bool(np.isfinite(self.chart.limits).any()), np.arange(len(first)), [len(first)]
        own, other = self._placed(first), self._placed(second)
        doubt = self._placed((self.chart.noise[first, 1] + self.chart.noise[second, 1]).astype(self.dtype))
        tie, z = slopes[own], slopes[other]
        tie -= z
        z += tie * 0.5
        z *= FAR
        per_square = (own != other) / _dot(tie, tie).clip(min=1e-30)
        while True:
            gap = levels[own] - levels[other]
            for _ in range(SLIDES * is_bounded):  # towards the tie, with only the features that have room to move
                z = z.clip(low + INSET, high - INSET)
                pull = tie * (_dot(tie, z) + gap)[:, None]
                free = tie * ((pull < 0) & (z < high - INSET) | (pull > 0) & (z > low + INSET))
                z -= free * ((_dot(tie, z) + gap) / _dot(free, free).clip(min=1e-30))[:, None]
            z = z.clip(low + INSET, high - INSET) if is_bounded else z
            z -= tie * ((_dot(tie, z) + gap) * per_square)[:, None]
            rival, lead = self._worst_rivals(z, own, other)
            reach = _dot(z, z) ** 0.5
            error = self.rounding * (reach * longest + abs(levels[own]) + abs(levels[other])) + reach * noise + doubt
            error += abs(_dot(tie, z) + gap)
            astray = 4 * error * per_square**0.5  # how far the true tie may lie
            needed = 4 * error + 2 * longest * astray
            holds = lead > needed
            if is_bounded:
                inset = INSET / 20 + astray[:, None]
                holds &= ((z > low + inset) & (z < high - inset)).all(1)
            done = as_array(holds)
            history.append(len(waiting) - int(done.sum()))
            advance(history[-2] - history[-1])
            saved = (history[max(len(history) - 1 - PATIENCE, 0)] - history[-1]) * prover_seconds
            cost = PATIENCE * (history[-1] * self.step_seconds + 1e-4)
            is_over = not history[-1] or len(history) > MOST_STEPS or (len(history) > PATIENCE and saved < cost)
            if is_over and len(history) == 2:
                return done, as_array(z)
            leaving = np.flatnonzero(done | is_over)
            is_found[waiting], points[waiting[leaving]] = done, as_array(z[self._placed(leaving)])
            if is_over:
                return is_found, points
            waiting, going = waiting[~done], self._placed(np.flatnonzero(~done))
            own, other, doubt, tie, z, per_square, rival, short = (
                each[going] for each in (own, other, doubt, tie, z, per_square, rival, (needed - lead).clip(min=0))
            )
            away = slopes[own] - slopes[rival]
            away -= tie * (_dot(tie, away) * per_square)[:, None]
            z += away * (2 * short / _dot(away, away).clip(min=1e-12))[:, None]

    def _worst_rivals(self, z: Any, own: Any, other: Any) -> tuple[Any, Any]:
        """The best of the other classes at each point, and how far it is behind."""
        (slopes, levels, _, _), places = self._tables, self._placed(np.arange(min(self.batch, len(z))))
        rivals, leads = own + 0, z[:, 0] + 0
        for start in range(0, len(z), self.batch):
            part = slice(start, start + self.batch)
            scores = z[part] @ slopes.T
            scores += levels
            rows = places[: len(scores)]
            mine = scores[rows, own[part]]
            scores[rows, own[part]] = scores[rows, other[part]] = -np.inf
            rivals[part] = scores.argmax(1)
            leads[part] = mine - scores[rows, rivals[part]]
        return rivals, leads


def _dot(first: Any, second: Any) -> Any:
    return np.vecdot(first, second) if isinstance(first, np.ndarray) else (first * second).sum(1)
