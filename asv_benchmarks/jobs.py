"""Whole jobs with tables. Each makes its data, and gives that with the call of fastops on it."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import fastops as fo

from .kinds import Call, Pooled, Text

M = 2**20
Job = tuple[Call, Any]
JOBS: dict[str, Callable[[], Job]] = {}


def job(name: str, make: Callable[..., Job], *arguments: Any) -> None:
    JOBS[name] = partial(make, *arguments)


def random(high: int, shape: Any, dtype: Any = np.int64) -> Any:
    return np.random.default_rng(high).integers(0, high, shape, dtype)


def ids(count: int) -> Any:
    return np.random.default_rng(0).choice(2**62, count, replace=False)


def words(count: int, distinct: int) -> tuple[list[str], list[str]]:
    """Lookups, of which a tenth miss, and keys."""
    lookups, keys, _ = Text(distinct, count).data()
    return lookups.tolist(), keys.tolist()


def label_volume(order: str = "C") -> tuple[Any, Any]:
    """Its runs lie along the axis that is contiguous in memory."""
    keys = ids(20_000).astype(np.uint64)
    volume = keys[random(len(keys), 256**3 // 32)].repeat(32).reshape(256, 256, 256)
    return volume.T if order == "F" else volume, keys


def recode(through_table: bool) -> Job:
    volume, table = random(256, (256, 256, 256), np.uint8), random(255, 256, np.uint8)
    lookup = fo.HashTable(np.arange(256), table).lookup
    return partial(lookup if through_table else partial(fo.take, table), volume), (volume, table)


def classes() -> Job:
    keys = np.int16([111, 112, 121, 211, 231, 311, 312, 324, 411, 512, 523])
    pixels, values = keys[random(11, 16 * M)], np.arange(11, dtype=np.uint8)
    return partial(fo.HashTable(keys, values).lookup, pixels), (pixels, keys, values)


def letters() -> Job:
    keys, values = np.array(list("ACGT"), "S1"), np.arange(4, dtype=np.uint8)
    sequence = keys[random(4, 4 * M)]
    call = partial(fo.HashTable(keys, values).lookup, sequence)
    return call, (sequence.view(np.uint8), keys.view(np.uint8), values)


def relabel(order: str) -> Job:
    volume, keys = label_volume(order)
    values = np.arange(len(keys), dtype=np.uint64)
    return partial(fo.HashTable(keys, values).lookup, volume), (volume, keys, values)


def selection() -> Job:
    volume, keys = label_volume("F")
    return partial(fo.HashTable(keys[::9]).contains, volume), (volume, keys[::9])


def membership(few: bool) -> Job:
    pool = ids(1000) if few else np.arange(100_000, dtype=np.int32)
    keys, lookups = pool[:4] if few else pool[::10], pool[random(len(pool), 4 * M)]
    return partial(fo.HashTable(keys).contains, lookups), (lookups, keys)


def strings(count: int, distinct: int, in_polars: bool) -> Job:
    lookups, keys = words(count, distinct)
    if in_polars:
        import polars

        lookups = polars.Series(lookups)
    return partial(fo.HashTable(keys).find, lookups), (lookups, keys)


def categorical() -> Job:
    import pandas

    _, keys = words(16, 100_000)
    column = pandas.Series(pandas.Categorical(keys[:16], keys))
    return partial((table := fo.HashTable(keys)).find, column), (table, keys[:16])


def wide_keys() -> Job:
    keys = random(256, (M, 16), np.uint8).view("V16")[:, 0]
    lookups = keys[random(M, M)]
    return lambda: fo.HashTable(keys).find(lookups), (lookups, keys)


def pooled() -> Job:
    data = (work := Pooled(M, 32768, 32, 64)).data()
    return work.fastops(*data), data


def factorize(make: Callable[[], Any]) -> Job:
    return partial(fo.factorize, x := make()), x


def arrow_words() -> Any:
    import pyarrow

    return pyarrow.array(words(M, 90_000)[0])


def churn() -> Job:
    keys = ids(20_010_000)
    table, new = fo.MutableHashTable(keys[10_000:], keys[10_000:]), keys[:10_000]
    return lambda: (table.insert(new, new), table.remove(new))[1], (keys[10_000:], new)


@cache
def summing_loop() -> Any:
    import numba

    @numba.njit
    def total(table: Any, keys: Any) -> int:
        rows = 0
        for key in keys:
            rows += table.find(key)
        return rows

    return total


def scalar_finds() -> Job:
    keys = ids(10_000_000)
    lookups = keys[random(len(keys), M)]
    return partial(summing_loop(), fo.HashTable(keys), lookups), (lookups, keys)


def open_and_ask() -> Job:
    keys, folder = ids(20_000_000), tempfile.TemporaryDirectory()
    path, lookups = Path(folder.name, "table"), keys[random(len(keys), 100)]
    fo.HashTable(keys).save(path)
    return lambda folder=folder: fo.HashTable.load(path).find(lookups), (lookups, keys, path)


job("uint8 volume of 256³, take", recode, False)
job("uint8 volume of 256³, table", recode, True)
job("16M int16 pixels, 11 keys", classes)
job("4M S1 letters", letters)
job("256³ uint64 labels in runs", relabel, "C")
job("256³ uint64 labels in runs, Fortran order", relabel, "F")
job("contains, that volume in Fortran order", selection)
job("contains, 4M int32 ids under 100000", membership, False)
job("contains, 4M ids, 4 keys", membership, True)
job("Polars column of 1M strings, 100000 keys", strings, M, 100_000, True)
job("list of 300000 str, 50000 keys", strings, 300_000, 50_000, False)
job("16 rows of 100000 categories", categorical)
job("16-byte keys: build 1M, find 1M", wide_keys)
job("pooled sum, 32768 bags of 32, width 64", pooled)
job("factorize 4M int64 from 1000", factorize, lambda: ids(1000)[random(1000, 4 * M)])
job("factorize 4M int64 from 1M", factorize, lambda: ids(M)[random(M, 4 * M)])
job("factorize the label volume", factorize, lambda: label_volume()[0])
job("factorize 1M Arrow strings from 100000", factorize, arrow_words)
job("insert and remove 10000 of 20M keys", churn)
job("1M scalar finds in @njit, 10M keys", scalar_finds)
job("open 20M keys and answer 100", open_and_ask)


class TableJobs:
    params = ([*JOBS],)
    param_names = ("job",)
    timeout = 300

    def setup(self, name: str) -> None:
        try:
            self.call, _ = JOBS[name]()
        except ImportError as error:
            raise NotImplementedError(str(error)) from None
        self.call()

    def time_call(self, name: str) -> None:
        self.call()
