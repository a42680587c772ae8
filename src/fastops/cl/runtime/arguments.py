"""A kernel's arguments: a NamedTuple of integers, other NamedTuples and windows.

The matching C structs are generated from it, so each field is named once.
"""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple, get_type_hints

from fastops.plan.base import cached
from fastops.plan.window import Window, padded

Count = Annotated[int, "grows in step with the length of a separable plan"]

WORD_MASK = 2**64 - 1


class Divisor(NamedTuple):
    value: int
    magic: int
    shift: int


class Dimension(NamedTuple):
    extent: Divisor
    source: int
    target: int


@cached
def divisor(value: int) -> Divisor:
    """Granlund and Montgomery's multiplier for `divide` in common.cl."""
    value = max(value, 1)
    shift = (value - 1).bit_length()
    return Divisor(value, (((1 << shift) - value) << 64) // value, shift)


def dimensions(window: Window) -> tuple[Dimension, ...]:
    """Kernels are built for up to four axes, and as many further fours as needed."""
    rank = max(len(window), 1) if len(window) <= 4 else -(-len(window) // 4) * 4
    return tuple(Dimension(divisor(n), s, t) for n, s, t in padded(window, rank))


def alignment(*offsets: int) -> int:
    """The largest power of two, up to 16, that divides all of these."""
    bits = 16
    for offset in offsets:
        bits |= offset
    return bits & -bits


def floor_power(n: int) -> int:
    return 1 << (max(n, 1).bit_length() - 1)


def ceil_power(n: int) -> int:
    return 1 << (n - 1).bit_length()


def flatten(record: Any, words: list[int], ranks: list[int]) -> list[int]:
    """Appends each integer to `words`, and the length of each window to `ranks`.

    Gives the positions of the record's counts.
    """
    counts = []
    for kind, field in zip(_kinds(record.__class__), record, strict=True):
        if kind is Count:
            counts.append(len(words))
        _append(field, words, ranks)
    return counts


@cache
def _kinds(record: type) -> list[Any]:
    return list(get_type_hints(record, include_extras=True).values())


def _append(field: Any, words: list[int], ranks: list[int]) -> None:
    if not isinstance(field, tuple):
        words.append(field & WORD_MASK)
    elif type(field) is Divisor:
        words += field
    elif type(field) is Dimension:
        words += *field.extent, field.source & WORD_MASK, field.target & WORD_MASK
    else:
        if type(field) is tuple:
            ranks.append(len(field))
        for part in field:
            _append(part, words, ranks)


def declarations(record: type, ranks: tuple[int, ...]) -> str:
    """The C structs of a record whose windows have these ranks. Its own is called Arguments."""
    structs: dict[type, str] = {}
    _declare(Dimension, iter(()), structs)
    _declare(record, iter(ranks), structs)
    return "\n".join([*structs.values(), f"typedef {record.__name__} Arguments;"])


def _declare(record: type, ranks: Iterator[int], structs: dict[type, str]) -> str:
    members = []
    for field, kind in get_type_hints(record).items():
        if kind == tuple[Dimension, ...]:
            members.append(f"Dimension {field}[{next(ranks)}];")
        elif issubclass(kind, tuple):
            members.append(f"{_declare(kind, ranks, structs)} {field};")
        else:
            members.append(f"long {field};")
    structs[record] = f"typedef struct {{ {' '.join(members)} }} {record.__name__};"
    return record.__name__
