"""One source for each kernel: interpreted while its jobs are small, compiled by numba from then on."""

import contextlib
import functools
import pickle
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Interpreted seconds that a kernel may use up: about the time it takes to load its compiled form from disk.
PATIENCE = 0.2

# Periods, as powers of two, between looks for Ctrl-C. A look takes the GIL, for which a busy thread makes it wait
# 5 ms, so looks should be some tens of milliseconds apart.
QUICK_STEPS = 2**20  # compiled steps of tens of nanoseconds
SLOW_STEPS = 2**16  # of about a microsecond

_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []


def jitable(function: Function) -> Function:
    """Let kernels call this function. It stays plain Python, and numba is not imported yet."""
    _unregistered.append((function, {"_nrt": True, "forceinline": False}))
    return function


def uncounted(function: Function) -> Function:
    """Like `jitable`, but it counts no references, which is slow in a hot loop. So it cannot make or return arrays."""
    _unregistered.append((function, {"_nrt": False, "forceinline": False}))
    return function


def inlined(function: Function) -> Function:
    """Like `uncounted`, for the few lines at the heart of a hot loop."""
    _unregistered.append((function, {"_nrt": False, "forceinline": True}))
    return function


@inlined
def heed_interrupt(steps: int, period: int, more: int = 1) -> int:
    """For every loop that can run long: count more steps, and let Ctrl-C raise whenever they complete a period."""
    if (steps + more) ^ steps >= period:
        _run_signal_handlers()
    return steps + more


def _run_signal_handlers() -> None:
    """The interpreter does so unasked. `_teach_signals` gives the compiled form."""


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result], seconds_per_row: float, allocates: bool = True) -> None:
        self.function = jitable(function) if allocates else uncounted(function)
        self.seconds_per_row = seconds_per_row
        self.seconds_spent = 0.0
        self.compiled: Callable[Arguments, Any] | None = None
        self.name_fields = getattr(function.__annotations__["return"], "_make", None)  # if it gives a NamedTuple

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if self.compiled is None:
            rows: Any = args[0]
            if self.seconds_spent + len(rows) * self.seconds_per_row < PATIENCE:
                start = time.perf_counter()
                with np.errstate(all="ignore"):  # the float filters overflow on purpose
                    result = self.function(*args, **kwargs)
                self.seconds_spent += time.perf_counter() - start
                return result
            self.compiled = _compile(self.function, self.name_fields is not None)
        try:
            result = self.compiled(*args, **kwargs)
        except SystemError as error:
            # A signal's handler can also run while numba hands the results over, which buries what it raises.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        return self.name_fields(result) if self.name_fields else result


def kernel(
    seconds_per_row: float, allocates: bool = True
) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """Mark an entry point, with its rough interpreted cost for each row of its first argument."""
    return lambda function: Kernel(function, seconds_per_row, allocates)


def _compile(function: Callable[..., Any], gives_named_tuple: bool) -> Callable[..., Any]:
    with _ctrl_c_put_off():  # a half-imported numba would fail for the rest of the process
        import numba.extending
        from numba.core.compiler_lock import global_compiler_lock
        from numba.core.registry import cpu_target

        with global_compiler_lock:
            _teach_signals()
            while _unregistered:
                helper, options = _unregistered.pop()
                numba.extending.register_jitable(error_model="numpy", **options)(helper)
            cpu_target.target_context.refresh()  # imports the rest

    def entry(*args: Any) -> Any:
        return function(*args)

    def entry_without_names(*args: Any) -> Any:
        return function(*args)[:]  # numba crashes if it is interrupted while it hands a NamedTuple over

    chosen = entry_without_names if gives_named_tuple else entry
    chosen.__qualname__ = f"{function.__module__}.{function.__name__}"
    compiled = numba.njit(chosen, nogil=True)
    with contextlib.suppress(RuntimeError, OSError):  # no writable folder: compile in each process
        compiled._cache = _Cache(function)
    return compiled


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


@functools.cache
def _teach_signals() -> None:
    from numba.core import cgutils, types
    from numba.extending import intrinsic, overload

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        python = context.get_python_api(builder)
        check = cgutils.get_or_insert_function(
            builder.module, cgutils.ir.FunctionType(cgutils.int32_t, []), "PyErr_CheckSignals"
        )
        gil = python.gil_ensure()
        status = builder.call(check, [])
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    check_signals = intrinsic(lambda _: (types.none(), emit))
    overload(_run_signal_handlers)(lambda: lambda: check_signals())


class _Cache:
    """Stands in for numba's own, which trusts its files, ignores bounds checks, and watches only one source."""

    def __init__(self, function: Callable[..., Any]) -> None:
        import numba
        from numba.core.caching import CompileResultCacheImpl, IndexDataCacheFile

        self.codec = CompileResultCacheImpl(function)
        self.cache_path = self.codec.locator.get_cache_path()
        self.stamp = numba.__version__, self.codec.locator.get_source_stamp(), _checksum_of_kernels()
        mode = "checked" if numba.config.BOUNDSCHECK else "unchecked"
        name = f"{function.__module__}.{function.__name__}.{mode}.{sys.implementation.cache_tag}"
        self.files = IndexDataCacheFile(self.cache_path, name, self.stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        key = signature, context.codegen().magic_tuple()
        try:
            seal, code = self.files.load(key) or (None, b"")
            return self.codec.rebuild(context, pickle.loads(code)) if seal == self._seal(key, code) else None
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.files.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        from numba.core.serialize import dumps

        with contextlib.suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            if self.codec.check_cachable(result):
                key, code = (signature, result.codegen.magic_tuple()), dumps(self.codec.reduce(result))
                self.codec.locator.ensure_cache_path()
                self.files.save(key, (self._seal(key, code), code))

    def _seal(self, key: Any, code: bytes) -> int:
        """Damaged machine code would crash. So would another key's, which a failed or racing save leaves in place."""
        return zlib.crc32(code, zlib.crc32(repr((self.stamp, key)).encode()))


@functools.cache
def _checksum_of_kernels() -> int:
    """Of this file and all that use it, whether they are imported yet or not."""
    this = Path(__file__)
    sources = (path.read_bytes() for path in sorted(this.parents[1].rglob("*.py")))
    return zlib.crc32(this.read_bytes() + b"".join(source for source in sources if b"compiling import" in source))
