"""Loads each back end on first use, so that importing fastops loads neither.

The imports are plain statements, which a freezer can follow.
"""

import sys
from functools import cache
from typing import Any

from fastops import forks, loading
from fastops.errors import BackendError


@cache
@loading.step
def cpu() -> Any:
    import fastops.cpu

    return fastops.cpu


def opencl() -> Any:
    if forks.inherited_opencl():
        raise BackendError(
            "OpenCL cannot be used in a process that was forked after OpenCL started; start "
            "workers with the 'spawn' method, or keep their data on the host"
        )
    return _opencl()


@cache
@loading.step
def _opencl() -> Any:
    try:
        from fastops.cl import engine
    except ImportError as error:
        raise BackendError(
            "PyOpenCL could not be imported; install fastops' `opencl` extra, or use backend='cpu'"
        ) from error
    return engine


@cache
@loading.step
def dask() -> Any:
    """Only a Dask array leads here, so Dask is installed."""
    import fastops.dask

    return fastops.dask


def on_device(value: Any) -> bool:
    """Whether this is a `pyopencl.array.Array`. None can exist before PyOpenCL is imported."""
    return isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ()))
