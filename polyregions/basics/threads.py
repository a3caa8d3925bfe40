"""Work for all cores, with results that do not depend on how many there are."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 16
LOOK_SECONDS = 0.05  # between calls of `meanwhile`


def thread_count() -> int:
    """torch's, or what it would be. joblib lowers that in its workers."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    if (wanted := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]).isdecimal():
        return max(int(wanted), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], meanwhile: Callable[[], None], most_threads: int
) -> Iterator[Iterator[Result]]:
    """The results one by one, while the next are worked on. No thread outlives this, so a later fork is safe."""
    threads = min(thread_count(), len(items), most_threads)
    with ExitStack() as exits:
        if len(items) > 1:
            exits.enter_context(_one_blas_thread())
        if threads == 1:
            yield map(work, items)
        else:
            yield exits.enter_context(closing(_ahead(work, items, meanwhile, threads)))


def _ahead(
    work: Callable[[Item], Result], items: Sequence[Item], meanwhile: Callable[[], None], threads: int
) -> Generator[Result, None, None]:
    from concurrent.futures import ThreadPoolExecutor, wait

    pool, waiting = ThreadPoolExecutor(threads, "polyregions"), iter(items)
    try:
        started = deque(pool.submit(work, item) for item in islice(waiting, 4 * threads))
        while started:
            meanwhile()
            if wait([started[0]], LOOK_SECONDS).done:
                started.extend(pool.submit(work, item) for item in islice(waiting, 1))
                yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


_lock = threading.Lock()
_limits: list[Any] = []  # one for each call under way


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Its own threads would fight ours, and their number can change its bits. The last call to end puts it back."""
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
