"""A HashTable as an argument of a user's `@njit` function.

Users' caches hold this module's path, and the probe's code. So it must never move, and the type's
name changes with that code.
"""

import operator
from typing import Any

from numba import types
from numba.extending import (
    NativeValue,
    make_attribute_wrapper,
    models,
    overload,
    overload_method,
    register_model,
    unbox,
)

from fastops.cpu.compiler.internals import cgutils
from fastops.cpu.runtime.store import IDENTITY
from fastops.cpu.shared.hashing import first_bucket, row_of
from fastops.inputs.column import NUMBERS
from fastops.inputs.devices import on_device
from fastops.tables.keys import IntegerKeys

NUMBERS_OF_TABLE = "address", "seed", "buckets", "group_mask", "rows", "signed"
# The array only keeps the buckets alive, wherever the table is stored.
MEMBERS = [
    ("memory", types.Array(types.uint8, 1, "C", readonly=True)),
    *((name, types.int64) for name in NUMBERS_OF_TABLE),
]


class TableType(types.Type):
    pass


TABLE = TableType(f"fastops.HashTable[{IDENTITY}]")


@register_model(TableType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: TableType) -> None:
        super().__init__(manager, kind, MEMBERS)


for _name in NUMBERS_OF_TABLE:
    make_attribute_wrapper(TableType, _name, f"_{_name}")


def type_of(keys: Any) -> Any:
    if (
        not isinstance(keys, IntegerKeys)
        or keys.type.kind not in (NUMBERS, None)
        or on_device(keys.keys)
    ):
        # Numba swallows an error from here, but names this type in its own.
        return types.Opaque("HashTable (@njit code takes only those of integer keys on the host)")
    return TABLE


def _members(table: Any) -> tuple[Any, ...]:
    buckets, hashing = table._keys.buckets.on(None).reshape(-1), table._keys.hashing
    layout = hashing.seed, hashing.buckets, hashing.group_mask, hashing.keys, int(hashing.signed)
    return buckets, buckets.ctypes.data, *layout


@unbox(TableType)
def _unbox(kind: TableType, table: Any, c: Any) -> Any:
    getter = c.pyapi.unserialize(c.pyapi.serialize_object(_members))
    members = c.pyapi.call_function_objargs(getter, [table])
    c.pyapi.decref(getter)
    struct = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    failed = cgutils.alloca_once_value(c.builder, cgutils.true_bit)
    with c.builder.if_then(cgutils.is_not_null(c.builder, members), likely=True):
        native = c.unbox(types.Tuple([member for _, member in MEMBERS]), members)
        for i, value in enumerate(cgutils.unpack_tuple(c.builder, native.value)):
            struct[i] = value
        c.builder.store(native.is_error, failed)
        c.pyapi.decref(members)
    return NativeValue(struct._getvalue(), is_error=c.builder.load(failed))


@overload_method(TableType, "find", strict=False, jit_options={"forceinline": True})
def _find(table: Any, key: Any) -> Any:
    if not isinstance(key, types.Integer | types.Boolean):
        return None
    signed = int(getattr(key, "signed", False))

    def find(table: Any, key: Any) -> Any:
        word = types.int64(key)
        if word < 0 and table._signed != signed:  # equal bits, but different numbers
            return -1
        base = first_bucket(table._address)
        return row_of(word, table._seed, base, table._buckets, table._group_mask, table._rows)

    return find


@overload(operator.contains, strict=False, jit_options={"forceinline": True})
def _contains(table: Any, key: Any) -> Any:
    return (lambda table, key: table.find(key) >= 0) if isinstance(table, TableType) else None


@overload(len, strict=False)
def _len(table: Any) -> Any:
    return (lambda table: table._rows) if isinstance(table, TableType) else None
