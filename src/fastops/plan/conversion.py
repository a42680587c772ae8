"""How one number becomes another, for every operator that converts while it moves.

A number is widened to a lane of 4 or 8 bytes, maybe scaled there, and narrowed. Where two steps
could each round, the first rounds to odd, which gives the result of rounding once.
"""

from typing import Any, NamedTuple

import numpy as np

from fastops.plan.arguments import show
from fastops.plan.base import DType, cached

BOOL, SIGNED, UNSIGNED, FLOAT16, BFLOAT16, FLOAT = range(6)
KINDS = {"b": BOOL, "i": SIGNED, "u": UNSIGNED}
FLOATS = {"float16": FLOAT16, "bfloat16": BFLOAT16, "float32": FLOAT, "float64": FLOAT}

MAX_LANES = 64  # that a kernel converts at once
MAX_TABLED = 4096  # elements in a short period, each of which gets its own factors
ALWAYS = 2**62


class Format(NamedTuple):
    kind: int
    width: int
    swapped: int


class Channels(NamedTuple):
    """The result's element i has the factors number ``i // repeat % period``.

    The operand `factors` has a row of scales and one of offsets. If `repeat` is 1, the period is
    at least MAX_LANES, and each row goes on for that many more.
    """

    period: int = 1
    repeat: int = ALWAYS
    cycle: int = 1  # elements after which the same factors come again

    @property
    def pitch(self) -> int:
        return self.period + MAX_LANES * (self.repeat == 1)


class Conversion(NamedTuple):
    source: Format
    target: Format
    lane: int
    floating: int  # whether the lane holds a float
    scaled: int
    rounds_to_odd: int  # an integer, on its way into the lane
    checks: int  # whether a number outside [low, high], or a fraction, is bad data
    low: int  # for an integer result, as the bits of a lane
    high: int


def _format(operator: str, name: str, dtype: DType) -> Format:
    kind = KINDS.get(dtype.kind, FLOATS.get(dtype.name))
    if kind is None:
        raise TypeError(
            f"{operator}: {name} is {dtype}; only bool, integers, {', '.join(FLOATS)} are converted"
        )
    return Format(kind, dtype.itemsize, not dtype.isnative)


def _range_of(form: Format) -> tuple[int, int]:
    count = 2 if form.kind == BOOL else 256**form.width
    return (-count // 2, count // 2 - 1) if form.kind == SIGNED else (0, count - 1)


def _float_bits(number: int, lane: int) -> int:
    """Of the nearest float towards zero."""
    nearest = np.dtype(f"f{lane}").type(number)
    return int(nearest.view(f"i{lane}")) - (abs(int(nearest)) > abs(number))


@cached
def conversion(operator: str, old: DType, new: DType, scaled: bool = False) -> Conversion:
    ends = source, target = (
        _format(operator, "the data's dtype", old),
        _format(operator, "dtype", new),
    )
    floating = scaled or max(source.kind, target.kind) > UNSIGNED
    wide = any(
        end.width == 8 or (floating and end.width == 4 and end.kind != FLOAT) for end in ends
    )
    if not scaled and source[:2] == (SIGNED, 4) and target[:2] == (FLOAT, 4):
        wide = False  # one instruction rounds it
    lane, checks, low, high = 8 if wide else 4, False, 0, 0
    if target.kind in (SIGNED, UNSIGNED):
        low, high = _range_of(target)
        least, most = _range_of(source)
        checks = not scaled and (floating or least < low or most > high)
        if floating:
            low, high = _float_bits(low, lane), _float_bits(high, lane)
        else:  # lanes compare as signed numbers
            low, high = max(low, least), min(high, 2 ** (8 * lane - 1) - 1)
    to_odd = (
        not scaled and source.kind <= UNSIGNED < target.kind and source.width == 8 > target.width
    )
    return Conversion(source, target, lane, floating, scaled, to_odd, checks, low, high)


def first_unfit(name: str, values: Any, dtype: DType) -> str:
    """Names the first value that an integer dtype cannot hold, for an error message."""
    info = np.iinfo(dtype)
    if values.dtype.kind in "iu":
        fits = (values >= info.min) & (values <= info.max)
    else:
        with np.errstate(invalid="ignore"):
            values = values.astype(np.float64)
            whole = values == np.floor(values)
        fits = whole & (values >= float(info.min)) & (values < float(info.max + 1))
    position = np.unravel_index(np.argmin(fits), values.shape)
    return (
        f"{name}[{', '.join(map(str, position)) or '()'}] is {show(values[position].item())}, "
        f"which {dtype} cannot hold; choose another dtype, or copy with scale=1 to round and clip"
    )
