"""A progress bar that only long work shows."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Advance = Callable[[float], None]

QUIET_SECONDS = 1.5


def silently(_: float) -> None:
    """Stands in where progress is not reported."""


@contextmanager
def progress(description: str, total: float | None, unit: str) -> Iterator[Advance]:
    """Gives a function to call with each further amount of work done."""
    start, done, bar = time.perf_counter(), 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif time.perf_counter() - start > QUIET_SECONDS and (total is None or done < total):
            from tqdm import tqdm

            bar = stack.enter_context(
                tqdm(desc=description, total=total, initial=done, unit=unit, unit_scale=True, leave=False)
            )

    with ExitStack() as stack:
        yield advance
