"""How many inputs a model has been given, how many it may be, and how long it takes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import TypeVar

Result = TypeVar("Result")

FIRST_ROWS, LEAST_SAMPLE = 5, 8
SAMPLE_SHARE = 1 / 128  # of the limit on inputs
SAMPLE_TIME = 1 / 20  # of the time
BATCH_SECONDS = 1.0


class Meter:
    """`limit` is never passed. `seconds` is only an aim, for all the work together."""

    def __init__(self, limit: float = math.inf, seconds: float = math.inf) -> None:
        self.limit, self.seconds, self.spent = limit, seconds, 0
        # Warming up, hiccups and the cost of a call only ever add time, so the least that was seen is the truest.
        self.row_seconds = self.call_seconds = math.inf

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def spend(self, rows: int) -> None:
        if rows > self.left:
            raise ValueError(f"max_evaluations={self.limit} is too few to read and check this model. Raise it.")
        self.spent += rows

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """For work that the limit does not cover."""
        limit, spent, self.limit = self.limit, self.spent, math.inf
        try:
            yield
        finally:
            self.limit, self.spent = limit, spent

    def timed(self, ask: Callable[[], Result], rows: int) -> Result:
        start = perf_counter()
        result = ask()
        seconds = max(perf_counter() - start, 1e-6)
        self.row_seconds, self.call_seconds = min(self.row_seconds, seconds / rows), min(self.call_seconds, seconds)
        return result

    def batch_rows(self, most: int) -> int:
        """Few enough for progress to move, but enough to outweigh the cost of a call."""
        if self.row_seconds == math.inf:
            return min(most, LEAST_SAMPLE)
        return min(most, math.ceil(max(BATCH_SECONDS, 4 * self.call_seconds) / self.row_seconds))

    def sample_rows(self, most: int, share: float = SAMPLE_SHARE) -> int:
        """How many inputs one look at the model may take."""
        in_time = math.inf if self.seconds == math.inf else SAMPLE_TIME * self.seconds / self.row_seconds
        if in_time < most:  # in big steps, so that `sample` does not ask again for a few more
            in_time = 2 ** int(math.log2(max(in_time, 1)))
        return int(min(most, max(LEAST_SAMPLE, min(in_time, share * self.limit))))

    def sample(self, ask: Callable[[int], Result], most: int, share: float = SAMPLE_SHARE) -> Result:
        """The answer for as many inputs as can be afforded. A first few find out what the model takes, and its pace."""
        is_blind = self.row_seconds == math.inf and min(self.limit, self.seconds) < math.inf
        rows = min(most, FIRST_ROWS) if is_blind else self.sample_rows(most, share)
        while True:
            result = self.timed(partial(ask, rows), rows)
            if (more := self.sample_rows(most, share)) <= rows:
                return result
            rows = more
