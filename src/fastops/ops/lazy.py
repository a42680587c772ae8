"""Loads the operators on Dask arrays. Only such an array leads here, so Dask is installed."""

from functools import cache
from types import ModuleType

from fastops.system import loading


@cache
@loading.step
def operators() -> ModuleType:
    import fastops.dask

    return fastops.dask
