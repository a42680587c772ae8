"""A whole call as one native function, which makes its results too.

A shortcut serves one shape, or every length of the first axis. It then runs one piece for each
bit of the length: 100 rows are 64, 32 and 4, each with a launch that was bound for just that many.
"""

from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.runtime.blocks import Attached, Block, as_words, pack, start_of
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.native import address_in, builtin, numpy_api
from fastops.plan.base import Plan, Result

SHORTCUT, PIECES = KERNELS = Kernel("runtime.entries.shortcut"), Kernel("runtime.entries.pieces")
NEW_FROM_DESCR, RETURN = (numpy_api[place] for place in (94, 76))  # places in NumPy's C API table
LENGTH_BITS = 64


class NewArray(NamedTuple):
    dtype: int = 0
    rank: int = 0
    shape: Attached = b""


class Recipe(NamedTuple):
    blocks: int  # the one argument block, or with `pieces` a table of one for each bit
    pieces: int  # the kernel that runs them
    steps: Attached  # for each operand, the bytes from one position along the axis to the next
    inputs: int
    operands: int
    first: NewArray  # whose dtype comes with each call
    second: NewArray
    as_scalar: int  # NumPy's function, if results with no axes become scalars
    new_array: int = NEW_FROM_DESCR
    array_type: int = id(np.ndarray)
    none: int = id(None)


def shortcut(plan: Plan, block: Block, scalars: bool) -> Callable[..., Any]:
    """`call(dtype, inputs)`, for the plan's shape alone."""
    return _function(
        plan, start_of(block), 0, [], RETURN if scalars and not plan.results[0].shape else 0, block
    )


class Pieces:
    """Its `call` serves the lengths for whose bits it has blocks."""

    __slots__ = "_table", "blocks", "call"

    def __init__(self, plan: Plan, steps: list[int]) -> None:
        self.blocks: dict[int, Block] = {}
        self._table = np.zeros(LENGTH_BITS, np.int64)
        keeps = self._table, self.blocks
        self.call = _function(plan, address_in(self._table), PIECES.address(), steps, 0, keeps)

    def add(self, bit: int, block: Block) -> None:
        self._table[bit] = start_of(self.blocks.setdefault(bit, block))


def _function(
    plan: Plan, blocks: int, pieces: int, steps: list[int], as_scalar: int, keeps: object
) -> Callable[..., Any]:
    first, second = (*map(_new_array, plan.results), NewArray())[:2]
    counts = len(plan.inputs), len(plan.operands)
    recipe = Recipe(blocks, pieces, as_words(steps), *counts, first, second, as_scalar)
    return MethodType(builtin(SHORTCUT.name), pack(recipe, keeps=(plan, keeps)))


def _new_array(result: Result) -> NewArray:
    return NewArray(id(result.dtype), len(result.shape), as_words(result.shape))
