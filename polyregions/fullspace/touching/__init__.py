"""Who wins somewhere among linear scores, and who shares a facet with whom.

Both are one question: is there a point at which two classes tie above all the rest? For a winner, the two are the same.
`hunting` finds most such points in bulk. `proving` finds the others, or proves that there are none.
"""

from typing import Any

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.progress import Advance, silently
from .chart import Chart
from .hunting import Hunter
from .proving import Prover

FEW_QUESTIONS = 16
FEW_DIMENSIONS = 8


class Contest:
    """Among the rows of a chart."""

    def __init__(self, chart: Chart, device: Any = "cpu") -> None:
        self.chart, self.hunter, self.prover = chart, Hunter(chart, device), Prover(chart)

    def answer(self, first: Ints, second: Ints, advance: Advance = silently) -> Bools:
        is_found = np.empty(len(first), bool)
        for start in range(0, len(first), self.hunter.block):
            part = slice(start, start + self.hunter.block)
            is_found[part] = self.search(first[part], second[part], advance)[0]
        return is_found

    def search(self, first: Ints, second: Ints, advance: Advance = silently) -> tuple[Bools, Floats]:
        """Whether each question has a point, and if so one."""
        rank = self.chart.slopes.shape[1]
        if len(first) <= FEW_QUESTIONS and rank <= 4 * FEW_DIMENSIONS:  # the prover's points lie deeper inside
            is_found, points = np.zeros(len(first), bool), np.zeros((len(first), rank))
        else:
            is_found, points = self.hunter.hunt(first, second, self.prover.seconds, advance)
        if len(rest := np.flatnonzero(~is_found)):
            points = np.nan_to_num(points.astype(float), posinf=0, neginf=0)
            hints = points[rest] if self.chart.insides is None else self.chart.insides[first[rest]]
            is_found[rest], points[rest] = self.prover.settle(first[rest], second[rest], hints, advance)
        return is_found, points

    def of_winners(self, advance: Advance) -> "Contest":
        """Without the losers, one of which may tie with two winners all along their facet."""
        rows = np.arange(len(self.chart.levels))
        if self.chart.slopes.shape[1] > FEW_DIMENSIONS:
            wins, insides = self.answer(rows, rows, advance), None
        else:  # where the walls that are nearest to a point inside a region are most of its facets
            wins, insides = self.search(rows, rows, advance)
        wins[self.chart.levels.argmax()] |= not wins.any()  # in a box so small that rounding decides
        if wins.all() and insides is None:
            return self
        return Contest(self.chart._replace(insides=insides).take(np.flatnonzero(wins)), self.hunter.device)
