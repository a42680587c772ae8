"""The scratch that is too large for a thread's stack.

The driver lends each thread of a call one workspace. A kernel carves it up, and hands a piece on
to any routine that needs some, so the size of the whole is known when the kernel compiles.
"""

from typing import Any

from numba import types

from fastops.cpu.compiler.internals import cgutils, helper
from fastops.cpu.compiler.intrinsics import I64, Builder, Value, exchange, free, malloc, operation
from fastops.cpu.compiler.target import LINE_BYTES

WORKSPACE_BYTES = 256 << 10


def room_for(*sizes: int) -> int:
    """The bytes that pieces of these sizes take, when each starts on a cache line."""
    return sum(size + -size % LINE_BYTES for size in sizes)


def carver(*sizes: int, within: int = WORKSPACE_BYTES) -> Any:
    """`carve(space)` gives the addresses of pieces of these sizes."""
    if room_for(*sizes) > within:
        raise ValueError(f"pieces of {sizes} bytes do not fit in a workspace")

    @operation(types.UniTuple(types.int64, len(sizes)))
    def carve(b: Builder, space: Value) -> Value:
        offsets = [room_for(*sizes[:i]) for i in range(len(sizes))]
        return cgutils.pack_array(b, [b.add(space, I64(offset)) for offset in offsets])

    return carve


@helper
def borrow(shelf: int) -> int:
    """The block that the word at `shelf` keeps between calls, or a new one, or 0 for no memory."""
    return exchange(shelf, 0) or malloc(WORKSPACE_BYTES + LINE_BYTES)


@helper
def space_in(block: int) -> int:
    return block + -block % LINE_BYTES


@helper
def give_back(shelf: int, block: int) -> None:
    other = exchange(shelf, block)
    if other:
        free(other)
