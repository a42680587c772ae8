"""Finds a kernel by its name. The imports are spelled out, so that a freezer sees them."""

from typing import Any

from llvmlite import binding as llvm

from fastops.cpu.kernels import (
    argminmax_columns,
    argminmax_rows,
    column_take,
    compiler,
    driver,
    indices,
    interleave,
    lookup,
    one_hot,
    pick,
    pooled,
    recycling,
    staging,
    strided_slice,
    strings,
    subarrays,
    table,
    text,
    top_k_columns,
    top_k_rows,
    winners,
)

MODULES = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        argminmax_columns,
        argminmax_rows,
        column_take,
        driver,
        indices,
        interleave,
        lookup,
        one_hot,
        pick,
        pooled,
        recycling,
        staging,
        strided_slice,
        strings,
        subarrays,
        table,
        text,
        top_k_columns,
        top_k_rows,
        winners,
    )
}


def optimised(symbol: str, kernel: str, variant: tuple[Any, ...]) -> llvm.ModuleRef:
    module, factory = kernel.split(".")
    function = getattr(MODULES[module], factory)(*variant)
    return compiler.optimised(symbol, function, may_call_numba=kernel == "driver.team")
