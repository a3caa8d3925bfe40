"""One source for each kernel: interpreted until that has cost as much as getting its compiled form, and then that."""

import contextlib
import functools
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from .stored import Stored

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# What getting a compiled kernel costs, in seconds.
START_SECONDS = 0.16  # numba, once in a process; its compiler takes as long again
LOAD_SECONDS = 0.005  # from disk
EAGER = False  # whether to get each at its first call, whatever that costs

# Periods, as powers of two, between looks for Ctrl-C. A look takes the GIL, for which a busy thread makes it wait
# 5 ms, so looks should be some tens of milliseconds apart.
QUICK_STEPS = 2**20  # compiled steps of tens of nanoseconds
SLOW_STEPS = 2**16  # of about a microsecond

_untaught: list[tuple[Any, Any, bool, bool]] = []  # the arguments of `teach_helper`


def jitable(function: Function) -> Function:
    """Let kernels call this function. It stays plain Python, and numba is not imported yet."""
    _untaught.append((function, function, True, False))
    return function


def uncounted(function: Function) -> Function:
    """Like `jitable`, but it counts no references, which is slow in a hot loop. So it cannot make or return arrays."""
    _untaught.append((function, function, False, False))
    return function


def inlined(function: Function) -> Function:
    """Like `uncounted`, for the few lines at the heart of a hot loop."""
    _untaught.append((function, function, False, True))
    return function


def compiled_as(spelling: Callable[..., Any]) -> Callable[[Function], Function]:
    """For a basic step that has one spelling that is quick when interpreted, and another when compiled."""

    def mark(function: Function) -> Function:
        _untaught.append((function, spelling, False, False))
        return function

    return mark


@inlined
def heed_interrupt(steps: int, period: int, more: int = 1) -> int:
    """For every loop that can run long: count more steps, and let Ctrl-C raise whenever they complete a period."""
    if (steps + more) ^ steps >= period:
        _run_signal_handlers()
    return steps + more


@compiled_as(lambda index: np.uint32(index))
def unsigned(index: Any) -> int:
    """An index that compiled code need not check for counting from the end."""
    return index


@jitable
def filled(count: int, value: Any, dtype: Any) -> Any:
    """`np.full` and `np.zeros` take several times longer to compile."""
    array = np.empty(count, dtype)
    array[:] = value
    return array


@jitable
def counting(count: int) -> Any:
    """In place of `np.arange`, for the same reason."""
    numbers = np.empty(count, np.int32)
    for number in range(count):
        numbers[number] = number
    return numbers


def _run_signal_handlers() -> None:
    """The interpreter does so unasked. `teach_signals` gives the compiled form."""


class Kernel(Generic[Arguments, Result]):
    seconds_before_numba = 0.0  # that all kernels which are on disk were interpreted for

    def __init__(
        self, function: Callable[Arguments, Result], cost: Callable[..., float], compile_seconds: float, allocates: bool
    ) -> None:
        self.function: Callable[..., Result] = jitable(function) if allocates else uncounted(function)
        self.cost, self.compile_seconds, self.seconds_spent = cost, compile_seconds, 0.0
        self.as_interpreted: Callable[[Any], Any] = (lambda value: value) if allocates else _as_views
        self.compiled: Callable[..., Any] | None = None
        self.name_fields = getattr(function.__annotations__["return"], "_make", None)  # if it gives a NamedTuple

    def __call__(self, *args: Arguments.args, **_: Arguments.kwargs) -> Result:
        if self.compiled is None:
            self.expect(self.cost(*args))
        if self.compiled is None:
            start = time.thread_time()
            with np.errstate(all="ignore"):  # the float filters overflow on purpose
                result = self.function(*map(self.as_interpreted, args))
            self.miss(time.thread_time() - start)
            return result
        try:
            result = self.compiled(*args)
        except SystemError as error:
            # A signal's handler can also run while numba hands the results over, which buries what it raises.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        return self.name_fields(result) if self.name_fields else result

    def expect(self, seconds: float) -> None:
        """Get the compiled form now, if the work to come would take this long without it, and that is worth it."""
        if self.compiled is None and (EAGER or (self._may_pay(seconds) and seconds >= self.price())):
            with _ctrl_c_put_off():  # a half-imported numba would fail for the rest of the process
                lowering = _start()
            with lowering.global_compiler_lock:
                self.compiled = self.compiled or _dispatcher(self, lowering)

    def miss(self, seconds: float) -> None:
        """Note time that the compiled form would have saved."""
        self.seconds_spent += seconds
        if self._may_pay(0) and self._is_stored:
            Kernel.seconds_before_numba += seconds

    def price(self) -> float:
        """The seconds that getting the compiled form would take, less those that were lost for want of it."""
        if self.compiled:
            return 0.0
        start = 0.0 if _start.cache_info().currsize else START_SECONDS
        if self._is_stored:
            return max(start - Kernel.seconds_before_numba, LOAD_SECONDS - self.seconds_spent)
        return 2 * start + self.compile_seconds - self.seconds_spent

    def _may_pay(self, seconds: float) -> bool:
        """Spares tiny jobs a look at the disk."""
        return self.seconds_spent + seconds >= LOAD_SECONDS

    @functools.cached_property
    def _is_stored(self) -> bool:
        return Stored(self.function).exists()


def _as_views(value: Any) -> Any:
    """Memory views give Python's own numbers, with which the interpreter is about twice as quick as with numpy's."""
    if isinstance(value, np.ndarray):
        return value.data
    return value._make(map(_as_views, value)) if hasattr(value, "_make") else value


def kernel(
    seconds_per_row: float | Callable[..., float], compile_seconds: float, allocates: bool = True
) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """Mark an entry point, with its rough interpreted cost: for each row of its first argument, or from all of them."""
    cost = seconds_per_row if callable(seconds_per_row) else lambda rows, *_: len(rows) * seconds_per_row
    return lambda function: Kernel(function, cost, compile_seconds, allocates)


@functools.cache
def _start() -> Any:
    from . import lowering

    lowering.teach_signals(_run_signal_handlers)
    return lowering


def _dispatcher(kernel: Kernel[..., Any], lowering: Any) -> Any:
    def before_compiling() -> None:
        name, seconds = kernel.function.__name__.strip("_"), math.ceil(kernel.compile_seconds)
        print(f"polyregions: compiling {name}, for about {seconds} s. It is kept for later runs.", file=sys.stderr)
        with _ctrl_c_put_off():
            while _untaught:
                lowering.teach_helper(*_untaught.pop())
            lowering.cpu_target.target_context.refresh()  # imports the rest

    return lowering.dispatcher(kernel.function, Stored(kernel.function), before_compiling)


@contextlib.contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])
