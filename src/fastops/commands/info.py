"""Prints what a bug report needs."""

import platform
from importlib.metadata import version

import fastops
from fastops.cpu import store, target


def main() -> int:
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
    return 0
