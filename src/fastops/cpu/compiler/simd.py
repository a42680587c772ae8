"""Integer vectors for Numba, in target-neutral LLVM.

Python's operators work lane by lane, a scalar operand stands for every lane, comparisons are
signed and give masks, and `>>` is arithmetic.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from fastops.cpu.compiler.intrinsics import (
    I32,
    I64,
    Builder,
    Value,
    llvm_call,
    operation,
    pointer,
    widened,
)
from fastops.cpu.compiler.target import VECTOR_BYTES

Vec = Any  # a vector inside a kernel

SIGNED = {1: types.int8, 2: types.int16, 4: types.int32, 8: types.int64}


class Vector(types.Type):
    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        self.llvm = ir.VectorType(ir.IntType(bits), lanes)
        super().__init__(f"Vector({bits}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def vector(width: int, lanes: int | None = None) -> Vector:
    """The type with lanes of `width` bytes; by default, as many as fill a register."""
    return Vector(8 * width, lanes or VECTOR_BYTES // width)


WORDS = vector(8)
WORD_LANES = WORDS.lanes


def shuffled(b: Builder, first: Value, second: Value, lanes: list[int]) -> Value:
    return b.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _spread(b: Builder, value: Value, kind: ir.VectorType) -> Value:
    if isinstance(value.type, ir.VectorType):
        return value
    one = b.insert_element(kind(ir.Undefined), b.trunc(value, kind.element), I32(0))
    return shuffled(b, one, one, [0] * kind.count)


def alike(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    for kind in x.type, y.type:
        if isinstance(kind, ir.VectorType):
            return _spread(b, x, kind), _spread(b, y, kind)
    return x, y


def _wider(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), types.int64)


def _mask(*kinds: Any) -> Any:
    kind = _wider(*kinds)
    return Vector(1, kind.lanes) if isinstance(kind, Vector) else types.boolean


def _suffix(value: Value) -> str:
    return f"v{value.type.count}{value.type.element}"


def _overload(function: Any, result: Any, emit: Callable[[Builder, Value, Value], Value]) -> None:
    def typer(x: Any, y: Any) -> Any:
        return result(x, y) if isinstance(x, Vector) else None

    def generate(context: Any, b: Builder, signature: Any, values: list[Value]) -> Value:
        x, y = values
        return emit(b, *alike(b, x, widened(context, b, y, signature.args[1])))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Vector, types.Any)(generate)


for _name, _emit in {
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "mul": ir.IRBuilder.mul,
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "lshift": ir.IRBuilder.shl,
    "rshift": ir.IRBuilder.ashr,
}.items():
    _overload(getattr(operator, f"__{_name}__"), _wider, _emit)
    _overload(getattr(operator, f"__i{_name}__"), _wider, _emit)

for _name, _sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _overload(getattr(operator, _name), _mask, lambda b, x, y, s=_sign: b.icmp_signed(s, x, y))  # type: ignore[misc]


@operation(lambda kind, _: kind)
def splat(b: Builder, kind: Vector, value: Value) -> Value:
    return _spread(b, value, kind.llvm)


@operation(lambda kind: kind)
def lane_numbers(b: Builder, kind: Vector) -> Value:
    return kind.llvm(list(range(kind.lanes)))


@operation(lambda kind, *_: kind)
def resize(b: Builder, kind: Vector, value: Value, signed: int) -> Value:
    """Truncate or extend each lane."""
    if kind.bits <= value.type.element.width:
        return b.trunc(value, kind.llvm)
    return (b.sext if signed else b.zext)(value, kind.llvm)


@operation(lambda kind, _: kind)
def reinterpret(b: Builder, kind: Vector, value: Value) -> Value:
    return b.bitcast(value, kind.llvm)


@operation(lambda _, x, y: _wider(x, y))
def select(b: Builder, mask: Value, chosen: Value, otherwise: Value) -> Value:
    """Choose without a branch, between vectors or scalars."""
    if not isinstance(mask.type, ir.VectorType):
        mask = b.icmp_signed("!=", mask, I64(0))
    return b.select(mask, *alike(b, chosen, otherwise))


@operation(_mask)
def below(b: Builder, x: Value, y: Value) -> Value:
    """Compare as unsigned numbers."""
    return b.icmp_unsigned("<", *alike(b, x, y))


@operation(_wider)
def shift_right(b: Builder, x: Value, bits: Value) -> Value:
    """Shift zeros in."""
    return b.lshr(*alike(b, x, bits))


@operation(_wider)
def maximum(b: Builder, x: Value, y: Value) -> Value:
    x, y = alike(b, x, y)
    return b.select(b.icmp_signed(">", x, y), x, y)


@operation(_wider)
def minimum(b: Builder, x: Value, y: Value) -> Value:
    x, y = alike(b, x, y)
    return b.select(b.icmp_signed("<", x, y), x, y)


@operation(_wider)
def swap_lane_bytes(b: Builder, value: Value) -> Value:
    if value.type.element.width == 8:
        return value
    return llvm_call(b, f"llvm.bswap.{_suffix(value)}", value.type, value)


@operation(_wider)
def reverse_lanes(b: Builder, value: Value) -> Value:
    return shuffled(b, value, value, list(reversed(range(value.type.count))))


@operation(types.int64)
def highest_lane(b: Builder, value: Value) -> Value:
    name = f"llvm.vector.reduce.smax.{_suffix(value)}"
    return b.sext(llvm_call(b, name, value.type.element, value), I64)


@operation(types.int64)
def lane_sum(b: Builder, value: Value) -> Value:
    """Of unsigned bytes."""
    wide = b.zext(value, ir.VectorType(I32, value.type.count))
    return b.zext(llvm_call(b, f"llvm.vector.reduce.add.{_suffix(wide)}", I32, wide), I64)


@operation(types.int64)
def bits(b: Builder, mask: Value) -> Value:
    """Bit i says whether lane i of the mask is set."""
    return b.zext(b.bitcast(mask, ir.IntType(mask.type.count)), I64)


class _VolatileLoad(ir.LoadInstr):
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load ", "load volatile ", 1)


@operation(lambda kind, *_: kind)
def permute(b: Builder, kind: Vector, value: Value, table: Value) -> Value:
    """Pick lanes by the vector at `table`. LLVM folds this into one pshufb, vpermb or tbl.

    It does so only if the table is taken apart for this one use, so its load must stay here.
    """
    lanes = b.load(pointer(b, table, kind.llvm), align=1)
    lanes.__class__ = _VolatileLoad
    if kind.lanes > value.type.count:  # or LLVM would also look in lanes that are not there
        lanes = b.and_(lanes, kind.llvm(value.type.count - 1))
    picked = kind.llvm(ir.Undefined)
    for i in map(I32, range(kind.lanes)):
        lane = b.extract_element(value, b.extract_element(lanes, i))
        picked = b.insert_element(picked, lane, i)
    return picked


@operation(types.void)
def store_where(b: Builder, address: Value, value: Value, mask: Value) -> None:
    name = f"llvm.masked.store.{_suffix(value)}.p0"
    llvm_call(b, name, ir.VoidType(), value, pointer(b, address, value.type), I32(1), mask)
