"""Average the embeddings of each user's clicked items, from a saved table and from newer items."""

import tempfile
import timeit
from pathlib import Path

import numpy as np

import fastops as fo

WIDTH, CATALOGUE = 64, 200_000
rng = np.random.default_rng(0)
item_ids = rng.choice(2**62, CATALOGUE + 1000, replace=False)
embeddings = rng.random((len(item_ids), WIDTH), np.float32).astype(np.float16)
clicks = rng.choice(item_ids, (8192, 20))
clicks[:, 15:] = -1  # padding, which no item has as its id
order = item_ids.argsort()
sorted_ids = item_ids[order]


def with_fastops(*tables):
    old, new = (table.lookup_pooled(clicks, mode="sum", dtype="float32") for table in tables)
    known = tables[0].contains(clicks) | tables[1].contains(clicks)
    return fo.copy(old + new, scale=1 / fo.bincount(known, 2, axis=1, dtype="float32")[:, 1:])


def with_numpy():
    rows = order[np.searchsorted(sorted_ids, clicks)]
    return embeddings[rows].mean(1, np.float32, where=(item_ids[rows] == clicks)[..., None])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Training saves the catalogue. Each worker maps it at once, and all share its pages.
        fo.HashTable(item_ids[:CATALOGUE], embeddings[:CATALOGUE]).save(Path(folder, "items"))
        newcomers = fo.MutableHashTable([], embeddings[:0])
        tables = [fo.HashTable.load(Path(folder, "items")), newcomers]

        for arrivals in np.split(np.arange(CATALOGUE, len(item_ids)), 10):  # between requests
            newcomers.insert(item_ids[arrivals], embeddings[arrivals])
            with_fastops(*tables)

        assert np.allclose(with_fastops(*tables), with_numpy(), atol=1e-6)
        calls = lambda: with_fastops(*tables), with_numpy
        ours, numpy = (min(timeit.repeat(f, number=1, repeat=3)) for f in calls)
        print(f"{len(clicks)} users: fastops {1e3 * ours:.1f} ms, NumPy {1e3 * numpy:.1f} ms")
        tables.clear()  # Windows cannot delete a file that is mapped
