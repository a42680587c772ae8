"""Brings elements of any stride and byte order into scratch, contiguous and native."""

from collections.abc import Callable

from fastops.cpu.kernels.intrinsics import load, store_as, swap_bytes
from fastops.cpu.kernels.memory import copy_bytes, strided_mover
from fastops.cpu.kernels.simd import SIGNED


def stage(width: int) -> Callable[..., int]:
    element, move_all = SIGNED[width], strided_mover(width, True)

    def run(target: int, source: int, count: int, stride: int, swapped: int) -> int:
        if swapped:
            for i in range(count):
                value = swap_bytes(load(element, source + i * stride), width)
                store_as(element, target + i * width, value)
        elif stride == width:
            copy_bytes(target, source, count * width)
        else:
            move_all(target, width, source, stride, count, width)
        return 1

    return run
