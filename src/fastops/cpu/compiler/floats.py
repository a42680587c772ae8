"""Float arithmetic on integer vectors, and the 16-bit formats that Numba has no type for."""

from typing import Any

from llvmlite import ir

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import I64, Builder, Value, llvm_call, operation
from fastops.cpu.compiler.simd import Vec, Vector, alike, select, shift_right
from fastops.cpu.compiler.target import NATIVE_HALVES

INFINITY = 0x7F80_0000
HALF = 0x3F00_0000  # 0.5, whose last place is that of a subnormal float16
SMALLEST_NORMAL_HALF = 113 << 23
EXPONENT_BIAS = (127 - 15) << 23


FLOAT_TYPES = {16: ir.HalfType(), 32: ir.FloatType(), 64: ir.DoubleType()}


def _float_type(value: Value) -> ir.Type:
    return FLOAT_TYPES[value.type.element.width]


def _floats(kind: ir.VectorType) -> ir.VectorType:
    return ir.VectorType(FLOAT_TYPES[kind.element.width], kind.count)


def _as_floats(b: Builder, value: Value) -> Value:
    return b.bitcast(value, _floats(value.type))


def _arithmetic(instruction: str) -> Any:
    def emit(b: Builder, x: Value, y: Value) -> Value:
        operands = [_as_floats(b, v) for v in alike(b, x, y)]
        return b.bitcast(getattr(b, instruction)(*operands), x.type)

    return operation(lambda x, _: x)(emit)


add, subtract, multiply, divide = map(_arithmetic, ["fadd", "fsub", "fmul", "fdiv"])


@operation(lambda _, number: number)
def float_bits(b: Builder, like: Value, number: Value) -> Value:
    """An integer as the bits of a float of the vector's width."""
    return b.zext(b.bitcast(b.sitofp(number, _float_type(like)), like.type.element), I64)


@operation(lambda x, _: Vector(1, x.lanes))
def less(b: Builder, x: Value, y: Value) -> Value:
    return b.fcmp_ordered("<", _as_floats(b, x), _as_floats(b, y))


@operation(lambda x, *_: x)
def clamped(b: Builder, x: Value, low: Value, high: Value) -> Value:
    """A NaN gives `low`. In this form each end is one instruction."""
    value = _as_floats(b, x)
    for sign, end in (">", low), ("<", high):
        limit = _as_floats(b, end)
        value = b.select(b.fcmp_ordered(sign, value, limit), value, limit)
    return b.bitcast(value, x.type)


@operation(lambda x, _: Vector(1, x.lanes))
def differ(b: Builder, x: Value, y: Value) -> Value:
    """A NaN differs from everything."""
    return b.fcmp_unordered("!=", _as_floats(b, x), _as_floats(b, y))


@operation(lambda x: x)
def rounded(b: Builder, x: Value) -> Value:
    """To the nearest integer, ties to even."""
    name = f"llvm.rint.v{x.type.count}f{x.type.element.width}"
    return b.bitcast(llvm_call(b, name, _floats(x.type), _as_floats(b, x)), x.type)


@operation(lambda x, _: x)
def from_integers(b: Builder, x: Value, signed: int) -> Value:
    return b.bitcast((b.sitofp if signed else b.uitofp)(x, _floats(x.type)), x.type)


@operation(lambda x, _: x)
def to_integers(b: Builder, x: Value, signed: int) -> Value:
    """Of whole floats that are in range."""
    return (b.fptosi if signed else b.fptoui)(_as_floats(b, x), x.type)


def _resized(b: Builder, kind: ir.VectorType, x: Value) -> Value:
    change = b.fpext if kind.element.width > x.type.element.width else b.fptrunc
    return b.bitcast(change(_as_floats(b, x), _floats(kind)), kind)


@operation(lambda kind, _: kind)
def resized(b: Builder, kind: Vector, x: Value) -> Value:
    """Floats of another width."""
    return _resized(b, kind.llvm, x)


@operation(lambda x: x)
def _from_native_half(b: Builder, x: Value) -> Value:
    return _resized(b, x.type, b.trunc(x, Vector(16, x.type.count).llvm))


@operation(lambda x: x)
def _to_native_half(b: Builder, x: Value) -> Value:
    return b.zext(_resized(b, Vector(16, x.type.count).llvm, x), x.type)


@helper
def add_exactly(x: Vec, y: Vec) -> tuple[Vec, Vec]:
    """Knuth's two-sum: the rounded sum, and what rounding lost, or 0 if that is not finite."""
    total = add(x, y)
    of_y = subtract(total, x)
    lost = add(subtract(x, subtract(total, of_y)), subtract(y, of_y))
    return total, select(subtract(lost, lost) << 1 == 0, lost, 0)  # the shift drops the sign


@helper
def _from_float16(half: Vec) -> Vec:
    magnitude = (half & 0x7FFF) << 13
    normal = magnitude + EXPONENT_BIAS
    subnormal = subtract(normal + (1 << 23), SMALLEST_NORMAL_HALF)
    finite = select(magnitude < 1 << 23, subnormal, normal)
    return select(magnitude >= 0x7C00 << 13, magnitude | INFINITY, finite) | (half & 0x8000) << 16


@helper
def _to_float16(single: Vec) -> Vec:
    """Rounds to nearest, ties to even."""
    magnitude = single & 0x7FFF_FFFF
    normal = (magnitude - EXPONENT_BIAS + 0xFFF + (magnitude >> 13 & 1)) >> 13
    finite = select(magnitude < SMALLEST_NORMAL_HALF, add(magnitude, HALF) - HALF, normal)
    rounded = select(magnitude > INFINITY, 0x7E00, select(finite > 0x7C00, 0x7C00, finite))
    return rounded | shift_right(single, 16) & 0x8000


@helper
def _from_bfloat16(half: Vec) -> Vec:
    return half << 16


@helper
def _to_bfloat16(single: Vec) -> Vec:
    rounded = shift_right(single + 0x7FFF + (single >> 16 & 1), 16)
    return select((single & 0x7FFF_FFFF) > INFINITY, 0x7FC0, rounded)


@helper
def unchanged(value: Vec) -> Vec:
    return value


# To and from float32, with each half in a 32-bit lane.
CONVERSIONS = {
    "float16": (_from_native_half, _to_native_half)
    if NATIVE_HALVES
    else (_from_float16, _to_float16),
    "bfloat16": (_from_bfloat16, _to_bfloat16),
}
