"""Float arithmetic on integer vectors, and the 16-bit formats that Numba has no type for."""

from typing import Any

from llvmlite import ir

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import I64, Builder, Value, operation
from fastops.cpu.compiler.simd import Vec, alike, select, shift_right

INFINITY = 0x7F80_0000
HALF = 0x3F00_0000  # 0.5, whose last place is that of a subnormal float16
SMALLEST_NORMAL_HALF = 113 << 23
EXPONENT_BIAS = (127 - 15) << 23


def _float_type(value: Value) -> ir.Type:
    return ir.FloatType() if value.type.element.width == 32 else ir.DoubleType()


def _arithmetic(instruction: str) -> Any:
    def emit(b: Builder, x: Value, y: Value) -> Value:
        floats = ir.VectorType(_float_type(x), x.type.count)
        return b.bitcast(
            getattr(b, instruction)(*(b.bitcast(v, floats) for v in alike(b, x, y))), x.type
        )

    return operation(lambda x, _: x)(emit)


add, subtract, multiply, divide = map(_arithmetic, ["fadd", "fsub", "fmul", "fdiv"])


@operation(lambda _, number: number)
def float_bits(b: Builder, like: Value, number: Value) -> Value:
    """An integer as the bits of a float of the vector's width."""
    return b.zext(b.bitcast(b.sitofp(number, _float_type(like)), like.type.element), I64)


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
CONVERSIONS = {"float16": (_from_float16, _to_float16), "bfloat16": (_from_bfloat16, _to_bfloat16)}
