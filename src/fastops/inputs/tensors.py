"""Reads tensors, and keeps borrowed memory valid."""

import contextlib
import sys
from typing import Any

import numpy as np

from fastops.inputs.refusal import RefusalError
from fastops.plan.base import DType, Shape

HOST_DEVICES = 1, 3, 11  # DLPack's CPU, and memory that CUDA or ROCm has pinned


def as_ndarray(value: Any) -> Any:
    """Through the array interface if there is one, since DLPack has fewer dtypes."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _of_pytorch(value, torch)
    if not hasattr(type(value), "__dlpack__"):
        return np.asanyarray(value)
    with contextlib.suppress(AttributeError, BufferError):  # it may be on several devices
        if value.__dlpack_device__()[0] not in HOST_DEVICES:  # JAX would copy it without a word
            raise RefusalError(
                TypeError, "is on an accelerator; fetch it first, as with jax.device_get or .get()"
            )
    return np.asanyarray(value) if hasattr(value, "__array__") else np.from_dlpack(value)


def _of_pytorch(tensor: Any, torch: Any) -> Any:
    if tensor.device.type != "cpu":
        raise RefusalError(TypeError, f"is on {tensor.device}; pass tensor.cpu()")
    if tensor.requires_grad:
        raise RefusalError(
            TypeError, "needs gradients, which fastops does not track; pass tensor.detach()"
        )
    if tensor.dtype != torch.bfloat16:
        return tensor.resolve_conj().resolve_neg().numpy()
    try:
        import ml_dtypes
    except ImportError:
        raise RefusalError(
            TypeError, "is bfloat16, which NumPy lacks; install ml_dtypes, or pass tensor.float()"
        ) from None
    return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)


def as_target(operator: str, name: str, tensor: Any) -> Any:
    """A tensor's own memory, to write to."""
    try:
        if any(getattr(tensor, flag, bool)() for flag in ("is_conj", "is_neg")):
            raise RefusalError(TypeError, "is a conjugated or negated view; pass a plain tensor")
        return as_ndarray(tensor) if hasattr(tensor, "data_ptr") else np.from_dlpack(tensor)
    except RefusalError as refusal:
        raise refusal.about(operator, name) from None
    except (BufferError, RuntimeError, TypeError) as error:
        raise TypeError(f"{operator}: {name} cannot be written to as an array: {error}") from None


class Memory:
    """Read-only elements at an address, which `owner` keeps valid."""

    def __init__(self, owner: Any, address: int, dtype: DType, shape: Shape, strides: Any) -> None:
        self.owner, self.dtype = owner, dtype
        self.__array_interface__ = {
            "data": (address, True),
            "shape": shape,
            "strides": strides,
            "typestr": f"V{dtype.itemsize}",
            "version": 3,
        }

    def array(self) -> Any:
        return np.asarray(self).view(self.dtype)


class Borrowed:
    """An array that is kept between calls, while its owner could free or move its memory."""

    def __init__(self, array: Any) -> None:
        # A view of its own, so that reshaping the caller's array cannot move the rows.
        self._array, self.owner = array.view() if isinstance(array, np.ndarray) else array, array
        while isinstance(self.owner, np.ndarray) and self.owner.base is not None:
            self.owner = self.owner.base
        # PyTorch moves a storage under its views, as in `share_memory_`.
        self._address = self.owner.data_ptr() if hasattr(self.owner, "data_ptr") else None
        with contextlib.suppress(TypeError, ValueError, BufferError):
            self._pin = memoryview(self.owner)  # a map cannot be closed while this exists

    def array(self) -> Any:
        first = self._array
        if self._address is None or not (shift := self.owner.data_ptr() - self._address):
            return first
        address = first.ctypes.data + shift
        return Memory(self.owner, address, first.dtype, first.shape, first.strides).array()
