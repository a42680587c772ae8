"""Runs a plan on a back end."""

import importlib
import os
from functools import cache
from typing import Any

from fastops import outputs
from fastops.errors import BackendError
from fastops.plan import arguments
from fastops.plan.base import Plan
from fastops.plan.strided_slice import plan_copy

BACKENDS = ("auto", "cpu", "opencl")


@cache
def _cpu() -> Any:
    return importlib.import_module("fastops.cpu")


@cache
def _default_backend() -> str:
    return os.environ.get("FASTOPS_BACKEND") or "auto"


def run(plan: Plan, inputs: tuple[Any, ...], out: Any, backend: Any) -> list[Any]:
    name = _default_backend() if backend is None else backend
    if arguments.choice(plan.operator, "backend", name, BACKENDS) == "opencl":
        raise BackendError(f"{plan.operator}: there is no OpenCL back end; use backend='cpu'")
    engine = _cpu()
    if out is None:
        return engine.run(plan, inputs)  # type: ignore[no-any-return]
    outs = outputs.checked(plan, out)
    direct = [o if o is not None and outputs.takes_direct_writes(o, inputs) else None for o in outs]
    results = engine.run(plan, inputs, direct)
    for i, (result, wanted) in enumerate(zip(results, outs, strict=True)):
        if wanted is not None and wanted is not result:
            copy = plan_copy(result.shape, result.strides, result.dtype, wanted.strides)
            results[i] = engine.run(copy, (result,), [wanted])[0]
    return results  # type: ignore[no-any-return]
