"""Average the embeddings of each user's clicked items, from a saved table and from newer items."""

import tempfile
import timeit
from pathlib import Path

import numpy as np

import fastops as fo

WIDTH = 64
rng = np.random.default_rng(0)
item_ids = rng.choice(2**62, 201_000, replace=False)
embeddings = rng.random((len(item_ids), WIDTH), np.float32)
clicks = rng.choice(item_ids, (8192, 20))
clicks[:, 15:] = -1  # padding, which no item has as its id


def with_fastops():
    sums = sum(table.lookup_pooled(clicks, mode="sum") for table in tables)
    return sums / sum(table.contains(clicks) for table in tables).sum(1, keepdims=True, dtype="f4")


def with_numpy():
    rows = order[np.searchsorted(sorted_ids, clicks)]
    return embeddings[rows].mean(axis=1, where=(item_ids[rows] == clicks)[..., None])


with tempfile.TemporaryDirectory() as folder:
    # Training saves the catalogue. Each worker maps it at once, and all share its pages.
    fo.HashTable(item_ids[:200_000], embeddings[:200_000]).save(Path(folder, "items"))
    newcomers = fo.MutableHashTable([], embeddings[:0])
    tables = [fo.HashTable.load(Path(folder, "items")), newcomers]

    for arrivals in np.split(np.arange(200_000, len(item_ids)), 10):  # between requests
        newcomers.insert(item_ids[arrivals], embeddings[arrivals])
        with_fastops()

    order = item_ids.argsort()
    sorted_ids = item_ids[order]
    assert np.allclose(with_fastops(), with_numpy(), atol=1e-6)
    ours, numpy = (min(timeit.repeat(f, number=1, repeat=3)) for f in (with_fastops, with_numpy))
    print(f"{len(clicks)} users: fastops {1e3 * ours:.1f} ms, NumPy {1e3 * numpy:.1f} ms")
    tables.clear()  # Windows cannot delete a file that is mapped
