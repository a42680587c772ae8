"""Turns a variant of a kernel into an address, from memory, from disk or by compiling it."""

import importlib
import logging

from llvmlite import binding as llvm

from fastops import forks
from fastops.cpu import store, target
from fastops.cpu.variants import VARIANTS

log = logging.getLogger("fastops")

_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
_addresses: dict[tuple[object, ...], int] = {}


def address(kernel: str, *variant: int | str, tag: str = "") -> int:
    """The code that `kernels/<module>.py: <factory>(*variant)` makes, for "module.factory"."""
    key = kernel, *variant
    if key not in _addresses:
        assert variant in VARIANTS[kernel], f"{key} is not registered"
        with forks.LOADING:
            if key not in _addresses:
                _addresses[key] = _link(kernel, variant, tag)
    return _addresses[key]


def _link(kernel: str, variant: tuple[int | str, ...], tag: str) -> int:
    name = "-".join(map(str, (kernel, *variant))) + tag
    code = store.read(name)
    if code is None:
        log.debug("compiling %s", name)
        compiler = importlib.import_module("fastops.cpu.kernels.compiler")
        code = target.machine().emit_object(compiler.optimised(name, kernel, variant))
        store.write(name, code)
    _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine.finalize_object()
    return int(_engine.get_function_address(name))
