"""All that touches numba. It is imported when the first kernel is wanted in compiled form.

Left to itself, numba optimises each helper and makes machine code of it, and does both again in every caller. Here a
helper only becomes LLVM's intermediate form, once for all widths of integer, and the kernel is optimised as a whole.
"""

import functools
import operator
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core import cgutils, codegen, compiler, serialize, types
from numba.core.compiler_lock import global_compiler_lock as global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing import templates
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin

from .bulk import collector_paused
from .stored import Stored

# Kernels have no array expressions, contexts or unrolled loops.
NEEDLESS_PASSES = {
    "nopython_rewrites", "with_lifting", "inline_inlinables", "dead_branch_prune",
    "rewrite_semantic_constants", "make_function_op_code_to_jit_function", "find_literally", "literal_unroll",
    "LiteralPropagation",
}  # fmt: skip


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code. It takes in all its helpers at once, and is optimised in one pass."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        self._linking_libraries += library._linking_libraries if isinstance(library, _Helper) else []

    def _optimize_final_module(self) -> None:
        made = self._codegen._module_pass_manager()
        passes, *builder = made if isinstance(made, tuple) else [made]  # LLVM's older pass manager has no builder
        passes.run(self._final_module, *builder)


class _Helper(_Library):
    def finalize(self) -> None:
        self._finalized = True


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_HelperCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(function)

    # CPython maps and unmaps memory whenever a call crosses a 16 kB block of its stack, which can double the time of
    # so deep a recursion. One huge frame makes it take a block with room for all.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**16)


def _teach(function: Callable[..., Any], signature_of: Callable[..., Any], emit: Callable[..., Any]) -> None:
    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Any, ...], _: Any) -> Any:
            return signature_of(*map(_widened, arguments))

    templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


def _builtin(signature_of: Callable[..., Any], emit: Callable[..., Any]) -> Callable[[], None]:
    def stand_in() -> None: ...

    _teach(stand_in, signature_of, emit)
    return stand_in


def _common(*kinds: Any) -> Any:
    kind = cpu_target.typing_context.unify_types(*kinds)
    return kind(*[kind] * len(kinds))


def _extreme(comparison: Any) -> Callable[..., Any]:
    return lambda context, builder, signature, values: do_minmax(context, builder, signature.args, values, comparison)


# numba's own are functions, which it compiles for each set of types.
BUILTINS = {
    "min": _builtin(_common, _extreme(operator.lt)),
    "max": _builtin(_common, _extreme(operator.gt)),
    "int": _builtin(lambda _: types.int64(types.int64), lambda context, builder, signature, values: values[0]),
}


def teach_helper(known_as: Any, helper: Callable[..., Any], counts_references: bool, is_inlined: bool) -> None:
    defaults = helper.__defaults__ or ()
    lean = FunctionType(helper.__code__, helper.__globals__ | BUILTINS, helper.__name__)

    def omitted(given: int) -> tuple[Any, ...]:
        return defaults[len(defaults) - (helper.__code__.co_argcount - given) :]

    @functools.cache
    def lowered(*kinds: Any) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        flags.nrt, flags.forceinline, flags.error_model = counts_references, is_inlined, "numpy"
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _Helper(context.codegen(), helper.__name__)
        kinds += tuple(map(numba.typeof, omitted(len(kinds))))
        return _HelperCompiler(cpu_target.typing_context, context, library, kinds, None, flags, {}).compile_extra(lean)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = lowered(*signature.args)
        rest = (context.get_constant(numba.typeof(value), value) for value in omitted(len(values)))
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, result.signature, [*values, *rest])

    _teach(known_as, lambda *kinds: lowered(*kinds).signature.return_type(*kinds), emit)


def teach_signals(run_signal_handlers: Callable[[], None]) -> None:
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

    _teach(run_signal_handlers, types.none, emit)


def dispatcher(function: Callable[..., Any], stored: Stored, before_compiling: Callable[[], None]) -> Any:
    def entry(*args: Any) -> Any:
        return function(*args)

    def entry_without_names(*args: Any) -> Any:
        return function(*args)[:]  # numba crashes if it is interrupted while it hands a NamedTuple over

    chosen = entry_without_names if hasattr(function.__annotations__["return"], "_make") else entry
    chosen.__qualname__ = f"{function.__module__}.{function.__name__}"
    compiled = numba.njit(chosen, nogil=True, no_cfunc_wrapper=True, pipeline_class=_KernelCompiler)
    compiled._cache = _Cache(stored, before_compiling)
    return compiled


class _Cache:
    """Stands in for numba's own, which trusts its files, ignores bounds checks, and watches only one source."""

    cache_path = None

    def __init__(self, stored: Stored, before_compiling: Callable[[], None]) -> None:
        self.stored, self.before_compiling = stored, before_compiling

    def load_overload(self, signature: Any, context: Any) -> Any:
        if code := self.stored.load(_key(signature, context.codegen())):
            rtsys.initialize(context)  # all that stored code needs, in half the time of loading the compiler
            return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        self.before_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        self.stored.save(_key(signature, result.codegen), serialize.dumps(result._reduce()))


def _key(signature: Any, generator: Any) -> str:
    return repr((signature, generator.magic_tuple(), numba.__version__, numba.config.BOUNDSCHECK))
