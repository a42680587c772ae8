"""Chooses the back end for a call, and runs the plan there."""

import os
from collections.abc import Callable
from functools import cache, partial
from logging import DEBUG, getLogger
from typing import Any

from numpy import empty, ndarray

from fastops import backends, outputs, threads
from fastops.errors import BackendError
from fastops.plan import arguments
from fastops.plan.base import DType, Plan
from fastops.plan.lookup import FindPlan, GatherPlan, Rows
from fastops.plan.strided_slice import plan_copy

log = getLogger("fastops")

BACKENDS = ("auto", "cpu", "opencl")
NOTHING = empty(0, "u1")  # stands in for an array that a plan does not use

# Streaming operators move each byte faster than a bus can, so on host data they stay on the
# CPU. Probing an index that is far larger than the cache does gain, if threads are few.
OFFLOAD_INDEX_BYTES = 16 << 20
OFFLOAD_LOOKUPS = 1 << 18
OFFLOAD_THREADS = 2


class Derived:
    """An input that a plan makes from an array, once for each place where it is needed."""

    def __init__(self, plan: Plan, source: Any) -> None:
        self.plan, self.source = plan, source
        self.made: dict[Any, Any] = {}  # by OpenCL context, with None for the host
        self.offload_failed = False

    def on(self, queue: Any) -> Any:
        place = queue and queue.context
        if place not in self.made:
            if queue is None:
                (self.made[place],) = backends.cpu().run(self.plan, (self.source,))
            else:
                (self.made[place],) = backends.opencl().run(
                    self.plan, (self.source,), None, queue, True
                )
        return self.made[place]


@cache
def _default_backend() -> str:
    return os.environ.get("FASTOPS_BACKEND") or "auto"


def named_backend(operator: str, backend: Any) -> str:
    name = _default_backend() if backend is None else backend
    return arguments.choice(operator, "backend (or FASTOPS_BACKEND)", name, BACKENDS)


def run(
    plan: Plan, inputs: tuple[Any, ...], out: Any, backend: Any, dtype: DType | None = None
) -> list[Any]:
    """`dtype` is the first result's, where that comes from the caller."""
    if (
        backend is None
        and out is None
        and _default_backend() == "auto"
        and not log.isEnabledFor(DEBUG)
    ):
        for array in inputs:
            if type(array) is not ndarray:
                results = _route(plan, inputs, None, "auto")
                break
        else:  # a short cut for the commonest call, which `_route` would send to the CPU
            results = backends.cpu().run(plan, inputs)
    elif out is None:
        results = _route(plan, inputs, None, named_backend(plan.operator, backend))
    else:
        backend, outs = named_backend(plan.operator, backend), outputs.checked(plan, out)
        if plan.results[0].dtype.fields is None:
            results = _route(plan, inputs, outs, backend)
        else:
            results = outputs.filled(plan, outs, partial(_route, plan, inputs, backend=backend))
        if outs[0] is not None:
            return results
    # A cached plan may hold an equal dtype that differs in metadata, scalar type or time unit.
    if dtype is not None and results[0].dtype is not dtype:
        results[0] = outputs.relabelled(results[0], dtype)
    return results


def _route(plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, backend: str) -> list[Any]:
    resident = _first_on_device(inputs if outs is None else (*inputs, *outs))
    if resident is not None:
        if backend == "cpu":
            raise BackendError(
                f"{plan.operator}: backend='cpu' was given device data; "
                "use backend='auto', or bring the data back with to_host"
            )
        return _on_opencl(plan, inputs, outs, resident, "the data is on the device")
    if backend == "opencl":
        return _on_opencl(plan, inputs, outs, None, "it was asked for")
    if backend == "cpu":
        return _on_cpu(plan, inputs, outs, "it was asked for")
    if isinstance(plan, (FindPlan, GatherPlan)) and _offload_pays(plan.rows):
        return _with_probes_offloaded(plan, inputs, outs)
    return _on_cpu(plan, inputs, outs, "the data is on the host")


def _first_on_device(arrays: tuple[Any, ...]) -> Any:
    for array in arrays:
        if type(array) is Derived:
            array = array.source
        if type(array) is not ndarray and backends.on_device(array):
            return array
    return None


def _on_cpu(plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, reason: str) -> list[Any]:
    if log.isEnabledFor(DEBUG):
        log.debug("%s runs on the CPU: %s", plan.operator, reason)
    compute: Callable[..., list[Any]] = backends.cpu().run
    if type(inputs[-1]) is Derived:
        inputs = (*inputs[:-1], inputs[-1].on(None))
    if outs is None or outputs.are_direct(outs, inputs):
        return compute(plan, inputs, outs)
    results = compute(plan, inputs, outputs.only_direct(outs, inputs))
    for i, out in enumerate(outs):
        if out is not None and out is not results[i]:
            copy = plan_copy(out.shape, results[i].strides, out.dtype, out.strides)
            (results[i],) = compute(copy, (results[i],), [out])
    return results


def _on_opencl(
    plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None, resident: Any, reason: str
) -> list[Any]:
    try:
        opencl = backends.opencl()
        queue = opencl.queue_or_default(None) if resident is None else queue_of(resident)
        if log.isEnabledFor(DEBUG):
            log.debug("%s runs with OpenCL on %s: %s", plan.operator, queue.device.name, reason)
        if type(inputs[-1]) is Derived:
            inputs = (*inputs[:-1], inputs[-1].on(queue))
        results: list[Any] = opencl.run(plan, inputs, outs, queue, resident is not None)
    except (BackendError, ValueError) as error:
        raise type(error)(f"{plan.operator}: {error}") from error.__cause__
    return results


def queue_of(array: Any) -> Any:
    if array.queue is None:
        raise BackendError("a device array has no queue; give it one with its with_queue method")
    return array.queue


def _offload_pays(rows: Rows) -> bool:
    return (
        rows.table is not None
        and rows.table.nbytes >= OFFLOAD_INDEX_BYTES
        and rows.indices.length >= OFFLOAD_LOOKUPS
        and threads.get_num_threads() <= OFFLOAD_THREADS
    )


@cache
def _why_no_accelerator() -> str | None:
    try:
        return None if backends.opencl().has_accelerator() else "the OpenCL device is a CPU"
    except BackendError as error:
        return str(error)


def _with_probes_offloaded(
    plan: FindPlan | GatherPlan, inputs: tuple[Any, ...], outs: list[Any] | None
) -> list[Any]:
    """Probe on the accelerator if there is one. Values never leave the host."""
    lookups, *others, index = inputs
    reason = "the device failed on this table" if index.offload_failed else _why_no_accelerator()
    if reason is not None:
        return _on_cpu(plan, inputs, outs, reason)
    try:
        if isinstance(plan, FindPlan):
            return _on_opencl(plan, inputs, outs, None, "the table is large")
        find, gather = plan.split()
        (rows,) = _on_opencl(find, (lookups, index), None, None, "the table is large")
    except BackendError as error:
        index.offload_failed = True
        return _on_cpu(plan, inputs, outs, str(error))
    return _on_cpu(gather, (rows, *others, NOTHING), outs, "the values are on the host")
