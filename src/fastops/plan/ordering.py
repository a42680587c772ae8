"""Scores: order-preserving integers, which give every comparable dtype and direction one kernel.

A kernel reads an element's bits as a signed integer ``v`` of the same width, and the highest
score wins. For integers the score is ``(v + bias) ^ flip``. Only times have a bias: NaT is the
lowest integer, and a bias of -1 wraps it around to the other end. For floats::

    m = v & magnitude
    score = nan_score if unsigned(m) > infinity else (-m if v < 0 else m) ^ flip

so that -0.0 equals 0.0 and all NaNs are equal. Bools take the float form, with every nonzero
byte in the role of NaN, because a bool array can hold bytes other than 0 and 1.
"""

from typing import NamedTuple

from fastops.plan.base import DType, cached

# By name, which lets bfloat16 in without importing ml_dtypes.
INFINITY_BITS = {
    "float16": 0x7C00,
    "bfloat16": 0x7F80,
    "float32": 0x7F80_0000,
    "float64": 0x7FF0_0000_0000_0000,
}


class Ordering(NamedTuple):
    width: int
    floating: bool
    swapped: bool  # the bytes are in the other order
    flip: int
    bias: int
    magnitude: int
    infinity: int
    nan_score: int
    ceiling: int  # no score is higher, so a search for the first may stop here

    @property
    def floor(self) -> int:
        return -(1 << (8 * self.width - 1))

    def loser(self) -> tuple[int, int]:
        """An element that beats no other, and its score."""
        if not self.floating:
            return ((self.floor ^ self.flip) - self.bias + 2**63) % 2**64 - 2**63, self.floor
        if self.nan_score < 0:
            return self.magnitude, self.nan_score
        if self.flip:
            return self.infinity, ~self.infinity
        return self.infinity | ~self.magnitude, -self.infinity


@cached
def ordering(operator: str, dtype: DType, smallest: bool, nan_wins: bool) -> Ordering:
    width, swapped = dtype.itemsize, not dtype.isnative
    if dtype.kind not in "biuMm" and dtype.name not in INFINITY_BITS:
        raise TypeError(
            f"{operator}: x has dtype {dtype}; only bool, integers, times, float16, bfloat16, "
            "float32 and float64 can be compared"
        )
    top = (1 << (8 * width - 1)) - 1
    flip = -1 if smallest else 0
    if dtype.kind == "b":
        return Ordering(1, True, False, flip, 0, -1, 0, top ^ flip, flip or top)
    if dtype.kind in "iu":
        sign = ~top if dtype.kind == "u" else 0
        return Ordering(width, False, swapped, flip ^ sign, 0, 0, 0, 0, top)
    if dtype.kind in "Mm":
        bias, nan_score = -(nan_wins != smallest), top if nan_wins else ~top
        return Ordering(width, False, swapped, flip, bias, 0, 0, nan_score, top)
    infinity = INFINITY_BITS[dtype.name]
    nan_score, ceiling = (top, top) if nan_wins else (~top, infinity + flip)
    return Ordering(width, True, swapped, flip, 0, top, infinity, nan_score, ceiling)
