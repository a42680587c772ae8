import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_fresh, assert_same


@st.composite
def keys_and_lookups(draw, most=20_000):
    rng = draw(arrays.generators)
    key_dtype, lookup_dtype = (draw(st.sampled_from(arrays.INTEGERS[::-1])) for _ in range(2))
    (count,) = draw(arrays.shapes(1, 1, most))
    pool = {
        "random": rng.integers(-(2**63), 2**63, 2 * count + 1),
        "small": rng.integers(-count - 1, count + 1, 2 * count + 1),
        "spaced": np.arange(2 * count + 1) << 32,
        "extreme": np.array([0, -1, 1, -(2**63), 2**63 - 1, 2**32 - 1, 255]),
    }[draw(st.sampled_from(["random", "small", "spaced", "extreme"]))]
    keys = rng.choice(pool, count).astype(key_dtype)
    lookups = np.array(rng.choice(pool, draw(arrays.shapes(max_rank=3, most=most)))).astype(
        lookup_dtype
    )
    return draw(arrays.layouts(keys)), draw(arrays.layouts(lookups))


@given(keys_and_lookups(most=100_000))
def test_find_and_contains_match_a_dict(ops, case):
    keys, lookups = case
    table, expected = ops.HashTable(keys), reference.find(keys, lookups)
    assert_same(table.find(lookups), expected)
    assert_same(table.contains(lookups), expected >= 0)


@given(keys_and_lookups(), st.sampled_from(arrays.MOVABLE), arrays.generators, st.data())
def test_lookup_matches_a_dict(ops, case, dtype, rng, data):
    keys, lookups = case
    row = data.draw(
        arrays.shapes(
            max_rank=2, most=3_000_000 // dtype.itemsize // (keys.size + lookups.size + 1) + 2
        )
    )
    values = data.draw(arrays.layouts(arrays.random_bits(rng, keys.shape + row, dtype)))
    default = data.draw(st.sampled_from([None, (), row, lookups.shape + row]))
    if default is not None:
        default = data.draw(
            arrays.layouts(arrays.random_bits(rng, default, values.dtype), writable=True)
        )
    expected, hits = reference.lookup(keys, values, lookups, default)
    for result in (
        ops.hashtable_lookup(lookups, keys, values, default=default),
        ops.HashTable(keys, values).lookup(lookups, default=default),
    ):
        assert_same(result.values, expected)
        assert_same(result.hits, hits)
        assert_fresh(result.values, values, lookups)
    assert fo.infer.hashtable_lookup(lookups.shape, keys.shape, values.shape) == expected.shape


def test_large_table_where_the_last_duplicate_wins(ops):
    rng = np.random.default_rng(0)
    pool = rng.integers(-(2**63), 2**63, 1_500_000)
    keys, lookups = rng.choice(pool, 400_000), rng.choice(pool, 300_000)
    assert_same(ops.HashTable(keys).find(lookups), reference.find(keys, lookups))
    assert ops.HashTable(np.full(300_000, 7)).find([7, 8]).tolist() == [299_999, -1]


def test_many_lookups_in_a_table_beyond_the_cache(ops):
    rng = np.random.default_rng(0)
    keys, lookups = 3 * rng.permutation(2_000_000), rng.integers(0, 6_000_000, (2, 300_000))
    expected = np.where(lookups % 3, lookups, -lookups)
    values, hits = ops.hashtable_lookup(lookups, keys, -keys, default=lookups)
    assert_same(values, expected)
    assert_same(hits, lookups % 3 == 0)


EXTREMES = [0, -1, -(2**63), 2**63 - 1]
HUGE = [5, 2**63 + 1, 2**63 + 2]


@pytest.mark.parametrize(
    ("keys", "lookups", "rows"),
    [
        ([10, 20], [20, 99], [1, -1]),
        (np.uint64([2**60, 2**60 + 1]), np.int64([2**60 + 1, 2**60 + 2]), [1, -1]),
        (np.uint64([2**64 - 1]), [-1], [-1]),
        ([-1], np.uint64([2**64 - 1]), [-1]),
        (np.uint8([255]), np.int8([-1]), [-1]),
        (EXTREMES, EXTREMES, [0, 1, 2, 3]),
        ([5], EXTREMES, [-1] * 4),
        (HUGE, HUGE, [0, 1, 2]),
        (HUGE, [-1, 2**63 + 2, 2**80], [-1, 2, -1]),
        (EXTREMES, [-1, 2**63, -(2**80), 0], [1, -1, -1, 0]),
        ([np.uint64(2**60 + 1), np.int64(-1)], [2**60, 2**60 + 1], [-1, 0]),
        ([], [0, 1], [-1, -1]),
        ([1], [], []),
    ],
)
def test_keys_count_by_value(ops, keys, lookups, rows):
    assert ops.HashTable(keys).find(lookups).tolist() == rows
    values, hits = ops.hashtable_lookup(lookups, keys, np.arange(len(keys)) + 1)
    assert values.tolist() == [row + 1 for row in rows]
    assert hits.tolist() == [row >= 0 for row in rows]


def test_a_reused_out_keeps_nothing_stale(ops):
    table = ops.HashTable([10, 20], [[1.0, 2.0], [3.0, 4.0]])
    out = np.empty((1, 2)), np.empty(1, bool)
    assert table.lookup([20], out=out).values is out[0]
    assert (out[0].tolist(), out[1].tolist()) == ([[3, 4]], [True])
    assert table.lookup([30], out=out).hits is out[1]
    assert (out[0].tolist(), out[1].tolist()) == ([[0, 0]], [False])


def test_relabelling_in_place(ops):
    volume = np.tile([5, 9, 7], 50_000)
    ops.hashtable_lookup(volume, [5, 7], [1, 2], default=volume, out=(volume, None))
    assert_same(volume, np.tile([1, 9, 2], 50_000))


def test_keys_are_a_snapshot_and_values_a_reference(ops):
    host_backend = "opencl" if ops.uses_opencl else "cpu"
    keys, values = np.array([1, 2]), np.array([10.0, 20.0])
    table = fo.HashTable(keys, values)
    assert table.lookup([2], backend=host_backend).values.tolist() == [20]
    keys[:] = 0
    values[1] = 25
    assert table.lookup([2, 0], backend=host_backend).values.tolist() == [25, 0]
    assert pickle.loads(pickle.dumps(table)).find([2]).tolist() == [1]


def test_size():
    assert len(fo.HashTable([7, 7, 7])) == 3
    for count in (1_000_000, 2**20 + 1):
        assert 8 * count < fo.HashTable(np.arange(count)).nbytes <= 28 * count


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))])
def test_clones(clone):
    table = clone(fo.HashTable(np.int16([3, -4, 3]), [[1, 2], [3, 4], [5, 6]]))
    assert len(table) == 3
    assert table.lookup([3, -4, 0]).values.tolist() == [[5, 6], [3, 4], [0, 0]]


def test_pickle_format_1_opens():
    """A call of `fastops.HashTable(keys, values)`. Every later release must open this."""
    table = pickle.loads(b"cfastops\nHashTable\n((lI7\naI9\na(lF1.5\naF2.5\natR.")
    assert table.lookup([9]).values.tolist() == [2.5]
    written = pickle.dumps(table, protocol=0)
    assert written.startswith(b"cfastops\nHashTable\n")
    assert written.count(b"fastops") == 1
