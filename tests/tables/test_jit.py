"""A table as an argument of a user's @njit function."""

import gc
import weakref

import numba
import numpy as np
import pytest

import fastops as fo

import reference
from arrays import assert_same
from processes import finish, run, start


@numba.njit
def find_each(table, keys):
    rows = np.empty(len(keys), np.int64)
    for i, key in enumerate(keys):
        rows[i] = table.find(key) if key in table else -1
    return rows


@pytest.mark.parametrize("key_dtype", ["i8", "u8", "u1"])
@pytest.mark.parametrize("lookup_dtype", ["i8", "u8", "i1"])
def test_matches_a_dict(key_dtype, lookup_dtype, tmp_path):
    numbers = np.random.default_rng(0).integers(-60_000, 60_000, 80_000)
    keys, lookups = numbers[:50_000].astype(key_dtype), numbers.astype(lookup_dtype)
    fo.HashTable(keys).save(tmp_path / "table")
    for table in fo.HashTable(keys), fo.HashTable.load(tmp_path / "table"):
        assert_same(find_each(table, lookups), reference.find(keys, lookups))


def test_a_table_that_is_kept_stays_valid_and_is_then_freed():
    @numba.njit
    def rows(table):
        for key in range(len(table)):
            yield table.find(key)

    table = fo.HashTable([2, 0, 1])
    buckets, generator = weakref.ref(table._keys.buckets.host), rows(table)
    find_each(table, np.arange(3))
    del table
    gc.collect()
    assert list(generator) == [1, 2, 0]
    del generator
    gc.collect()
    assert buckets() is None


def test_what_cannot_be_passed():
    for table in fo.HashTable(["a"]), fo.HashTable(np.array([1], "M8[s]")):
        with pytest.raises((TypeError, numba.TypingError), match="integer keys on the host"):
            find_each(table, np.arange(3))
    with pytest.raises(numba.TypingError, match="find"):
        numba.njit(lambda table: table.find(1.5))(fo.HashTable([1]))


def test_prange_and_the_cache(tmp_path):
    (tmp_path / "program.py").write_text("""if True:
        import numba, numpy as np, fastops as fo
        @numba.njit(parallel=True, cache=True)
        def total(table, keys):
            rows = 0
            for i in numba.prange(len(keys)):
                rows += table.find(keys[i]) + (keys[i] in table)
            return rows
        print(total(fo.HashTable(np.arange(1000) * 2), np.arange(2000)), len(total.stats.cache_hits))
    """)
    for hits in "0", "1":  # each process has a seed of its own
        assert finish(start(tmp_path / "program.py")).split() == ["499500", hits]


def test_other_users_of_numba_load_nothing_of_it():
    assert (
        run("import sys, numba; numba.njit(lambda: 1)(); print('fastops' in sys.modules)").strip()
        == "False"
    )
