"""Everything that compiled code depends on, as one digest. Finding it imports nothing."""

import hashlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from types import CodeType
from typing import Any

import llvmlite

from fastops.cpu.compiler import target
from fastops.system.memory import SMALL_PAGE_BYTES
from fastops.version import __version__

# The kernels, and every module from which they take a constant or a record.
PACKAGES = "fastops.cpu", "fastops.plan"


def digest() -> str:
    python = sys.implementation.cache_tag, EXTENSION_SUFFIXES, object.__basicsize__
    machine = target.TRIPLE, target.CPU_NAME, target.FEATURES, SMALL_PAGE_BYTES
    modules = [module for package in PACKAGES for module in _modules_in(_spec(package))]
    code = sorted((module.name, _code_of(module)) for module in modules)
    facts = __version__, llvmlite.__version__, _numba_version(), python, machine
    return hashlib.sha256(repr((facts, code)).encode()).hexdigest()[:16]


def _spec(name: str) -> ModuleSpec:
    if spec := importlib.util.find_spec(name):
        return spec
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _modules_in(package: ModuleSpec) -> Iterator[ModuleSpec]:
    """Asks the import system, which also knows the inside of a zip or a frozen program."""
    yield package
    for finder, name, _ in pkgutil.iter_modules(package.submodule_search_locations or []):
        if module := finder.find_spec(f"{package.name}.{name}", None):
            yield from _modules_in(module)


def _numba_version() -> list[object]:
    """The module that states it, as importing Numba would take longer than a warm start."""
    folders = _spec("numba").submodule_search_locations or []
    finders = filter(None, map(pkgutil.get_importer, folders))
    return [_code_of(spec) for f in finders if (spec := f.find_spec("numba._version"))]


def _code_of(module: ModuleSpec) -> object:
    """Source comes first: without a bytecode cache, asking for the code would compile it."""
    loader: Any = module.loader
    return loader.get_source(module.name) or _described(loader.get_code(module.name))


def _described(value: object) -> object:
    """The same in every process and folder, which `marshal`'s bytes are not."""
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if not isinstance(value, CodeType):
        return value
    names = value.co_name, value.co_names, value.co_varnames, value.co_freevars
    return value.co_code, value.co_argcount, names, [*map(_described, value.co_consts)]
