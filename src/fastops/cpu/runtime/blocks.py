"""Lays records of named fields out as the 64-bit words that kernels read."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from struct import Struct
from typing import Annotated, Any, get_type_hints

from fastops.cpu.runtime.native import BYTES_OFFSET
from fastops.system import loading

Attached = Annotated[Any, "bytes when a block is made, and their address inside a kernel"]
Block = tuple[bytes, Any]  # the words, and all that they point to


def as_words(numbers: Iterable[int]) -> bytes:
    return array("q", numbers).tobytes()


def pack(*records: Any, keeps: object = None) -> Block:
    """`keeps` is what else the words point to."""
    return _packer(*map(type, records))(*records), (records, keeps)


class _Keeping(bytes):
    keeps: object


def attachable(*records: Any) -> bytes:
    """Their words, to attach to another record."""
    words, keeps = pack(*records)
    words = _Keeping(words)
    words.keeps = keeps
    return words


def start_of(block: Block) -> int:
    return id(block[0]) + BYTES_OFFSET


@cache
@loading.step  # Python's parser needs more than a small stack
def _packer(*records: type) -> Callable[..., bytes]:
    """One expression for all the fields takes a fifth of the time of a walk through them."""
    names = [f"record{i}" for i in range(len(records))]
    words = [word for pair in zip(records, names, strict=True) for word in _words(*pair)]
    scope = {"pack": Struct(f"{len(words)}q").pack}
    return eval(f"lambda {', '.join(names)}: pack({', '.join(words)})", scope)


def _words(kind: Any, expression: str) -> Iterator[str]:
    if hasattr(kind, "_fields"):
        for name, field in get_type_hints(kind, include_extras=True).items():
            yield from _words(field, f"{expression}.{name}")
    else:
        yield f"id({expression}) + {BYTES_OFFSET}" if kind == Attached else expression
