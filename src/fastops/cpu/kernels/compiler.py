"""Compiles a kernel to self-contained machine code."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding as llvm

from fastops.cpu import target

# With these no kernel can raise or allocate, so none needs Numba's run-time library.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "boundscheck": False, "_nrt": False}


def helper(function: Callable[..., Any]) -> Any:
    """A function for kernels to call. It is always inlined."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, **wrappers, **OPTIONS)(function)


def machine_code(symbol: str, kernel: str, variant: tuple[Any, ...]) -> bytes:
    """An object file that exports `symbol`: a C function from int64 arguments to int64."""
    module_name, factory = kernel.split(".")
    source = importlib.import_module(f"fastops.cpu.kernels.{module_name}")
    function = getattr(source, factory)(*variant)
    signature = numba.int64(*[numba.int64] * len(inspect.signature(function).parameters))
    compiled = numba.cfunc(signature, forceinline=True, **OPTIONS)(function)

    module = llvm.parse_assembly(compiled.inspect_llvm())
    for definition in [*module.functions, *module.global_variables]:
        if definition.name == compiled.native_name:
            definition.name = symbol
        elif not definition.is_declaration:
            definition.linkage = "internal"
    machine = target.machine()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    needed = [f.name for f in module.functions if f.is_declaration and "numba" in f.name]
    assert module_name == "driver" or not needed, f"{symbol} can raise: it needs {needed}"
    return bytes(machine.emit_object(module))
