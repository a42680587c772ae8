"""Turns a variant of a kernel into an address, from memory, from disk or by compiling it."""

import logging
from typing import NamedTuple

from llvmlite import binding as llvm

from fastops import loading
from fastops.cpu import store, target
from fastops.cpu.variants import VARIANTS

log = logging.getLogger("fastops")


class Linked(NamedTuple):
    name: str
    code: bytes
    address: int


_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
_linked: dict[tuple[int | str, ...], Linked] = {}


def address(kernel: str, *variant: int | str) -> int:
    """The code that `kernels/<module>.py: <factory>(*variant)` makes, for "module.factory"."""
    key = kernel, *variant
    if key not in _linked:
        _load(kernel, variant)
    return _linked[key].address


def save(kernel: str, *variant: int | str) -> None:
    """Raises OSError unless this variant, which is loaded, is in the cache or can be put there."""
    name, code, _ = _linked[kernel, *variant]
    if store.read(name) is None:
        store.write(name, code)


@loading.step
def _load(kernel: str, variant: tuple[int | str, ...]) -> None:
    if (kernel, *variant) in _linked:  # by another thread, meanwhile
        return
    if variant not in VARIANTS[kernel]:
        raise LookupError(f"{kernel} has no variant {variant}")
    _check_executable_memory()
    name = "-".join(map(str, (kernel, *variant)))
    code = store.read(name) or _compile(name, kernel, variant)
    _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine.finalize_object()
    _linked[kernel, *variant] = Linked(name, code, _engine.get_function_address(name))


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


def _compile(name: str, kernel: str, variant: tuple[int | str, ...]) -> bytes:
    log.debug("compiling %s", name)
    from fastops.cpu.kernels import catalog

    code: bytes = target.machine().emit_object(catalog.optimised(name, kernel, variant))
    try:
        store.write(name, code)
    except OSError as error:
        log.info("%s", error)
    return code
