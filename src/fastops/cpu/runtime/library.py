"""Turns a variant of a kernel into an address, from memory, from disk or by compiling it."""

import ctypes
import importlib
import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from llvmlite import binding as llvm

from fastops.cpu.compiler import target
from fastops.cpu.runtime import store
from fastops.system import loading

log = logging.getLogger("fastops")

Variant = tuple[int | str, ...]
T = TypeVar("T")


class Linked(NamedTuple):
    name: str
    code: bytes
    address: int


def forever(value: T) -> T:
    """For what native threads and arrays may still use while Python takes its modules apart."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


publish = llvm.add_symbol  # gives an address a name, for `address_of` in a kernel
_engine = forever(llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine()))
_linked: dict[tuple[str, Variant], Linked] = {}


class Kernel(NamedTuple):
    """A factory under `fastops.cpu`, as "folder.module.factory", and all its variants."""

    name: str
    variants: Sequence[Variant] = ((),)
    layer: Mapping[str, "Kernel"] | None = None  # the threading layer, if it has a `prange`

    def is_loaded(self) -> bool:
        return (self.name, ()) in _linked

    def address(self, *variant: int | str) -> int:
        key = self.name, variant
        if key not in _linked:
            _load(self, variant)
        return _linked[key].address

    def save(self, *variant: int | str) -> None:
        """Raises OSError unless this variant is in the cache or can be put there."""
        self.address(*variant)
        name, code, _ = _linked[self.name, variant]
        if store.read(name) is None:
            store.write(name, code)

    def optimised(self, symbol: str, variant: Variant) -> llvm.ModuleRef:
        from fastops.cpu.compiler import internals

        module, _, factory = self.name.rpartition(".")
        function = getattr(importlib.import_module(f"fastops.cpu.{module}"), factory)(*variant)
        layer = {name: kernel.name for name, kernel in (self.layer or {}).items()}
        return internals.optimised(symbol, function, layer)


@loading.step
def _load(kernel: Kernel, variant: Variant) -> None:
    if (kernel.name, variant) in _linked:  # by another thread, meanwhile
        return
    if variant not in kernel.variants:
        raise LookupError(f"{kernel.name} has no variant {variant}")
    _check_executable_memory()
    name = "-".join(map(str, (kernel.name, *variant)))
    code = store.read(name) or _compile(name, kernel, variant)
    _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine.finalize_object()
    _linked[kernel.name, variant] = Linked(name, code, _engine.get_function_address(name))


def _check_executable_memory() -> None:
    """The linker ignores a refusal, and the first call would then crash."""
    try:
        llvm.check_jit_execution()
    except PermissionError as error:
        raise PermissionError(
            error.errno,
            "fastops needs executable memory for its CPU kernels, and the system denies it; "
            "look for systemd's MemoryDenyWriteExecute, or an SELinux or seccomp rule",
        ) from None


def _compile(name: str, kernel: Kernel, variant: Variant) -> bytes:
    log.debug("compiling %s", name)
    code: bytes = target.machine().emit_object(kernel.optimised(name, variant))
    try:
        store.write(name, code)
    except OSError as error:
        log.info("%s", error)
    return code
