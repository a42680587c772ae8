"""Loads what few programs need. The imports are plain statements, which a freezer can follow."""

from functools import cache
from types import ModuleType

from fastops.system import loading


@cache
@loading.step
def operators() -> ModuleType:
    """Those on Dask arrays. Only such an array leads here, so Dask is installed."""
    import fastops.dask

    return fastops.dask


@cache
@loading.step
def files() -> ModuleType:
    import fastops.tables.files

    return fastops.tables.files


@cache
def jit() -> ModuleType:
    """Not as a loading step, since Numba may hold its compiler's lock when it asks."""
    import fastops.jit

    return fastops.jit
