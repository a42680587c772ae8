"""Reads a block of indices or keys, of any integer dtype and layout, into one width."""

from collections.abc import Callable

import numpy as np

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, quotient, store, store_as, swap_bytes
from fastops.cpu.compiler.simd import SIGNED, Vec, below, maximum, minimum, resize, select, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.resolver import Reader
from fastops.cpu.shared.walker import locate

AHEAD_BYTES = 2048


def read(dtype: str, new_width: int) -> Callable[..., int]:
    """To 8 bytes, values keep their bits. To 2 bytes, they saturate."""
    width, signed = np.dtype(dtype).itemsize, dtype.startswith("int")
    lanes = VECTOR_BYTES // max(width, new_width)
    kind, common, new_kind = (vector(w, lanes) for w in (width, max(width, new_width), new_width))
    element, new_element = SIGNED[width], SIGNED[new_width]
    mask = -1 if signed or width == 8 else (1 << 8 * width) - 1
    highest = 1 if dtype == "bool" else 2**15 - 1
    saturates = dtype == "bool" or (new_width == 2 and width > 1)

    @helper
    def limited(value: Vec) -> Vec:
        if not saturates:
            return value
        if signed:
            return maximum(minimum(value, highest), ~highest)
        return select(below(value, highest), value, highest)

    def run(reader: int, indices: int, first: int, count: int, target: int) -> int:
        a = load(Reader, reader)
        row = quotient(first, a.run.extent)
        column = first - row * a.run.extent
        while count:
            source = indices + locate(a.rows, row).source + column * a.run.source
            length = min(count, a.run.extent - column)
            whole = length - length % lanes if a.run.source == width and not a.swapped else 0
            for i in range(0, whole, lanes):
                prefetch(source + i * width + AHEAD_BYTES)
                values = limited(resize(common, load(kind, source + i * width), signed))
                store(target + i * new_width, resize(new_kind, values, signed))
            for i in range(whole, length):
                value = load(element, source + i * a.run.source)
                value = swap_bytes(value, width) if a.swapped else value
                store_as(new_element, target + i * new_width, limited(value & mask))
            target += length * new_width
            count -= length
            row, column = row + 1, 0
        return DONE

    return run
