"""A progress bar that only long work shows."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Advance = Callable[[float], None]

QUIET_SECONDS = 1.5


def silently(_: float) -> None:
    """Stands in where progress is not reported."""


@contextmanager
def progress(description: str, total: float | None, unit: str) -> Iterator[Advance]:
    """Gives a function to call with each further amount of work done. An estimated total may be overrun."""
    start, done, bar = time.perf_counter(), 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif (waited := time.perf_counter() - start) > QUIET_SECONDS and not (total and math.isclose(done, total)):
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(desc=description, total=total, unit=unit, unit_scale=True, leave=False))
            # Backdated, because work that is passed as `initial` gives no rate, and so no time left.
            bar.start_t = bar.last_print_t = time.time() - waited
            bar.update(done)
            bar.refresh()

    with ExitStack() as stack:
        yield advance
