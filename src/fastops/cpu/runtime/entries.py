"""The ways from Python into a kernel. Each is a METH_FASTCALL function."""

from collections.abc import Callable

from numba import int32

from fastops.cpu.compiler.cpython import (
    acquire_gil,
    drop_reference,
    new_int,
    new_reference,
    new_tuple,
    release_gil,
    set_tuple_item,
)
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    fence,
    highest_bit,
    load,
    record_bytes,
    scratch,
    set_word,
    shared_word,
    static,
    store,
    word,
)
from fastops.cpu.compiler.workspace import borrow, give_back, space_in
from fastops.cpu.runtime.launch import GIL_FREE_WORK, MAX_OPERANDS, PARALLEL_WORK, SLOT_BITS, Header
from fastops.cpu.runtime.native import (
    BYTES_OFFSET,
    DATA_OFFSET,
    ITEMS_OFFSET,
    RANK_OFFSET,
    SHAPE_OFFSET,
    TYPE_OFFSET,
)
from fastops.cpu.runtime.shortcut import NewArray, Recipe
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.plan.base import MAX_RANK

HEADER_BYTES = record_bytes(Header)
OPERANDS_BYTES = 8 * MAX_OPERANDS
JOINED_BYTES = HEADER_BYTES + 16  # with the recipe and the length as arguments
SHAPE_BYTES = 8 * MAX_RANK


@helper
def _data(array: int) -> int:
    return word(array + DATA_OFFSET, 0)


@helper
def _item(items: int, position: int) -> int:
    return word(items + ITEMS_OFFSET, position)


@helper
def _place(operands: int, slots: int, addresses: int, count: int) -> None:
    """Fills a kernel's record of operands."""
    for slot in range(MAX_OPERANDS):
        set_word(operands, slot, 0)
    for i in range(count):
        set_word(operands, slots >> SLOT_BITS * i & (1 << SLOT_BITS) - 1, word(addresses, i))


@helper
def _run(block: int, addresses: int, count: int) -> int:
    header, shelf = load(Header, block), static(8)
    operands, borrowed = scratch(OPERANDS_BYTES), borrow(shelf)
    if not borrowed:
        return NO_MEMORY
    space = space_in(borrowed)
    _place(operands, header.slots, addresses, count)
    thread_state = release_gil() if header.work >= GIL_FREE_WORK else 0
    if header.driver and header.work >= PARALLEL_WORK and header.tiles > 1:
        status = call(header.driver, (block, operands, space))
    else:
        status = call(header.kernel, (block + HEADER_BYTES, operands, space, 0, header.tiles))
    give_back(shelf, borrowed)
    if thread_state:
        fence()  # only a call this large can have streamed
        acquire_gil(thread_state)
    return status


def launch() -> Callable[..., int]:
    """`launch(block, *arrays)` gives a status."""

    def run(module: int, objects: int, count: int) -> int:
        addresses = scratch(OPERANDS_BYTES)
        for i in range(count - 1):
            set_word(addresses, i, _data(word(objects, i + 1)))
        return new_int(_run(_item(word(objects, 0), 0) + BYTES_OFFSET, addresses, count - 1))

    return run


def pieces() -> Callable[..., int]:
    """A kernel whose tiles are those of a length's pieces, the longest first."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        recipe, left = load(Recipe, word(arguments, 0)), word(arguments, 1)
        addresses, own = scratch(OPERANDS_BYTES), scratch(OPERANDS_BYTES)
        done, status = 0, DONE
        while left and end > 0:
            bit = highest_bit(left)
            block = word(recipe.blocks, bit)
            header = load(Header, block)
            if first < header.tiles:
                for i in range(recipe.operands):
                    set_word(addresses, i, word(operands, i) + done * word(recipe.steps, i))
                _place(own, header.slots, addresses, recipe.operands)
                tiles = max(first, 0), min(end, header.tiles)
                status = max(
                    status, call(header.kernel, (block + HEADER_BYTES, own, space, *tiles))
                )
            first, end = first - header.tiles, end - header.tiles
            done, left = done + (1 << bit), left - (1 << bit)
        return status

    return run


@helper
def _join_pieces(block: int, address: int, length: int) -> bool:
    """Fills the block of `pieces`, unless one of them has not been bound."""
    recipe, left = load(Recipe, address), length
    tiles = work = driver = threads = 0
    while left:
        bit = highest_bit(left)
        piece = shared_word(recipe.blocks + 8 * bit)
        if not piece:
            return False
        header, left = load(Header, piece), left - (1 << bit)
        tiles, work = tiles + header.tiles, work + header.work
        driver, threads = driver or header.driver, header.threads
    in_order = 0x98_7654_3210
    store(block, Header(recipe.pieces, tiles, work, in_order, driver, threads))
    set_word(block + HEADER_BYTES, 0, address)
    set_word(block + HEADER_BYTES, 1, length)
    return length > 0


@helper
def _new(recipe: Recipe, array: NewArray, dtype: int, length: int) -> int:
    shape = scratch(SHAPE_BYTES)
    for axis in range(array.rank):
        set_word(shape, axis, length if length and not axis else word(array.shape, axis))
    arguments = recipe.array_type, new_reference(dtype), array.rank, shape, 0, 0, 0, 0
    return call(recipe.new_array, arguments)


def shortcut() -> Callable[..., int]:
    """`shortcut(recipe, dtype, inputs)` gives a new result or a pair of them.

    It gives None for whatever else needs Python: device data, a new piece, bad data.
    """

    def run(module: int, objects: int, count: int) -> int:
        address, inputs = _item(word(objects, 0), 0) + BYTES_OFFSET, word(objects, 2)
        recipe, addresses = load(Recipe, address), scratch(OPERANDS_BYTES)
        for i in range(recipe.inputs):
            if word(_item(inputs, i) + TYPE_OFFSET, 0) != recipe.array_type:
                return new_reference(recipe.none)
            set_word(addresses, i, _data(_item(inputs, i)))
        block, length = recipe.blocks, 0
        if recipe.pieces:
            leader = _item(inputs, 0)
            if load(int32, leader + RANK_OFFSET):
                length = word(word(leader + SHAPE_OFFSET, 0), 0)
            block = scratch(JOINED_BYTES)
            if not _join_pieces(block, address, length):
                return new_reference(recipe.none)

        first, second = _new(recipe, recipe.first, word(objects, 1), length), 0
        if not first:
            return 0
        set_word(addresses, recipe.inputs, _data(first))
        if recipe.second.dtype:
            second = _new(recipe, recipe.second, recipe.second.dtype, length)
            if not second:
                drop_reference(first)
                return 0
            set_word(addresses, recipe.inputs + 1, _data(second))
        failed = _run(block, addresses, recipe.operands)
        if not failed and recipe.as_scalar:
            first = call(recipe.as_scalar, (first,))
            second = call(recipe.as_scalar, (second,)) if second else 0
        if not failed and not recipe.second.dtype:
            return first
        pair = new_tuple(2) if first and second and not failed else 0
        if pair:
            set_tuple_item(pair, 0, first)
            set_tuple_item(pair, 1, second)
            return pair
        drop_reference(first)
        drop_reference(second)
        return new_reference(recipe.none) if failed else 0

    return run
