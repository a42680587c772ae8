"""Plans for string keys. Text is compared as UTF-8, and these run only on the CPU.

A table hashes each key to 64 bits and indexes the hashes as integer keys. A lookup that finds
its hash is then compared with that row's bytes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastops.plan.base import INT64, UINT8, Plan, Result, cached
from fastops.plan.table import Table

# Kernels read strings in pieces of this size. A table's own bytes are padded by one piece.
PIECE_BYTES = 32
# Found rows are a temporary, so they are kept narrow. No table has a row this high.
NO_ROW = np.uint32(2**32 - 1)


class Strings(NamedTuple):
    """How a 1-D run of strings lies in two arrays, (data, offsets)."""

    length: int
    nbytes: int  # from the first string's start to the end of the data
    offset_width: int = 0  # 4 or 8; or 0 for fixed-width strings that end in NULs, with these:
    width: int = 0
    stride: int = 0
    wide: bool = False  # NumPy's `U`: four bytes a character


@dataclass(frozen=True, eq=False)
class TextPlan(Plan):
    """Takes (data, offsets), and then what its step says:

    - "measure" gives (lengths, hashes);
    - "pack" takes (new offsets) and gives (new data);
    - "find" takes (key data, key offsets, index) and gives (rows), NO_ROW for a miss.
    """

    step: str
    strings: Strings
    seed: int = 0
    table: Table | None = None


def plan_measure(operator: str, strings: Strings, seed: int) -> TextPlan:
    return TextPlan(operator, (Result((strings.length,), INT64),) * 2, "measure", strings, seed)


def plan_pack(operator: str, strings: Strings, nbytes: int) -> TextPlan:
    return TextPlan(operator, (Result((nbytes + PIECE_BYTES,), UINT8, True),), "pack", strings)


@cached
def plan_find_text(operator: str, strings: Strings, seed: int, table: Table) -> TextPlan:
    return TextPlan(
        operator, (Result((strings.length,), NO_ROW.dtype),), "find", strings, seed, table
    )
