"""What LLVM offers and Numba's Python does not: raw memory, bit counts and indirect calls."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastops.cpu.compiler.internals import cgutils
from fastops.cpu.compiler.target import TRIPLE

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
Builder = Any
Value = Any


def operation(result: Any) -> Callable[[Callable[..., Value]], Any]:
    """Make an intrinsic of `emit(builder, ...)`. `result` is a type, or a function of types.

    An argument that is a class or a Numba type reaches `emit` as a type, a parameter that is
    annotated `int` as a compile-time constant, and a scalar as an i64.
    """

    def define(emit: Callable[..., Value]) -> Any:
        parameters = list(inspect.signature(emit).parameters.values())[1:]
        constants = {i for i, p in enumerate(parameters) if p.annotation in (int, str)}

        def constant(position: int, kind: Any) -> Any:
            if position in constants:
                return kind.literal_value
            if isinstance(kind, types.NamedTupleClass):
                return record_type(kind.instance_class)
            return getattr(kind, "instance_type", None)

        def typer(_: Any, *kinds: Any) -> Any:
            if not all(isinstance(kinds[i], types.Literal) for i in constants):
                return None
            known = [constant(i, kind) for i, kind in enumerate(kinds)]

            def generate(context: Any, builder: Builder, _: Any, values: list[Value]) -> Value:
                builder.context = context
                operands = [
                    widened(context, builder, value, kind) if fixed is None else fixed
                    for fixed, value, kind in zip(known, values, kinds, strict=True)
                ]
                value = emit(builder, *operands)
                return context.get_dummy_value() if value is None else value

            described = [kind if k is None else k for k, kind in zip(known, kinds, strict=True)]
            returned = result if isinstance(result, types.Type) else result(*described)
            return returned(*kinds), generate

        typer.__name__ = emit.__name__
        typer.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        return intrinsic(prefer_literal=True)(typer)

    return define


def widened(context: Any, builder: Builder, value: Value, kind: Any) -> Value:
    if isinstance(kind, types.Integer | types.Boolean):
        return context.cast(builder, value, kind, types.int64)
    return value


def record_type(record: Any) -> Any:
    """The Numba type of a NamedTuple class whose fields are int64 words or other such classes."""
    fields = typing.get_type_hints(record).values()
    members = [record_type(field) if hasattr(field, "_fields") else types.int64 for field in fields]
    return types.BaseTuple.from_types(members, record)


def record_bytes(record: Any) -> int:
    fields = typing.get_type_hints(record).values()
    return sum(record_bytes(field) if hasattr(field, "_fields") else 8 for field in fields)


def llvm_call(b: Builder, name: str, result: ir.Type, *operands: Value) -> Value:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return b.call(cgutils.get_or_insert_function(b.module, signature, name), operands)


def pointer(b: Builder, address: Value, element: ir.Type) -> Value:
    return b.inttoptr(address, element.as_pointer())


@operation(lambda kind, _: types.int64 if isinstance(kind, types.Integer) else kind)
def load(b: Builder, kind: Any, address: Value) -> Value:
    """Read an integer (widened to int64), a vector or a NamedTuple."""
    element = b.context.get_value_type(kind)
    return widened(b.context, b, b.load(pointer(b, address, element), align=1), kind)


@operation(types.void)
def store(b: Builder, address: Value, value: Value) -> None:
    b.store(value, pointer(b, address, value.type), align=1)


@operation(types.void)
def stream(b: Builder, address: Value, value: Value) -> None:
    """Store a vector past the cache, at a multiple of its size. It is in order after a `fence`."""
    size = value.type.count * value.type.element.width // 8
    stored = b.store(value, pointer(b, address, value.type), align=size)
    stored.set_metadata("nontemporal", b.module.add_metadata([I32(1)]))


@operation(types.void)
def fence(b: Builder) -> None:
    b.fence("seq_cst")


@operation(types.void)
def store_as(b: Builder, kind: Any, address: Value, value: Value) -> None:
    narrow = b.trunc(value, ir.IntType(kind.bitwidth))
    b.store(narrow, pointer(b, address, narrow.type), align=1)


def _move(b: Builder, target: Value, source: Value, offsets: list[Value], size: int) -> None:
    kind = ir.IntType(8 * size) if size <= 8 else ir.VectorType(I64, size // 8)
    pieces = [b.load(pointer(b, b.add(source, offset), kind), align=1) for offset in offsets]
    for offset, piece in zip(offsets, pieces, strict=True):
        b.store(piece, pointer(b, b.add(target, offset), kind), align=1)


@operation(types.void)
def move_piece(b: Builder, target: Value, source: Value, piece: int) -> None:
    _move(b, target, source, [I64(0)], piece)


@operation(types.void)
def move_ends(b: Builder, target: Value, source: Value, size: Value, piece: int) -> None:
    """Move the first and the last `piece` bytes of `size`."""
    _move(b, target, source, [I64(0), b.sub(size, I64(piece))], piece)


@operation(types.void)
def memcpy(b: Builder, target: Value, source: Value, size: Value) -> None:
    cgutils.raw_memcpy(b, pointer(b, target, I8), pointer(b, source, I8), size, 1)


@operation(types.void)
def memset(b: Builder, target: Value, byte: Value, size: Value) -> None:
    cgutils.memset(b, pointer(b, target, I8), size, b.trunc(byte, I8))


@operation(types.int64)
def word(b: Builder, address: Value, position: Value) -> Value:
    """Read one of the int64 words at `address`."""
    return b.load(b.gep(pointer(b, address, I64), [position]), align=1)


@operation(types.void)
def set_word(b: Builder, address: Value, position: Value, value: Value) -> None:
    b.store(value, b.gep(pointer(b, address, I64), [position]), align=1)


@operation(lambda items, _: items.dtype)
def nth(b: Builder, items: Value, position: Value) -> Value:
    """`items[position]` for a tuple, without the IndexError that a kernel could not raise."""
    chosen, *others = cgutils.unpack_tuple(b, items)
    for i, item in enumerate(others, 1):
        chosen = b.select(b.icmp_signed("==", position, I64(i)), item, chosen)
    return chosen


@operation(types.int64)
def scratch(b: Builder, size: int) -> Value:
    """The address of `size` bytes on the stack, starting on a cache line. For a few vectors."""
    with b.goto_entry_block():
        space = b.alloca(ir.ArrayType(I8, size))
    space.align = 64
    return b.ptrtoint(space, I64)


@operation(types.int64)
def static(b: Builder, size: int) -> Value:
    """The address of `size` bytes that start as zeros, and last as long as the code."""
    space = cgutils.add_global_variable(b.module, ir.ArrayType(I8, size), "static")
    space.initializer, space.linkage, space.align = space.value_type(None), "internal", 64
    return b.ptrtoint(space, I64)


def _prefetch(b: Builder, address: Value, writing: bool) -> None:
    all_levels, data = I32(3), I32(1)
    line = pointer(b, address, I8)
    llvm_call(b, "llvm.prefetch.p0", ir.VoidType(), line, I32(int(writing)), all_levels, data)


@operation(types.void)
def prefetch(b: Builder, address: Value) -> None:
    """Ask for a cache line. Any address is allowed, mapped or not."""
    _prefetch(b, address, False)


@operation(types.void)
def prefetch_to_write(b: Builder, address: Value) -> None:
    """Stores complete in order, so one that misses the cache holds up all behind it."""
    _prefetch(b, address, True)


@operation(types.int64)
def fetch_add(b: Builder, address: Value, amount: Value) -> Value:
    return b.atomic_rmw("add", pointer(b, address, I64), amount, "monotonic")


@operation(types.void)
def raise_to(b: Builder, address: Value, value: Value) -> None:
    b.atomic_rmw("max", pointer(b, address, I64), value, "monotonic")


@operation(types.int64)
def exchange(b: Builder, address: Value, value: Value) -> Value:
    return b.atomic_rmw("xchg", pointer(b, address, I64), value, "acq_rel")


@operation(types.boolean)
def replace(b: Builder, address: Value, expected: Value, value: Value) -> Value:
    """Exchange only an expected word, and say whether it was that."""
    outcome = b.cmpxchg(pointer(b, address, I64), expected, value, "acq_rel", "acquire")
    return b.extract_value(outcome, 1)


@operation(types.int64)
def shared_word(b: Builder, address: Value) -> Value:
    """Read a word that other threads write, and with it all that they wrote before."""
    return b.load_atomic(pointer(b, address, I64), "acquire", 8)


@operation(types.void)
def set_shared_word(b: Builder, address: Value, value: Value) -> None:
    b.store_atomic(value, pointer(b, address, I64), "release", 8)


@operation(types.void)
def pause(b: Builder) -> None:
    """Leaves the core to its other hardware thread for a moment."""
    if TRIPLE.startswith("x86"):
        llvm_call(b, "llvm.x86.sse2.pause", ir.VoidType())
    elif TRIPLE.startswith(("aarch64", "arm64")):
        llvm_call(b, "llvm.aarch64.isb", ir.VoidType(), I32(15))


@operation(types.int64)
def address_of(b: Builder, symbol: str) -> Value:
    """Of a kernel that is loaded, or of memory that was published."""
    named = b.module.globals.get(symbol) or ir.GlobalVariable(b.module, I8, symbol)
    return b.ptrtoint(named, I64)


@operation(types.int64)
def call(b: Builder, address: Value, operands: Value) -> Value:
    """Call another compiled variant by its address, with a tuple of int64."""
    words = cgutils.unpack_tuple(b, operands)
    return b.call(pointer(b, address, ir.FunctionType(I64, [I64] * len(words))), words)


@operation(types.int64)
def lowest_bit(b: Builder, bits: Value) -> Value:
    return b.cttz(bits, I1(0))


@operation(types.int64)
def highest_bit(b: Builder, bits: Value) -> Value:
    return b.sub(I64(63), b.ctlz(bits, I1(0)))


@operation(types.int64)
def swap_bytes(b: Builder, value: Value, width: int) -> Value:
    """Reverse the low `width` bytes."""
    return b.ashr(b.bswap(value), I64(64 - 8 * width))


@operation(types.int64)
def quotient(b: Builder, dividend: Value, divisor: Value) -> Value:
    """Divide numbers that are not negative, without the corrections of Python's `//`."""
    return b.udiv(dividend, divisor)


@operation(types.int64)
def count_bits(b: Builder, bits: Value) -> Value:
    return b.ctpop(bits)


@operation(types.int64)
def folded_product(b: Builder, x: Value, y: Value) -> Value:
    """The two halves of the 128-bit product, XORed."""
    wide = ir.IntType(128)
    product = b.mul(b.zext(x, wide), b.zext(y, wide))
    return b.trunc(b.xor(product, b.lshr(product, wide(64))), I64)


@operation(types.int64)
def malloc(b: Builder, size: Value) -> Value:
    """For scratch whose size is known only at run time. Gives 0 if there is no memory."""
    return b.ptrtoint(llvm_call(b, "malloc", I8.as_pointer(), size), I64)


@operation(types.void)
def free(b: Builder, address: Value) -> None:
    llvm_call(b, "free", ir.VoidType(), pointer(b, address, I8))
