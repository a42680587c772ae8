"""Other libraries, each in its fastest ordinary form.

A peer's module has one generator for each kind of work that it can do, named after the kind.
It takes the workload and its data, and yields ready calls.
"""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

# The name to show: the module here, and the package that it needs.
CPU = {
    "NumPy": ("numpy", "numpy"),
    "PyTorch": ("torch", "torch"),
    "XLA": ("xla", "jax"),
    "ORT": ("onnxruntime", "onnxruntime"),
    "LiteRT": ("litert", "ai_edge_litert"),
    "OpenCV": ("opencv", "cv2"),
    "pandas": ("pandas", "pandas"),
    "PyArrow": ("pyarrow", "pyarrow"),
}
GPU = {"PyTorch": CPU["PyTorch"], "XLA": CPU["XLA"], "CuPy": ("cupy", "cupy")}


def calls(
    peers: dict[str, tuple[str, str]], work: Any, data: tuple[Any, ...]
) -> dict[str, Callable[[], Any]]:
    """The calls of the installed peers. A second form of one peer gets a number."""
    found = {}
    for name, (module, package) in peers.items():
        if importlib.util.find_spec(package):
            forms = getattr(
                importlib.import_module(f"{__name__}.{module}"), type(work).__name__.lower(), None
            )
            for number, call in enumerate(forms(work, *data) if forms else ()):
                found[f"{name} {number + 1}" if number else name] = call
    return found
