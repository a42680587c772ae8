"""Prints what a bug report needs."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

import fastops
from fastops import BackendError
from fastops.dispatch import backends


def main() -> int:
    from fastops.cpu.compiler import target
    from fastops.cpu.runtime import store

    facts = {
        "fastops": fastops.__version__,
        "Python": platform.python_version(),
        **{name: version(name) for name in ("NumPy", "Numba", "llvmlite")},
        "threads": fastops.get_num_threads(),
        "CPU": target.CPU_NAME,
        "vector width": f"{8 * target.VECTOR_BYTES} bits",
        "cache folder": ", then ".join(map(str, store.FOLDERS)),
    }
    for name, value in facts.items():
        print(f"{name:13} {value}")
    for line in _devices():
        print(f"{'OpenCL':13} {line}")
    return 0


def _devices() -> Iterator[str]:
    try:
        yield from backends.opencl().descriptions()
    except BackendError as error:
        yield str(error)
