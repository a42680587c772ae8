"""What a call may need before or after its own kernel: a dense default, or a conversion."""

from functools import lru_cache
from typing import Any

import numpy as np

from fastops.dispatch import choice, transfers
from fastops.errors import BadDataError
from fastops.inputs.devices import on_device
from fastops.plan.base import DType, Shape
from fastops.plan.conversion import first_unfit
from fastops.plan.copy import plan_convert

KEPT_BYTES = 128 << 10


def beside(x: Any, constant: Any) -> Any:
    """Sending a few bytes to a device at every call would take longer than most kernels."""
    if not on_device(x) or on_device(constant) or constant.nbytes > KEPT_BYTES:
        return constant
    return _on_device(constant.tobytes(), choice.queue_of(x))


@lru_cache(32)
def _on_device(content: bytes, queue: Any) -> Any:
    return transfers.to_device(np.frombuffer(content, np.uint8), queue)


def dense_default(operator: str, default: Any, dtype: DType, row: Shape) -> Any:
    """C-contiguous, with a scalar spread over a row. One on the host is in `dtype` already."""
    if default.dtype != dtype:
        raise TypeError(
            f"{operator}: default is a device array of dtype {default.dtype}; "
            f"it must have the result's dtype, {dtype}"
        )
    if row and not default.shape:
        full = np.full(row, transfers.on_host(default))
        return transfers.to_device(full, default.queue) if on_device(default) else full
    return default if default.flags.c_contiguous else transfers.copied(default)


def unfit(operator: str, name: str, unconverted: Any, dtype: DType) -> ValueError:
    values = np.asarray(transfers.on_host(unconverted))
    return ValueError(f"{operator}: {first_unfit(name, values, dtype)}")


def converted(operator: str, result: Any, held: DType, dtype: DType, out: Any) -> Any:
    """Converts where the result lies. `held` is its dtype, or a narrower one that holds it."""
    plan = plan_convert(result.shape, result.strides, held, 0, operator, dtype, None)
    try:
        return choice.run(plan, (result,), out, "auto", dtype)[0]
    except BadDataError:
        raise unfit(operator, "result", result, dtype) from None
