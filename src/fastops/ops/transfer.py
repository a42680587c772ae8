"""to_device and to_host."""

from numpy.typing import ArrayLike

from fastops.dispatch import transfers
from fastops.inputs.devices import on_device
from fastops.inputs.roles import as_moved
from fastops.ops.types import Array, DeviceArray, Queue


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
    result: DeviceArray = transfers.to_device(as_moved("to_device", "x", x), queue)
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
    if not on_device(d):
        raise TypeError(f"to_host: d must be a pyopencl.array.Array, not {type(d).__name__}")
    if on_device(out):
        raise TypeError("to_host: out must be a NumPy array, not a device array")
    result: Array = transfers.to_host(as_moved("to_host", "d", d), out)
    return result
