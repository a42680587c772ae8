"""What a process pays once: the import, the first call, and each new shape."""

import subprocess
import sys

import numpy as np

import fastops as fo

CALLS = {
    "argmax": "fo.argmax(x)",
    "copy": "fo.copy(x.T)",
    "one_hot": "fo.one_hot(ids, 10)",
    "lookup": "fo.hashtable_lookup(ids, ids[:2000], x)",
}
INPUTS = "import numpy as np; x = np.ones((2000, 20), 'f4').repeat(9, 1); ids = np.arange(10**5)"
EMPTY_CACHE = (
    "import os, tempfile; d = tempfile.TemporaryDirectory(); os.environ['NUMBA_CACHE_DIR'] = d.name"
)


def timeraw_import() -> tuple[str, str]:
    return "import fastops", "import numpy"


def timeraw_import_numba() -> tuple[str, str]:
    """The yardstick for a warm first call."""
    return "import numba", "import numpy"


class FirstCall:
    params = ([*CALLS], ["warm", "cold"])
    param_names = ("operator", "cache")
    repeat, rounds = 3, 1

    def setup(self, operator: str, cache: str) -> None:
        if cache == "warm":
            code = f"{INPUTS}; import fastops as fo; {CALLS[operator]}"
            subprocess.run([sys.executable, "-c", code], check=True)

    def timeraw_large_call(self, operator: str, cache: str) -> tuple[str, str]:
        setup = f"{INPUTS}; {EMPTY_CACHE}" if cache == "cold" else INPUTS
        return f"import fastops as fo; {CALLS[operator]}", setup


class ChangingShapes:
    """Every cache is bounded, so the peak after a million shapes is not far above the other."""

    timeout = 600

    def setup(self, *_: int) -> None:
        self.x = np.zeros((1000, 1000), np.uint8)
        fo.argmax(self.x, 1)  # starts the pool, which only the larger shapes would otherwise do
        self.time_a_thousand_new_shapes()

    def _call(self, shapes: int) -> None:
        for n in range(shapes):
            fo.argmax(self.x[: n % 1000 + 1, : n // 1000 + 1], 1)

    def time_a_thousand_new_shapes(self) -> None:
        self._call(1000)

    def peakmem_ten_thousand_shapes(self) -> None:
        self._call(10**4)

    def peakmem_a_million_shapes(self) -> None:
        self._call(10**6)
