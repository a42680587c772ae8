"""to_device and to_host."""

from typing import Any

from numpy.typing import ArrayLike

from fastops import backends, dispatch, outputs
from fastops.ops.arrays import as_array
from fastops.ops.types import Array, DeviceArray, Queue
from fastops.plan import arguments
from fastops.plan.base import Plan, Result


def to_device(x: ArrayLike | DeviceArray, queue: Queue | None = None) -> DeviceArray:
    """A C-contiguous copy on an OpenCL device. Operators on it keep their results there.

    >>> import fastops as fo
    >>> labels = fo.argmax(fo.to_device([[1, 7, 0], [4, 4, 9]]), axis=1)
    >>> fo.to_host(labels)
    array([1, 2])

    Parameters
    ----------
    x : array_like or pyopencl.array.Array
        Any view, of any fixed-size dtype. It may be changed as soon as this returns.
    queue : pyopencl.CommandQueue, optional
        By default that of `x` if it has one, else fastops' own queue on the default device.

    Returns
    -------
    pyopencl.array.Array
    """
    array = as_array("to_device", "x", x)
    arguments.check_movable("to_device", "x", array.dtype)
    opencl = backends.opencl()
    if backends.on_device(array):
        queue = dispatch.queue_of(array) if queue is None else queue
        if opencl.queue_or_default(queue).context != array.context:
            array = to_host(array)
    result: DeviceArray = opencl.to_device(array, opencl.queue_or_default(queue))
    return result


def to_host(d: DeviceArray, *, out: Array | None = None) -> Array:
    """A copy of a device array as a NumPy array. Waits for the work that makes it.

    >>> import fastops as fo
    >>> fo.to_host(fo.to_device([0, 1, 2, 3])[::-2])
    array([3, 1])

    Parameters
    ----------
    d : pyopencl.array.Array
        Any view.
    out : numpy.ndarray, optional
        Where to write. It may be strided.

    Returns
    -------
    numpy.ndarray
    """
    if not backends.on_device(d):
        raise TypeError(f"to_host: d must be a pyopencl.array.Array, not {type(d).__name__}")
    if backends.on_device(out):
        raise TypeError("to_host: out must be a NumPy array, not a device array")
    d = as_array("to_host", "d", d)
    arguments.check_movable("to_host", "d", d.dtype)
    plan, fetch = Plan("to_host", (Result(d.shape, d.dtype),)), backends.opencl().to_host
    result: Array = outputs.filled(
        plan, outputs.checked(plan, out), lambda outs: [fetch(d, outs[0], dispatch.queue_of(d))]
    )[0]
    return result


def on_host(array: Any) -> Any:
    return to_host(array) if backends.on_device(array) else array
