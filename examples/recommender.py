"""Average the embeddings of each user's clicked items, from a table that stays on disk."""

import tempfile
import timeit
from pathlib import Path

import numpy as np

import fastops as fo

rng = np.random.default_rng(0)
item_ids = np.sort(rng.choice(2**62, 200_000, replace=False))
clicks = rng.choice(item_ids, (8192, 20))
clicks[:, 15:] = -1  # padding, which no item has as its id

with tempfile.TemporaryDirectory() as folder:
    np.save(Path(folder, "items.npy"), rng.random((len(item_ids), 64), np.float32))
    embeddings = np.load(Path(folder, "items.npy"), mmap_mode="r")
    table = fo.HashTable(item_ids, embeddings)  # holds the map by reference

    def with_fastops():
        return table.lookup_pooled(clicks, mode="mean")

    def with_numpy():
        rows = np.searchsorted(item_ids, clicks)
        hits = (item_ids[rows] == clicks)[..., None]
        return embeddings[rows].mean(axis=1, where=hits)

    assert np.allclose(with_fastops(), with_numpy(), atol=1e-6)
    ours, numpy = (min(timeit.repeat(f, number=1, repeat=3)) for f in (with_fastops, with_numpy))
    print(f"{len(clicks)} users: fastops {1e3 * ours:.1f} ms, NumPy {1e3 * numpy:.1f} ms")
