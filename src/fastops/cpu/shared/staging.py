"""Brings elements of any stride and byte order into scratch, contiguous and native."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import load, store, store_as, swap_bytes
from fastops.cpu.compiler.simd import SIGNED, swap_lane_bytes, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_bytes, strided_mover


def stage(width: int) -> Callable[..., int]:
    kind, element, move_all = vector(width), SIGNED[width], strided_mover(width, True)

    def run(target: int, source: int, count: int, stride: int, swapped: int) -> int:
        if swapped and stride == width and count * width >= VECTOR_BYTES:
            for start in range(0, count * width, VECTOR_BYTES):
                offset = min(start, count * width - VECTOR_BYTES)
                store(target + offset, swap_lane_bytes(load(kind, source + offset)))
        elif swapped:
            for i in range(count):
                value = swap_bytes(load(element, source + i * stride), width)
                store_as(element, target + i * width, value)
        elif stride == width:
            copy_bytes(target, source, count * width)
        else:
            move_all(target, width, source, stride, count, width)
        return DONE

    return run
