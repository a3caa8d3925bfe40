"""One source for each kernel: interpreted while its jobs are small, compiled by numba from then on."""

import contextlib
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Interpreted seconds that a kernel may use up: about the time it takes to load its compiled form from disk.
PATIENCE = 0.2

_unregistered: list[tuple[Callable[..., Any], bool]] = []
_sources: set[str] = set()


def jitable(function: Function) -> Function:
    """Let kernels call this function. It stays plain Python, and numba is not imported yet."""
    _unregistered.append((function, False))
    return function


def inlined(function: Function) -> Function:
    """Like `jitable`, for the few lines at the heart of a hot loop."""
    _unregistered.append((function, True))
    return function


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result], seconds_per_row: float) -> None:
        self.function = jitable(function)
        self.seconds_per_row = seconds_per_row
        self.seconds_spent = 0.0
        self.compiled: Callable[Arguments, Result] | None = None

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if self.compiled is None:
            rows: Any = args[0]
            if self.seconds_spent + len(rows) * self.seconds_per_row < PATIENCE:
                start = time.perf_counter()
                with np.errstate(all="ignore"):  # the float filters overflow on purpose
                    result = self.function(*args, **kwargs)
                self.seconds_spent += time.perf_counter() - start
                return result
            self.compiled = _compile(self.function)
        return self.compiled(*args, **kwargs)


def kernel(seconds_per_row: float) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """Mark an entry point, with its rough interpreted cost for each row of its first argument."""
    return lambda function: Kernel(function, seconds_per_row)


def _compile(function: Callable[..., Result]) -> Callable[..., Result]:
    import numba.extending

    while _unregistered:
        helper, inline = _unregistered.pop()
        _sources.add(helper.__code__.co_filename)
        numba.extending.register_jitable(error_model="numpy", forceinline=inline)(helper)

    # numba's cache watches only the entry's own file, but its key includes the closure: put all sources there.
    checksum = zlib.crc32(b"".join(Path(source).read_bytes() for source in sorted(_sources)))

    def entry(*args: Any) -> Result:
        _ = checksum
        return function(*args)

    entry.__qualname__ = function.__name__
    compiled = numba.njit(entry, nogil=True)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled
