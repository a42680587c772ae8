"""Binds a kernel to its arguments, and gives Python a cheap way to call it."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastops.cpu import library, pool
from fastops.cpu.status import DONE

Launch = Callable[..., int]  # takes the plan's arrays; returns a `fastops.cpu.status`
Table = Any  # an array when a block is made, and its address inside a kernel

# Work is counted in bytes of memory traffic. Less than this takes about 10 µs on one core,
# and waking other threads would cost more than they save.
PARALLEL_WORK = 512 << 10
# Less than this is over before another Python thread could use the GIL.
GIL_FREE_WORK = 32 << 10
LONG_ITEM_BYTES = 1024

DATA_OFFSET = object.__basicsize__  # of the data pointer in NumPy's array struct
METH_FASTCALL = 0x80


class Header(NamedTuple):
    """The start of every argument block. The kernel's own arguments follow."""

    kernel: int
    tiles: int
    releases_gil: int


def bind(kernel: int, arguments: tuple[Any, ...], tiles: int, work: int) -> Launch:
    block = _pack((Header(kernel, tiles, work >= GIL_FREE_WORK), arguments))
    if work >= PARALLEL_WORK and tiles > 1:
        return partial(pool.run, _entry(), block, work)
    return partial(_entry(), block, pool.ALONE)


def moving_work(item: int) -> int:
    """Of reading and writing one item. A long one moves twice as fast as other traffic."""
    return item if item >= LONG_ITEM_BYTES else 2 * item


def nothing(*arrays: Any) -> int:
    """The launch for an empty result."""
    return DONE


def _flatten(fields: tuple[Any, ...], words: list[int], tables: dict[int, Any]) -> None:
    for field in fields:
        if isinstance(field, tuple):
            _flatten(field, words, tables)
        elif isinstance(field, np.ndarray):
            tables[len(words)] = field
            words.append(0)
        else:
            words.append(field)


def _pack(fields: tuple[Any, ...]) -> NDArray[np.int64]:
    """Lay named fields out as 64-bit words. Tables go behind them, so one array owns it all."""
    words: list[int] = []
    tables: dict[int, Any] = {}
    _flatten(fields, words, tables)
    block = np.concatenate([words, *(table.ravel().view(np.int64) for table in tables.values())])
    position = block.ctypes.data + 8 * len(words)
    for word, table in tables.items():
        block[word] = position
        position += table.nbytes
    return block


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_method = _MethodDef(b"fastops_kernel", None, METH_FASTCALL, None)


@cache
def _entry() -> Callable[..., int]:
    """The compiled entry point as a built-in function: a tenth of a ctypes call's cost."""
    probe = np.empty(1)
    if ctypes.c_void_p.from_address(id(probe) + DATA_OFFSET).value != probe.ctypes.data:
        raise RuntimeError("fastops needs CPython and NumPy's usual array struct")
    _method.function = library.address("driver.entry")
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    new_builtin = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    entry: Callable[..., int] = new_builtin(ctypes.addressof(_method), None, None)
    return entry
