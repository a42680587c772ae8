"""Arrow's C data interface, whose structs are a stable ABI. Reading it needs no Arrow library."""

import ctypes
import struct
import weakref
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any, NamedTuple

import numpy as np

from fastops.inputs.refusal import RefusalError
from fastops.inputs.tensors import Memory

ORDERED = 1  # a flag of a dictionary


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Schema._fields_ = (
    *((field, c_char_p) for field in ("format", "name")),
    ("metadata", c_void_p),
    *((field, c_int64) for field in ("flags", "n_children")),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", POINTER(_Schema)),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
)
_Array._fields_ = (
    *((field, c_int64) for field in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", POINTER(_Array)),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
)


class _Stream(ctypes.Structure):
    _fields_ = (
        *((field, CFUNCTYPE(c_int, c_void_p, c_void_p)) for field in ("get_schema", "get_next")),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    )


_unwrap = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class Node(NamedTuple):
    """An array or one of its descendants. With no `array`, it is an empty one of that type."""

    schema: Any
    array: Any
    owner: Any

    @property
    def format(self) -> str:
        return str(self.schema.format.decode())

    @property
    def length(self) -> int:
        return int(self.array.length) if self.array else 0

    @property
    def offset(self) -> int:
        return int(self.array.offset) if self.array else 0

    @property
    def has_nulls(self) -> bool:
        array = self.array
        return bool(array and array.null_count and array.n_buffers and array.buffers[0])

    def variadic_buffers(self) -> Any:
        """The address and size of each buffer that views point into. The last has the sizes."""
        count = self.array.n_buffers - 3 if self.array else 0
        addresses = self.array.buffers[2 : 2 + count] if count else []
        places = np.empty((count, 2), np.int64)
        places[:, 0] = [address or 0 for address in addresses]
        places[:, 1] = self.buffer(2 + count, np.int64, count)
        return places

    def buffer(self, number: int, dtype: Any, count: int) -> Any:
        dtype, address = np.dtype(dtype), count and self.array.buffers[number]
        if not address:
            return np.zeros(count, dtype)
        return Memory(self.owner, address, dtype, (count,), None).array()

    def children(self) -> list["Node"]:
        return [
            Node(self.schema.children[i][0], self.array and self.array.children[i][0], self.owner)
            for i in range(self.schema.n_children)
        ]

    def dictionary(self) -> "Node | None":
        if not self.schema.dictionary:
            return None
        return Node(self.schema.dictionary[0], self.array and self.array.dictionary[0], self.owner)

    def metadata(self) -> dict[bytes, bytes]:
        """A count of pairs, and then each key and value after its length."""
        if not (address := self.schema.metadata):
            return {}
        (pairs,), texts = struct.unpack("i", ctypes.string_at(address, 4)), []
        for _ in range(2 * pairs):
            (size,) = struct.unpack("i", ctypes.string_at(address + 4, 4))
            texts.append(ctypes.string_at(address + 8, size))
            address += 4 + size
        return dict(zip(texts[::2], texts[1::2], strict=True))


class _Received:
    """A struct from a stream, which is released when the last array over its memory goes."""

    def __init__(self, stream: Any, get: Any, kind: type[ctypes.Structure]) -> None:
        self.struct = kind()
        if get(ctypes.addressof(stream), ctypes.addressof(self.struct)):
            reason = (stream.get_last_error(ctypes.addressof(stream)) or b"").decode()
            raise RefusalError(ValueError, f"is an Arrow stream that failed: {reason}")
        if self.struct.release:
            release = weakref.finalize(self, self.struct.release, ctypes.byref(self.struct))
            release.atexit = False  # a table can be used until the interpreter ends


def chunks(value: Any) -> list[Node]:
    """At least one."""
    if hasattr(type(value), "__arrow_c_array__"):
        schema, array = capsules = value.__arrow_c_array__()
        described = _Schema.from_address(_unwrap(schema, b"arrow_schema"))
        return [Node(described, _Array.from_address(_unwrap(array, b"arrow_array")), capsules)]
    capsule = value.__arrow_c_stream__()
    stream = _Stream.from_address(_unwrap(capsule, b"arrow_array_stream"))
    schema, nodes = _Received(stream, stream.get_schema, _Schema), []
    while (array := _Received(stream, stream.get_next, _Array)).struct.release:
        nodes.append(Node(schema.struct, array.struct, (schema, array)))
    return nodes or [Node(schema.struct, None, schema)]
