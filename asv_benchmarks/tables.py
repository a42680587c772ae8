"""Building and probing tables, also with keys that are meant to collide."""

from typing import Any

import numpy as np

import fastops as fo

from .common import BACKENDS, finished, placed

COUNT = 2**20
KEYS = {
    "random": lambda: np.random.default_rng(0).integers(0, 2**63, COUNT),
    "consecutive": lambda: np.arange(COUNT),
    "multiples of 2**32": lambda: np.arange(COUNT) << 32,
    "arithmetic": lambda: np.arange(COUNT) * 1_000_000_007,
    "all equal": lambda: np.full(COUNT, 7),
    "two alternating": lambda: np.arange(COUNT) % 2,
}


class Table:
    params = ([*KEYS], BACKENDS)
    param_names = ("keys", "backend")

    def setup(self, keys: str, backend: str) -> None:
        (self.keys,) = placed(backend, (KEYS[keys](),))
        self.table = fo.HashTable(self.keys)
        finished(self.table.find(self.keys))

    def time_build(self, *_: Any) -> None:
        finished(fo.HashTable(self.keys).contains([0]))

    def peakmem_build(self, *_: Any) -> None:
        self.time_build()

    def time_find(self, *_: Any) -> None:
        finished(self.table.find(self.keys))

    def time_contains(self, *_: Any) -> None:
        finished(self.table.contains(self.keys))

    def track_bytes_per_key(self, *_: Any) -> float:
        return self.table.nbytes / COUNT

    track_bytes_per_key.unit = "bytes"  # type: ignore[attr-defined]
