"""What the routes of copy share."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.runtime.launch import Job
from fastops.cpu.shared.elements import moving_work
from fastops.plan.copy import CopyPlan
from fastops.plan.window import size, span

TILE_BYTES = 32 << 10
# For less, moving items one by one is over before a vector kernel has been set up.
VECTOR_KERNEL_BYTES = 2048
ALIASING_BYTES = 256  # lines that are multiples of this apart share a quarter of a cache's sets


class Arrays(NamedTuple):
    x: int
    result: int


def work_of(plan: CopyPlan) -> int:
    (low, high), items = span(plan.window, plan.item), size(plan.window)
    skipped = min(max(high - low - items * plan.item, 0), items * LINE_BYTES)  # read, but unwanted
    return items * moving_work(plan.item) + skipped


def copy_job(plan: CopyPlan, kernel: int, arguments: Any, streams: bool = False) -> Job:
    return Job(kernel, Arrays, arguments, arguments.walk.tiles, work_of(plan), streams)


def in_vectors(cost_of_byte: Callable[[CopyPlan], float]) -> Callable[[CopyPlan], float]:
    def cost(plan: CopyPlan) -> float:
        nbytes = plan.largest_bytes
        return nbytes * cost_of_byte(plan) if nbytes >= VECTOR_KERNEL_BYTES else math.inf

    return cost


def writes_in_order(plan: CopyPlan) -> bool:
    return bool(plan.window) and plan.window[-1].target == plan.item
