"""The OpenCL back end: the only package that imports PyOpenCL.

In an operator's folder, `routes.py` describes a call to a kernel, and each kernel has a `.cl` file.
A route's functions take the plan, the device, and each operand's offset modulo 16, which decides
how wide an access can be.
"""

import os
import tempfile
from pathlib import Path

from fastops.system import files


def _avoid_unwritable_caches() -> None:
    """With no writable cache folder, PyOpenCL's first kernel fails and PoCL hides its device."""
    folder = Path(files.cache_home())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        global _temporary
        _temporary = tempfile.TemporaryDirectory(prefix="fastops-")
        os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
        os.environ.setdefault("POCL_CACHE_DIR", _temporary.name)


_temporary: object = None
_avoid_unwritable_caches()
