"""Chooses the back end for a call, and runs the plan there."""

import os
import sys
from functools import cache, partial
from logging import DEBUG, getLogger
from typing import Any

from numpy import empty, ndarray

from fastops.dispatch import backends, outputs
from fastops.dispatch.backends import Inputs, Outs
from fastops.errors import BackendError
from fastops.inputs.devices import on_device
from fastops.plan import arguments
from fastops.plan.base import DType, Plan
from fastops.plan.copy import plan_copy
from fastops.plan.gather import FindPlan, GatherPlan, Rows
from fastops.system import cores

log = getLogger("fastops")

BACKENDS = ("auto", "cpu", "opencl")

# Streaming operators move each byte faster than a bus can, so on host data they stay on the
# CPU. Probing an index that is far larger than the cache does gain, if threads are few.
OFFLOAD_INDEX_BYTES = 16 << 20
OFFLOAD_LOOKUPS = 1 << 18
OFFLOAD_THREADS = 2


class Buckets:
    """A table's index as an operand. It is built once for each place where it is needed."""

    def __init__(self, plan: Plan, keys: Any, host: Any = None) -> None:
        self.plan, self.keys, self.host = plan, keys, host
        self.built: dict[Any, Any] = {}  # by OpenCL context
        self.offload_failed = False

    def on(self, queue: Any) -> Any:
        if queue is None:
            if self.host is None:
                (self.host,) = backends.cpu().run(self.plan, (self.keys,))
            return self.host
        if queue.context not in self.built:
            results = backends.opencl().run(self.plan, (self.keys,), None, queue, True)
            (self.built[queue.context],) = results
        return self.built[queue.context]


@cache
def default_backend() -> str:
    return os.environ.get("FASTOPS_BACKEND") or "auto"


def named_backend(operator: str, backend: Any) -> str:
    name = default_backend() if backend is None else backend
    return arguments.choice(operator, "backend (or FASTOPS_BACKEND)", name, BACKENDS)


def run(
    plan: Plan, inputs: Inputs, out: Any, backend: Any, dtype: DType | None = None
) -> list[Any]:
    """`dtype` is the first result's, where that comes from the caller.

    A cached plan may hold an equal one that differs in metadata, scalar type or time unit.
    """
    if out is not None:
        outs = outputs.checked(plan, out)
        fill = partial(_send, plan, inputs, dtype, named_backend(plan.operator, backend))
        results = outputs.filled(plan, outs, fill) if plan.results[0].dtype.fields else fill(outs)
        return outputs.returned(results, out)
    return _send(plan, inputs, dtype, named_backend(plan.operator, backend), None)


def run_shortened(
    plan: Plan, inputs: Inputs, backend: Any, dtype: DType, length: int
) -> list[Any] | None:
    """Runs a separable plan for fewer positions, on a device. None if it cannot be."""
    resident = _first_on_device(inputs)
    if resident is None or named_backend(plan.operator, backend) == "cpu":
        return None
    return _on_opencl(plan, inputs, None, dtype, resident, "", length) or None


def _send(plan: Plan, inputs: Inputs, dtype: DType | None, backend: str, outs: Outs) -> list[Any]:
    resident = _first_on_device(inputs if outs is None else (*inputs, *outs))
    if resident is not None:
        if backend == "cpu":
            raise BackendError(
                f"{plan.operator}: backend='cpu' was given device data; "
                "use backend='auto', or bring the data back with to_host"
            )
        return _on_opencl(plan, inputs, outs, dtype, resident, "the data is on the device")
    if backend == "opencl":
        return _on_opencl(plan, inputs, outs, dtype, None, "it was asked for")
    if backend == "cpu":
        return _on_cpu(plan, inputs, outs, dtype, "it was asked for")
    if isinstance(plan, (FindPlan, GatherPlan)) and _offload_pays(plan.rows, 1):
        return _with_probes_offloaded(plan, inputs, outs, dtype)
    return _on_cpu(plan, inputs, outs, dtype, "the data is on the host")


def _first_on_device(arrays: Inputs) -> Any:
    for array in arrays:
        if type(array) is Buckets:
            array = array.keys
        if type(array) is not ndarray and on_device(array):
            return array
    return None


def _on_cpu(plan: Plan, inputs: Inputs, outs: Outs, dtype: DType | None, reason: str) -> list[Any]:
    if log.isEnabledFor(DEBUG):
        log.debug("%s runs on the CPU: %s", plan.operator, reason)
    compute = backends.cpu().run
    if type(inputs[-1]) is Buckets:
        inputs = (*inputs[:-1], inputs[-1].on(None))
    if outs is None or outputs.are_direct(outs, inputs):
        return compute(plan, inputs, outs, dtype)
    only: Any = outs[0]
    if len(outs) == 1 and outputs.is_apart(only, inputs) and (strided := plan.into(only.strides)):
        return compute(strided, inputs, outs, dtype)
    results = compute(plan, inputs, outputs.only_direct(outs, inputs), dtype)
    for i, out in enumerate(outs):
        if out is not None and out is not results[i]:
            copy = plan_copy(out.shape, results[i].strides, out.dtype, out.strides)
            (results[i],) = compute(copy, (results[i],), [out])
    return results


def _on_opencl(
    plan: Plan,
    inputs: Inputs,
    outs: Outs,
    dtype: DType | None,
    resident: Any,
    reason: str,
    length: int = 0,
) -> list[Any]:
    fresh = dtype is not None and not (outs and outs[0] is not None)
    if fresh and resident is None:
        outs = [empty(plan.results[0].shape, dtype), *(outs or [None] * len(plan.results))[1:]]
    try:
        opencl = backends.opencl()
        queue = opencl.queue_or_default(None) if resident is None else queue_of(resident)
        if log.isEnabledFor(DEBUG):
            log.debug("%s runs with OpenCL on %s: %s", plan.operator, queue.device.name, reason)
        if type(inputs[-1]) is Buckets:
            inputs = (*inputs[:-1], inputs[-1].on(queue))
        if length:
            results = opencl.run_shortened(plan, inputs, queue, length)
        else:
            results = opencl.run(plan, inputs, outs, queue, resident is not None)
    except (BackendError, ValueError) as error:
        raise type(error)(f"{plan.operator}: {error}") from error.__cause__
    if fresh and resident is not None and results:
        results[0].dtype = dtype
    return results


def queue_of(array: Any) -> Any:
    if array.queue is None:
        raise BackendError("a device array has no queue; give it one with its with_queue method")
    return array.queue


def may_offload(plan: Plan) -> bool:
    """For this length, or for another of its power of two."""
    return isinstance(plan, (FindPlan, GatherPlan)) and _offload_pays(plan.rows, 2)


def _offload_pays(rows: Rows, reach: int) -> bool:
    return (
        rows.hashing is not None
        and rows.hashing.nbytes >= OFFLOAD_INDEX_BYTES
        and reach * rows.indices.length >= OFFLOAD_LOOKUPS
        and cores.limit() <= OFFLOAD_THREADS
    )


@cache
def _why_no_accelerator() -> str | None:
    if not getattr(sys, "_is_gil_enabled", lambda: True)() and "pyopencl" not in sys.modules:
        return "importing PyOpenCL would turn the GIL on"
    try:
        return None if backends.opencl().has_accelerator() else "the OpenCL device is a CPU"
    except BackendError as error:
        return str(error)


def _with_probes_offloaded(
    plan: FindPlan | GatherPlan, inputs: Inputs, outs: Outs, dtype: DType | None
) -> list[Any]:
    """Probe on the accelerator if there is one. Values never leave the host."""
    lookups, *others, buckets = inputs
    reason = "the device failed on this table" if buckets.offload_failed else _why_no_accelerator()
    if reason is not None:
        return _on_cpu(plan, inputs, outs, dtype, reason)
    try:
        if isinstance(plan, FindPlan):
            return _on_opencl(plan, inputs, outs, None, None, "the table is large")
        find, gather = plan.split()
        (rows,) = _on_opencl(find, (lookups, buckets), None, None, None, "the table is large")
    except BackendError as error:
        buckets.offload_failed = True
        return _on_cpu(plan, inputs, outs, dtype, str(error))
    return _on_cpu(gather, (rows, *others), outs, dtype, "the values are on the host")
