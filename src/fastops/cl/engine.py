"""Runs plans on a queue."""

from functools import reduce, wraps
from operator import or_
from typing import Any, cast

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl import argminmax, lookup, one_hot, pooled, strided_slice, table, top_k, transfer
from fastops.cl.chain import Bytes, Chain, is_readable
from fastops.cl.device import ACCELERATORS, Device, default_device, default_queue
from fastops.cl.program import Launch, Prepare, fitted
from fastops.cl.turns import in_turn
from fastops.cl.usage import usage_of
from fastops.cl.verdict import Verdict
from fastops.errors import BackendError, BadDataError
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import Function, Plan, cached
from fastops.plan.lookup import FindPlan, GatherPlan
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.pooled import PooledPlan
from fastops.plan.strided_slice import CopyPlan, plan_copy
from fastops.plan.table import BuildPlan
from fastops.plan.top_k import TopKPlan

_PREPARE: dict[type[Plan], Prepare] = {
    ArgMinMaxPlan: argminmax.prepare,
    CopyPlan: strided_slice.prepare,
    OneHotPlan: one_hot.prepare,
    BuildPlan: table.prepare,
    FindPlan: lookup.prepare_find,
    GatherPlan: lookup.prepare_gather,
    TopKPlan: top_k.prepare,
    PooledPlan: pooled.prepare,
}


@cached
def _launch_for(plan: Plan, device: Device, *offsets: int) -> Launch:
    """`offsets`, of the plan's arrays and modulo 16, decide how wide an access can be."""
    return fitted(_PREPARE[type(plan)], plan, device, offsets)


def _reporting_failures(function: Function) -> Function:
    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except cl.MemoryError as error:
            raise BackendError(
                "the OpenCL device is out of memory; free device arrays, "
                "split the data, or use backend='cpu'"
            ) from error
        except cl.Error as error:
            raise BackendError(
                f"the OpenCL driver failed ({error}); update it, or use backend='cpu'"
            ) from error

    return cast(Function, call)


def _for_kernels(chain: Chain, x: Any) -> Any:
    """Only commands may read a WRITE_ONLY buffer."""
    if not (x.nbytes and usage_of(x).placement.flags & cl.mem_flags.WRITE_ONLY):
        return x
    size = x.base_data.size
    whole = chain.scratch(size)
    chain.copy(Bytes(x.base_data, size), 0, whole, size)
    return Bytes(whole.base_data, size, x.offset)


def _skewed_launch(plan: Plan, device: Device, arrays: list[Any]) -> Launch:
    """An offset with its buffer's skew among its bits is no more aligned than either."""
    skews = [usage_of(x).placement.skew if x.nbytes else 0 for x in arrays]
    offsets = [x.offset & 15 | skew for x, skew in zip(arrays, skews, strict=True)]
    return _launch_for(plan, device._replace(skew=reduce(or_, skews)), *offsets)


def _execute(chain: Chain, plan: Plan, arrays: list[Any]) -> None:
    stream = chain.stream
    if not chain.unusual:
        launch = _launch_for(plan, stream.device, *[array.offset & 15 for array in arrays])
    else:
        inputs = len(arrays) - len(plan.results)
        arrays = [_for_kernels(chain, x) for x in arrays[:inputs]] + arrays[inputs:]
        launch = _skewed_launch(plan, stream.device, arrays)
    if not plan.refuses:
        return launch(chain, *arrays)
    verdict, stream.clear_verdict = stream.clear_verdict or Verdict(chain), None
    launch(chain, *arrays, verdict)
    if verdict.refuses(chain):
        cl.wait_for_events(chain.events)  # nothing may still write once the error is raised
        raise BadDataError
    stream.clear_verdict = verdict


def _copy(chain: Chain, source: Array, target: Array) -> Array:
    _execute(
        chain,
        plan_copy(source.shape, source.strides, source.dtype, tuple(map(int, target.strides))),
        [source, target],
    )
    return target


def _copied(chain: Chain, source: Array) -> Array:
    return _copy(chain, source, chain.empty(source.shape, source.dtype))


def _is_direct(out: Array, inputs: list[Any]) -> bool:
    """Kernels write aligned, contiguous results, in a buffer that no input lies in."""
    if not out.nbytes or out.offset % 16 or not out.flags.c_contiguous:
        return False
    return not (usage_of(out).placement.skew or any(_may_overlap(x, out) for x in inputs))


def _may_overlap(first: Any, second: Any) -> bool:
    if not (first.nbytes and second.nbytes):
        return False
    return usage_of(first).placement.root == usage_of(second).placement.root


def overlap(first: Array, second: Array) -> bool:
    """Whether two device arrays share an element's memory."""
    if not _may_overlap(first, second):
        return False
    origin = np.empty(1, np.uint8)  # only addresses are compared, so no memory is needed

    def stand_in(x: Array) -> Any:
        start = usage_of(x).placement.origin + x.offset
        moved = np.lib.stride_tricks.as_strided(origin, (2, 1), (start, 1))[1]
        return np.lib.stride_tricks.as_strided(moved, (*x.shape, x.dtype.itemsize), (*x.strides, 1))

    return bool(np.shares_memory(stand_in(first), stand_in(second)))


@_reporting_failures
def run(
    plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, queue: Any, resident: bool
) -> list[Any]:
    """Results stay on the device if `resident`, except those for which a host `out` is given."""
    chain = Chain(queue, inputs, outs or ())
    results: list[Any] = in_turn(_run, chain, plan, inputs, outs, resident)
    return results


def _run(
    chain: Chain, plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, resident: bool
) -> list[Any]:
    arrays: list[Any] = []
    results: list[Any] = []
    for x in inputs:
        arrays.append(transfer.upload_in_place(chain, x) if type(x) is np.ndarray else x)
    for shape, dtype, _ in plan.results:
        out = outs and outs[len(results)]
        direct = isinstance(out, Array) and _is_direct(out, arrays)
        results.append(out if direct else chain.empty(shape, dtype))
    _execute(chain, plan, arrays + results)
    if outs or not resident:
        for i, result in enumerate(results):
            results[i] = _deliver(chain, result, outs and outs[i], resident)
    return results


def _deliver(chain: Chain, result: Array, out: Any, resident: bool) -> Any:
    if out is result or (out is None and resident):
        return result
    if isinstance(out, Array):
        return _copy(chain, result, out)
    target = np.empty(result.shape, result.dtype) if out is None else out
    transfer.download(chain, result, target)
    return target


@_reporting_failures
def queue_or_default(queue: Any) -> cl.CommandQueue:
    if queue is None:
        return default_queue()
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"to_device: queue must be a pyopencl.CommandQueue or None, not {queue!r}")
    return queue


@_reporting_failures
def has_accelerator() -> bool:
    return bool(default_device().type & ACCELERATORS)


@_reporting_failures
def to_device(x: Any, queue: Any) -> Array:
    chain = Chain(queue, [x], ())
    result: Array = in_turn(_copied if isinstance(x, Array) else transfer.upload, chain, x)
    return result


@_reporting_failures
def to_host(array: Array, out: Any, queue: Any) -> Any:
    def fetch(chain: Chain) -> Any:
        direct = not array.nbytes or (array.flags.c_contiguous and is_readable(array))
        return _deliver(chain, array if direct else _copied(chain, array), out, False)

    return in_turn(fetch, Chain(queue, [array], ()))
