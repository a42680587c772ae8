"""Every kernel that the CPU back end can compile. `warmup` compiles exactly this list."""

from collections.abc import Iterable
from typing import Any

from fastops.plan.pooled import FLOAT_FORMATS


def _each(values: Iterable[int | str]) -> list[tuple[Any, ...]]:
    return [(value,) for value in values]


WIDTHS = (1, 2, 4, 8)
KEY_FORMATS = [(width, floating) for width in WIDTHS for floating in (False, True)]
INDEX_TYPES = ["bool", *(f"{sign}int{8 * width}" for sign in ("", "u") for width in WIDTHS)]
# An item is moved as one piece of its size, or as overlapping pieces of the size below it.
ITEM_CLASSES = [(piece, exact) for piece in (1, 2, 4, 8, 16, 32, 64) for exact in (True, False)]
ITEM_CLASSES.remove((1, False))
MAX_SHUFFLE_LOADS = 4
# Of the lane that holds each size of item.
TRANSPOSED_WIDTHS = {item: 1 << (item - 1).bit_length() for item in range(1, 9)}
PICKED_TYPES = ["uint8", "int32", "int64"]  # the usual indices; others are widened first

VARIANTS: dict[str, list[tuple[Any, ...]]] = {
    "driver.entry": [()],
    "driver.team": [()],
    "recycling.acquire": [()],
    "recycling.acquire_zeros": [()],
    "recycling.release": [()],
    "staging.stage": _each(WIDTHS),
    "indices.read": [(kind, width) for kind in INDEX_TYPES for width in (2, 8)],
    "argminmax_rows.long_rows": KEY_FORMATS,
    "argminmax_rows.short_rows": KEY_FORMATS,
    "argminmax_columns.columns": KEY_FORMATS,
    "winners.merge": [()],
    "winners.finish": [()],
    "strided_slice.items": ITEM_CLASSES,
    "strided_slice.shuffle": _each(range(1, MAX_SHUFFLE_LOADS + 1)),
    "strided_slice.transpose": _each(TRANSPOSED_WIDTHS),
    "interleave.interleave": _each(WIDTHS),
    "one_hot.lines": [()],
    "one_hot.windows": [()],
    "one_hot.planes": _each(WIDTHS),
    "one_hot.scatter": ITEM_CLASSES,
    "table.build": [()],
    "table.probe": [()],
    "lookup.bounded": [()],
    "lookup.find": [()],
    "lookup.gather": ITEM_CLASSES,
    "pick.pick": [(kind, width) for kind in PICKED_TYPES for width in WIDTHS],
    "column_take.transposes": [()],
    "subarrays.subarrays": [()],
    "top_k_rows.rows": KEY_FORMATS,
    "top_k_columns.columns": KEY_FORMATS,
    "pooled.pooled": [(name, maximum) for name in FLOAT_FORMATS for maximum in (False, True)],
    "strings.spans": [()],
    "text.text": _each(["measure", "pack", "find"]),
}


def item_class(size: int) -> tuple[int, bool]:
    piece = min(1 << (size.bit_length() - 1), 64)
    return piece, piece >= size
