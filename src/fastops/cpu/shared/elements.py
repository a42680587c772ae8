"""The sizes and formats that kernels come in, and what reading or moving them costs."""

from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.runtime.library import Kernel
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis
from fastops.system import memory

WIDTHS = (1, 2, 4, 8)
EACH_WIDTH = [(width,) for width in WIDTHS]
SCORE_FORMATS = [(width, floating) for width in WIDTHS for floating in (False, True)]
# An item is moved as one piece of its size, or as overlapping pieces of the size below it.
ITEM_CLASSES = [(piece, exact) for piece in (1, 2, 4, 8, 16, 32, 64) for exact in (True, False)]
ITEM_CLASSES.remove((1, False))

STAGE = Kernel("shared.staging.stage", EACH_WIDTH)

BYTES_PER_CYCLE = 16  # turns a cost into the work that decides on threads
LONG_ITEM_BYTES = 1024
# The lines at both ends of a run still go through the cache, so a shorter one is not streamed.
MIN_STREAMED_RUN = 1024
MIN_STREAMED_BYTES = 4 << 20  # a smaller call need not ask how large the cache is
CACHE_SHARE = 0.75  # that a call can count on for its source and its result


def item_class(size: int) -> tuple[int, bool]:
    piece = min(1 << (size.bit_length() - 1), 64)
    return piece, piece >= size


def moving_work(item: int) -> int:
    """Of reading and writing one item. A long one moves twice as fast as other traffic."""
    return item if item >= LONG_ITEM_BYTES else 2 * item


def needs_staging(axis: Axis, order: Ordering) -> bool:
    return axis.source != order.width or order.swapped


def read_cost(axis: Axis, order: Ordering) -> float:
    """Rough cycles for each element that a search reads along the axis."""
    searching = 2.5 * order.width / VECTOR_BYTES
    if axis.source != order.width:
        return searching + 0.5 + min(abs(axis.source) / LINE_BYTES, 2)
    return searching * (1 + order.swapped)


def streaming_pays(run_bytes: int, traffic: int) -> bool:
    """Writing past the cache saves reading each line first, if the cache would not keep it."""
    large = run_bytes >= MIN_STREAMED_RUN and traffic > MIN_STREAMED_BYTES
    return large and traffic > CACHE_SHARE * memory.cache_bytes()
