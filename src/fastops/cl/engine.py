"""Runs plans on a queue."""

from functools import lru_cache, reduce, wraps
from logging import getLogger
from operator import or_
from typing import Any, cast

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.argminmax import routes as argminmax
from fastops.cl.convert import routes as convert
from fastops.cl.copy import routes as copy
from fastops.cl.count import routes as count
from fastops.cl.gather import routes as gather
from fastops.cl.one_hot import routes as one_hot
from fastops.cl.pooled import routes as pooled
from fastops.cl.runtime import transfer
from fastops.cl.runtime.call import Bytes, Call, is_readable
from fastops.cl.runtime.device import ACCELERATORS, Device, default_device, default_queue
from fastops.cl.runtime.device import descriptions as descriptions
from fastops.cl.runtime.error_flag import ErrorFlag
from fastops.cl.runtime.launch import Launch
from fastops.cl.runtime.locking import exclusively
from fastops.cl.runtime.program import DoesNotFitError
from fastops.cl.runtime.usage import usage_of
from fastops.cl.table import routes as table
from fastops.cl.top_k import routes as top_k
from fastops.errors import BackendError, BadDataError
from fastops.plan import routes
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import CACHED_PLANS, DType, Function, Plan, Shape
from fastops.plan.copy import ConvertPlan, CopyPlan, plan_copy
from fastops.plan.count import CountPlan
from fastops.plan.gather import FindPlan, GatherPlan
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.pooled import PooledPlan
from fastops.plan.table import BuildPlan
from fastops.plan.top_k import TopKPlan

log = getLogger("fastops")

ROUTES: dict[type[Plan], routes.Routes] = {
    ArgMinMaxPlan: argminmax.ROUTES,
    ConvertPlan: convert.ROUTES,
    CopyPlan: copy.ROUTES,
    CountPlan: count.ROUTES,
    GatherPlan: gather.ROUTES,
    OneHotPlan: one_hot.ROUTES,
    PooledPlan: pooled.ROUTES,
    BuildPlan: table.ROUTES,
    FindPlan: gather.FIND_ROUTES,
    TopKPlan: top_k.ROUTES,
}


_route_for = routes.Chooser(ROUTES)


class _NotShortenedError(Exception):
    """The route needs a plan for the exact length."""


@lru_cache(CACHED_PLANS)
def _launch_for(plan: Plan, device: Device, *offsets: int) -> tuple[routes.Route, Launch]:
    """Binds for ever smaller limits until every kernel fits."""
    call = plan, device, dict(zip(plan.operands, offsets, strict=True))
    route = _route_for(*call, setting=(device, offsets))
    try:
        return route, route.bind(*call)
    except DoesNotFitError as error:
        group, local_bytes = error.args
    if group >= device.group and local_bytes >= device.local_bytes:
        raise BackendError(
            f"a kernel needs more local memory than {device.device.name} has; use backend='cpu'"
        )
    return _launch_for(plan, device._replace(group=group, local_bytes=local_bytes), *offsets)


def forget_launches() -> None:
    _launch_for.cache_clear()
    _route_for.forget()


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


def _for_kernels(call: Call, x: Any) -> Any:
    """Only commands may read a WRITE_ONLY buffer."""
    if not (x.nbytes and usage_of(x).placement.flags & cl.mem_flags.WRITE_ONLY):
        return x
    size = x.base_data.size
    whole = call.scratch(size)
    call.copy(Bytes(x.base_data, size), 0, whole, size)
    return Bytes(whole.base_data, size, x.offset)


def _skewed_launch(plan: Plan, device: Device, arrays: list[Any]) -> tuple[routes.Route, Launch]:
    """An offset with its buffer's skew among its bits is no more aligned than either."""
    skews = [usage_of(x).placement.skew if x.nbytes else 0 for x in arrays]
    offsets = [x.offset & 15 | skew for x, skew in zip(arrays, skews, strict=True)]
    return _launch_for(plan, device._replace(skew=reduce(or_, skews)), *offsets)


def _execute(call: Call, plan: Plan, arrays: list[Any]) -> None:
    if not plan.has_work:
        return
    state = call.state
    if not call.unusual:
        route, launch = _launch_for(plan, state.device, *[array.offset & 15 for array in arrays])
    else:
        inputs = len(plan.inputs)
        arrays = [_for_kernels(call, x) for x in arrays[:inputs]] + arrays[inputs:]
        route, launch = _skewed_launch(plan, state.device, arrays)
    if call.share and not route.shortens(plan):
        raise _NotShortenedError
    log.debug("%s takes the route %s with OpenCL", plan.operator, route.name)
    operands = dict(zip(plan.operands, arrays, strict=True))
    if not plan.checks_data:
        return launch(call, operands)
    flag, state.clear_flag = state.clear_flag or ErrorFlag(call), None
    operands["error_flag"] = flag
    launch(call, operands)
    if flag.is_raised(call):
        cl.wait_for_events(call.events)  # nothing may still write once the error is raised
        raise BadDataError
    state.clear_flag = flag


def _copy(call: Call, source: Array, target: Array) -> Array:
    _execute(
        call,
        plan_copy(source.shape, source.strides, source.dtype, tuple(map(int, target.strides))),
        [source, target],
    )
    return target


def _copied(call: Call, source: Array) -> Array:
    return _copy(call, source, call.empty(source.shape, source.dtype))


def _is_apart(out: Array, inputs: list[Any]) -> bool:
    """Kernels write results in an aligned buffer that no input lies in."""
    if not out.nbytes:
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
    call = Call(queue, inputs, outs or ())
    results: list[Any] = exclusively(_run, call, plan, inputs, outs, resident)
    return results


@_reporting_failures
def run_shortened(plan: Plan, inputs: tuple[Any, ...], queue: Any, length: int) -> list[Any]:
    """Gives no results if the plan's route cannot stop at this length."""
    call = Call(queue, inputs, ())
    call.share = length, plan.results[0].shape[0]
    try:
        results: list[Any] = exclusively(_run, call, plan, inputs, None, True)
    except _NotShortenedError:
        return []
    return results


def _run(
    call: Call, plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, resident: bool
) -> list[Any]:
    arrays: list[Any] = []
    results: list[Any] = []
    for x in inputs:
        arrays.append(transfer.upload_in_place(call, x) if type(x) is np.ndarray else x)
    for _, shape, dtype, _ in plan.results:
        out = outs and outs[len(results)]
        shape = (call.share[0], *shape[1:]) if call.share else shape
        direct = isinstance(out, Array) and _is_apart(out, arrays)
        if direct and (out.offset % 16 or not out.flags.c_contiguous):
            strided = plan.into(tuple(map(int, out.strides)))
            direct, plan = strided is not None, strided or plan
        results.append(out if direct else call.empty(shape, dtype))
    _execute(call, plan, arrays + results)
    if outs or not resident:
        for i, result in enumerate(results):
            results[i] = _deliver(call, result, outs and outs[i], resident)
    return results


def _deliver(call: Call, result: Array, out: Any, resident: bool) -> Any:
    if out is result or (out is None and resident):
        return result
    if isinstance(out, Array):
        return _copy(call, result, out)
    target = np.empty(result.shape, result.dtype) if out is None else out
    transfer.download(call, result, target)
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
def new_array(shape: Shape, dtype: DType, queue: Any) -> Array:
    result: Array = exclusively(Call.empty, Call(queue, (), ()), shape, dtype)
    return result


@_reporting_failures
def to_device(x: Any, queue: Any) -> Array:
    call = Call(queue, [x], ())
    result: Array = exclusively(_copied if isinstance(x, Array) else transfer.upload, call, x)
    return result


@_reporting_failures
def to_host(array: Array, out: Any, queue: Any) -> Any:
    def fetch(call: Call) -> Any:
        direct = not array.nbytes or (array.flags.c_contiguous and is_readable(array))
        return _deliver(call, array if direct else _copied(call, array), out, False)

    return exclusively(fetch, Call(queue, [array], ()))
