"""The CPU back end. Its modules choose a traversal for a plan; `kernels/` holds the loops."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from numpy import empty, zeros

from fastops import threads
from fastops.cpu import (
    argminmax,
    library,
    lookup,
    one_hot,
    pool,
    pooled,
    recycling,
    strided_slice,
    table,
    text,
    top_k,
)
from fastops.cpu.launch import Launch
from fastops.cpu.status import NO_MEMORY
from fastops.cpu.variants import VARIANTS
from fastops.errors import BadDataError
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import CACHED_PLANS, DType, Plan
from fastops.plan.lookup import FindPlan, GatherPlan
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.pooled import PooledPlan
from fastops.plan.strided_slice import CopyPlan
from fastops.plan.table import BuildPlan
from fastops.plan.text import TextPlan
from fastops.plan.top_k import TopKPlan

_PREPARE: dict[type[Plan], Callable[[Any], Launch]] = {
    ArgMinMaxPlan: argminmax.prepare,
    CopyPlan: strided_slice.prepare,
    OneHotPlan: one_hot.prepare,
    BuildPlan: table.prepare,
    FindPlan: lookup.prepare_find,
    GatherPlan: lookup.prepare_gather,
    TopKPlan: top_k.prepare,
    PooledPlan: pooled.prepare,
    TextPlan: text.prepare,
}


@lru_cache(CACHED_PLANS)
def _launch_for(plan: Plan) -> Launch:
    return _PREPARE[type(plan)](plan)


threads.on_change.append(_launch_for.cache_clear)


def cache_all() -> Iterator[tuple[int, int]]:
    """Load and save every variant, and yield how many are done of how many."""
    variants = [(kernel, *variant) for kernel in VARIANTS for variant in VARIANTS[kernel]]
    for done, variant in enumerate(variants, 1):
        if variant == ("driver.team",):
            pool.driver()
        else:
            library.address(*variant)
        library.save(*variant)
        yield done, len(variants)


def run(
    plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None = None, dtype: DType | None = None
) -> list[Any]:
    """Fill `outs`, and a new array for each that is None. `dtype` is the first one's, if given."""
    large = plan.largest_bytes >= recycling.FRESH_BYTES
    if large and not outs and type(plan) is OneHotPlan and one_hot.prefers_zeros(plan):
        plan = plan.on_zeros
    results: list[Any] = []
    for shape, planned, zeroed in plan.results:
        make = zeros if zeroed else empty
        if results or dtype is None:
            dtype = planned
        if outs and outs[len(results)] is not None:
            results.append(outs[len(results)])
        else:
            results.append(recycling.allocate(make, shape, dtype) if large else make(shape, dtype))
    if failure := _launch_for(plan)(*inputs, *results):
        if failure == NO_MEMORY:
            raise MemoryError(f"{plan.operator}: no memory is left for scratch")
        raise BadDataError
    return results
