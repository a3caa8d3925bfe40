"""Cutting a window's tiles on all cores, with progress, and giving up where that would take too long."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...basics.errors import NotExactError
from ...basics.progress import Advance, progress
from ...basics.threads import MOST_THREADS, in_order

# Is told the seconds so far and an estimate of those to come, and may raise NotExactError.
Judge = Callable[[float, float], None]


class Pace:
    def __init__(self, judge: Judge | None, advance: Advance) -> None:
        self.judge, self.advance, self.caller = judge, advance, threading.current_thread()
        self.start, self.shown, self.is_over = time.perf_counter(), 0.0, False
        self.done: list[float] = []  # shares of the window; any thread may append
        self.begun: dict[int, float] = {}  # the share that each thread is at

    def begin(self, share: float) -> None:
        """For the work to call before each step, on any thread."""
        if self.is_over:
            raise NotExactError("The cutting was given up.")
        self.begun[threading.get_ident()] = share
        if threading.current_thread() is self.caller:
            self.look()

    def look(self) -> None:
        more = sum(self.done.pop() for _ in range(len(self.done)))
        self.shown += more
        self.advance(100 * more)
        # A tile counts as soon as it is begun, so that the estimate errs on the short side.
        if self.judge and 0 < (share := self.shown + sum(self.begun.copy().values())) < 1:
            seconds = time.perf_counter() - self.start
            self.judge(seconds, seconds * (1 / share - 1))


@contextmanager
def paced(
    work: Callable[[Any, Pace], Any], tiles: Sequence[Any], judge: Judge | None, most_threads: int = MOST_THREADS
) -> Iterator[Iterator[tuple[Any, Any]]]:
    """Gives each tile with its result. They come scattered over the window, so that the first stand for all."""
    tiles = [tiles[place] for place in sorted(range(len(tiles)), key=lambda place: (place + 1) * 0.6180339887 % 1)]
    with progress("Cutting cells", 100, "%") as advance:
        pace = Pace(judge, advance)
        with in_order(lambda tile: work(tile, pace), tiles, pace.look, most_threads) as results:
            try:
                yield zip(tiles, results)
            finally:
                pace.is_over = True
