"""Moves arrays between the host and a device."""

from typing import Any

from fastops.dispatch import backends, choice, outputs
from fastops.inputs.devices import on_device
from fastops.plan import arguments
from fastops.plan.base import Plan, Result
from fastops.plan.copy import plan_copy


def to_device(array: Any, queue: Any) -> Any:
    arguments.check_movable("to_device", "x", array.dtype)
    opencl = backends.opencl()
    if on_device(array):
        queue = choice.queue_of(array) if queue is None else queue
        if opencl.queue_or_default(queue).context != array.context:
            array = to_host(array, None)
    return opencl.to_device(array, opencl.queue_or_default(queue))


def to_host(array: Any, out: Any) -> Any:
    arguments.check_movable("to_host", "d", array.dtype)
    plan, fetch = (
        Plan("to_host", ("d",), (Result("result", array.shape, array.dtype),)),
        backends.opencl().to_host,
    )
    outs, queue = outputs.checked(plan, out), choice.queue_of(array)
    results = outputs.filled(plan, outs, lambda outs: [fetch(array, outs[0], queue)])
    return outputs.returned(results, out)[0]


def on_host(array: Any) -> Any:
    return to_host(array, None) if on_device(array) else array


def copied(array: Any) -> Any:
    """A C-contiguous copy, where the array is."""
    plan = plan_copy(array.shape, array.strides, array.dtype)
    return choice.run(plan, (array,), None, "auto", array.dtype)[0]
