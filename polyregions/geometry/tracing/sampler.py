"""Asking a model for labels, and keeping count."""

from collections.abc import Callable

import numpy as np

from ...basics.arrays import Floats, Ints
from ..box import Box


class Sampler:
    """`budget` is an aim, which long boundaries overrun. Each step of tracing stops short at `limit`."""

    def __init__(self, decide: Callable[[Floats], Ints], box: Box, budget: int, limit: float) -> None:
        self.decide, self.budget, self.limit, self.evaluations = decide, budget, limit, 0
        self.centre = np.array([box[0] + 0.4142 * (box[1] - box[0]), box[2] + 0.5773 * (box[3] - box[2])])

    @property
    def spare(self) -> int:
        return self.budget - self.evaluations

    @property
    def left(self) -> float:
        return self.limit - self.evaluations

    def affordable(self, count: int) -> int:
        return int(min(count, self.left))

    def __call__(self, points: Floats) -> Ints:
        self.evaluations += len(points)
        # Round coordinates and the frame often lie on a tie line, where a class with no area may win: step off them.
        return self.decide(points + 1e-9 * (self.centre - points))

    def bisect(
        self, start: Floats, end: Floats, first: Ints, last: Ints, halvings: int
    ) -> tuple[Ints, Floats, Ints, Ints]:
        """Where the label changes along segments: the segment, the point, and the labels before and after it.

        A third label in the middle of a segment makes two searches of one. Only the limit cuts searches short.
        """
        segment = np.flatnonzero(first != last)
        start, end, first, last = start[segment], end[segment], first[segment], last[segment]
        for _ in range(halvings):
            middle, asked = (start + end) / 2, self.affordable(len(start))
            label = np.append(self(middle[:asked]), last[asked:])
            middle[asked:] = end[asked:]  # so that these stay whole
            lower, upper = np.flatnonzero(label != first), np.flatnonzero(label != last)
            segment = np.append(segment[lower], segment[upper])
            start = np.vstack([start.take(lower, axis=0), middle.take(upper, axis=0)])
            end = np.vstack([middle.take(lower, axis=0), end.take(upper, axis=0)])
            first, last = np.append(first[lower], label[upper]), np.append(label[lower], last[upper])
        return segment, (start + end) / 2, first, last
