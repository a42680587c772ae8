"""What compiled code needs to know of CPython's and NumPy's C interfaces."""

import ctypes
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi
from functools import cache
from typing import Any

import numpy as np
from numpy._core import multiarray

from fastops.cpu.runtime.library import Kernel, forever

# Of fields in an array's struct, which NumPy's own macros compile into every extension.
TYPE_OFFSET, DATA_OFFSET, RANK_OFFSET, SHAPE_OFFSET = (
    object.__basicsize__ + 8 * word for word in (-1, 0, 1, 2)
)
ITEMS_OFFSET, BYTES_OFFSET = tuple.__basicsize__, bytes.__basicsize__ - 1  # of their contents
METH_FASTCALL = 0x80

capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
numpy_api = ctypes.cast(capsule_pointer(multiarray._ARRAY_API, None), ctypes.POINTER(c_void_p))


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("function", c_void_p),
        ("flags", ctypes.c_int),
        ("doc", c_char_p),
    )


def address_in(array: Any) -> int:
    """As `array.ctypes.data`, which is slow."""
    return ctypes.c_size_t.from_address(id(array) + DATA_OFFSET).value


@cache
def builtin(entry: str) -> Callable[..., Any]:
    """One of `entries.py` as a built-in function: a tenth of a ctypes call's cost."""
    probe = np.empty(1)
    if address_in(probe) != probe.ctypes.data:
        raise RuntimeError("fastops needs CPython and NumPy's usual array struct")
    method = forever(_MethodDef(b"fastops_kernel", Kernel(entry).address(), METH_FASTCALL, None))
    new_builtin = PYFUNCTYPE(py_object, *[c_void_p] * 3)(("PyCFunction_NewEx", pythonapi))
    return new_builtin(ctypes.addressof(method), None, None)
