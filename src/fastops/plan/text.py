"""Plans for string keys. Text is compared as UTF-8, and these run only on the CPU.

A table hashes each key to 64 bits and indexes the hashes as integer keys. A lookup that finds
its hash is then compared with that row's bytes.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fastops.plan.base import INT64, UINT8, Plan, Result, cached
from fastops.plan.table import Hashing

# Kernels read strings in pieces of this size. A table's own bytes are padded by one piece.
PIECE_BYTES = 32
# Found rows are a temporary, so they are kept narrow. No table has a row this high.
NO_ROW = np.uint32(2**32 - 1)
INLINE_BYTES = 12  # an Arrow view holds a string up to this long itself


class Form(IntEnum):
    """How strings lie in data, and for the last two in offsets."""

    PADDED = 0  # NumPy's `S`: fixed widths that end in NULs
    WIDE = 1  # NumPy's `U`: the same, with four bytes a character
    FIXED = 2  # NumPy's `V`: fixed widths in which every byte counts
    OFFSETS = 3  # each string has a start and an end in `offsets`
    VIEWS = 4  # Arrow's views. `offsets` has the address and the size of each of their buffers.


class Strings(NamedTuple):
    """A 1-D run of strings."""

    form: int
    length: int
    nbytes: int  # from the first string's start to the end of the data; for views, of `offsets`
    width: int = 0  # of a string or of an offset, as is the stride
    stride: int = 0
    trims: bool = False  # trailing NULs do not count


class Stored(NamedTuple):
    """How a table's own strings lie in key_data. A file may give them any offsets."""

    nbytes: int = 0  # without the padding
    width: int = 0  # of each, if there are no key_offsets
    stride: int = 0  # between rows of key_offsets, each of which has a start and then an end


@dataclass(frozen=True, eq=False)
class TextPlan(Plan):
    """Takes data and maybe offsets, and then what its step says:

    - "measure" gives hashes, and sizes unless the strings are FIXED;
    - "pack" takes key_offsets, and writes the strings there in key_data;
    - "find" takes key_data, maybe key_offsets, and buckets, and gives rows, NO_ROW for a miss.
    """

    step: str
    strings: Strings
    seed: int = 0
    hashing: Hashing | None = None
    stored: Stored = Stored()  # noqa: RUF009

    @property
    def has_work(self) -> bool:
        return self.strings.length > 0


def _inputs(strings: Strings, *more: str) -> tuple[str, ...]:
    return ("data", "offsets", *more) if strings.form >= Form.OFFSETS else ("data", *more)


@cached
def plan_measure(operator: str, strings: Strings, seed: int) -> TextPlan:
    names = ["hashes"] if strings.form == Form.FIXED and not strings.trims else ["hashes", "sizes"]
    results = tuple(Result(name, (strings.length,), INT64) for name in names)
    return TextPlan(operator, _inputs(strings), results, "measure", strings, seed)


def plan_pack(operator: str, strings: Strings, nbytes: int) -> TextPlan:
    packed = Result("key_data", (nbytes,), UINT8)
    return TextPlan(operator, _inputs(strings, "key_offsets"), (packed,), "pack", strings)


@cached
def plan_find_text(
    operator: str, strings: Strings, seed: int, hashing: Hashing, stored: Stored
) -> TextPlan:
    inputs = _inputs(strings, "key_data", *["key_offsets"] * bool(stored.stride), "buckets")
    rows = Result("rows", (strings.length,), NO_ROW.dtype)
    return TextPlan(operator, inputs, (rows,), "find", strings, seed, hashing, stored)
