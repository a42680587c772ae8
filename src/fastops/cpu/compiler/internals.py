"""Compiles a kernel to self-contained machine code. Every use of Numba's internals is here.

Numba would optimise and emit every helper by itself and again in each caller, which takes more
than half of a cold call. Here it only produces LLVM IR, which is optimised and emitted once.
"""

import inspect
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import config, int64, types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder, Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import ParallelOptions
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numba.np.ufunc import parallel

from fastops.cpu.compiler import target

__all__ = ["cgutils", "helper", "optimised"]

UNUSED_PASSES = {
    "WithLifting",
    "InlineClosureLikes",
    "InlineInlinables",
    "InlineOverloads",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "NopythonRewrites",
}
# The settings that Numba reads while it makes IR. A user's own must not reach cached code.
SETTINGS = {
    "BOUNDSCHECK": None,
    "DEBUG_ARRAY_OPT": 0,
    "DEBUG_ARRAY_OPT_RUNTIME": 0,
    "DEBUG_JIT": 0,
    "DEBUG_NRT": 0,
    "DEBUGINFO_DEFAULT": 0,
    "DIFF_IR": 0,
    "DISABLE_JIT": 0,
    "EXTEND_VARIABLE_LIFETIMES": 0,
    "JIT_COVERAGE": 0,
    "LLVM_REFPRUNE_PASS": 1,
    "LOOP_VECTORIZE": 1,
    "OPT": config._OptLevel(3),
    "PARFOR_MAX_TUPLE_SIZE": 100,
    "SLP_VECTORIZE": 0,
}
LOOP_SERVICES = r"numba_|Py|get_|set_|deallocate_sched"
# Of one kernel's `scratch`. Kernels nest three deep, on threads that may have only 64 kB.
MAX_STACK_SCRATCH = 4 << 10


class _IrOnlyLibrary(JITCodeLibrary):
    unrolled = False

    def add_ir_module(self, module: ir.Module) -> None:
        _mark_loops(module, self.unrolled)
        super().add_ir_module(module)

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LeanCompiler(CompilerBase):
    """Leaves out Numba's passes for features that no serial kernel uses."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        if not self.state.flags.auto_parallel.enabled:
            pipeline.passes = [p for p in pipeline.passes if p[0].__name__ not in UNUSED_PASSES]
            pipeline.finalize()
        return [pipeline]


def _mark_loops(module: ir.Module, unrolled: bool) -> None:
    """Unrolling every loop of unknown length would triple the code and slow short rows down."""
    by_four = ["llvm.loop.unroll.count", ir.IntType(32)(4)]
    hint = module.add_metadata(by_four if unrolled else ["llvm.loop.unroll.runtime.disable"])
    for function in module.functions:
        for block in function.blocks:
            if isinstance(block.terminator, ir.Branch | ir.ConditionalBranch):
                loop = module.add_metadata([f"loop {len(module.metadata)}"])
                loop.operands = (loop, hint)  # LLVM wants each loop's node to begin with itself
                block.terminator.set_metadata("llvm.loop", loop)


@cache
def _lower(
    function: Callable[..., Any], arguments: Any, result: Any, parallel: bool, unrolled: bool
) -> Any:
    """`numba.njit` up to LLVM IR. With a result type, a C wrapper is added, as by `cfunc`."""
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.forceinline = True
    flags.no_cfunc_wrapper = result is None
    flags.auto_parallel = ParallelOptions(parallel)
    # With these no kernel can raise or allocate, so none needs Numba's run-time library.
    flags.error_model, flags.nrt = "numpy", False
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _IrOnlyLibrary(cpu_target.target_context.codegen(), function.__name__)
    library.unrolled = unrolled
    with _own_settings():  # also where a user's function calls a helper
        return compile_extra(
            *contexts, function, arguments, result, flags, {}, library, _LeanCompiler
        )


def helper(function: Callable[..., Any], parallel: bool = False, unrolled: bool = False) -> Any:
    """A function that only kernels call. It is always inlined.

    `unrolled` is for loops of so few instructions that their own branch would set the pace.
    """

    def typer(_: Any, *arguments: Any) -> Any:
        lowered = _lower(function, tuple(map(types.unliteral, arguments)), None, parallel, unrolled)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([lowered.library])
            return context.call_internal(builder, lowered.fndesc, signature, values)

        return lowered.signature, generate

    names = ["_", *inspect.signature(function).parameters]
    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names
    ]
    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return intrinsic(typer)


@contextmanager
def _own_settings() -> Iterator[None]:
    config.reload_config()  # or Numba would, midway, if the environment has changed
    users = {name: getattr(config, name) for name in SETTINGS}
    vars(config).update(SETTINGS)
    try:
        yield
    finally:
        vars(config).update(users)


@contextmanager
def _without_numbas_pool() -> Iterator[None]:
    """Compiling a `prange` would start it, and link the loop to it."""
    codegen, compiling = cpu_target.target_context.codegen(), threading.get_ident()
    start_pool, create_library = parallel._launch_threads, codegen.create_library

    def library_for(name: str) -> Any:
        calls_pool = name == "parallelgufuncwrapper"
        return _IrOnlyLibrary(codegen, name) if calls_pool else create_library(name)

    parallel._launch_threads = lambda: threading.get_ident() == compiling or start_pool()
    codegen.create_library = library_for
    try:
        yield
    finally:
        parallel._launch_threads = start_pool
        del codegen.create_library


def _put_on_layer(module: llvm.ModuleRef, layer: Mapping[str, str]) -> None:
    """Points a `prange` at our functions. What else it asks of Numba or Python does nothing.

    So it sees one thread, hands over its whole range, and leaves the GIL alone.
    """
    stubs = []
    for function in module.functions:
        if function.name in layer:
            function.name = layer[function.name]
        elif function.is_declaration and re.match(LOOP_SERVICES, function.name):
            result, *parameters = map(str, function.global_value_type.elements)
            one = function.name in ("get_num_threads", "get_sched_size")
            value = "" if result == "void" else "1" if one else "zeroinitializer"
            signature = f"{result} @{function.name}({', '.join(parameters)})"
            stubs.append(f"define {signature} {{ ret {result} {value} }}")
    module.link_in(llvm.parse_assembly("\n".join(stubs)))


@global_compiler_lock
def optimised(
    symbol: str, function: Callable[..., int], layer: Mapping[str, str] | None = None
) -> llvm.ModuleRef:
    """A module that exports `symbol`: a C function from int64 arguments to int64."""
    with _own_settings(), _without_numbas_pool():
        lowered = _lower(function, (int64,) * function.__code__.co_argcount, int64, False, False)
        lowered.library.finalize()
    module = llvm.parse_assembly(lowered.library.get_llvm_str())
    if layer:
        _put_on_layer(module, layer)
    for definition in [*module.functions, *module.global_variables]:
        if definition.name == lowered.fndesc.llvm_cfunc_wrapper_name:
            definition.name = symbol
        elif not definition.is_declaration:
            definition.linkage = "internal"
    machine = target.machine()
    for level in 1, 3:  # the first round turns Numba's iterators into loops that LLVM can count
        tuning = llvm.create_pipeline_tuning_options(speed_level=level)
        tuning.loop_vectorization = tuning.slp_vectorization = False  # vectors are explicit
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)

    needed = [f.name for f in module.functions if f.is_declaration and "numba" in f.name]
    if needed:
        raise RuntimeError(f"{symbol} can raise: it needs {needed}")
    on_stack = sum(map(int, re.findall(r"alloca \[(\d+) x i8\]", str(module))))
    if on_stack > MAX_STACK_SCRATCH:
        raise RuntimeError(f"{symbol} has {on_stack} bytes on the stack; use its workspace")
    return module
