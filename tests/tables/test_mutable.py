"""MutableHashTable, against a dict."""

import copy
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import fastops as fo
from fastops.plan import table as layout
from fastops.tables import growing, text_keys

import exercise
from arrays import assert_same
from key_kinds import KINDS, as_list, keys_of

EVERY = np.arange(120)
BATCHES = st.lists(st.integers(0, 119), max_size=12) | st.integers(0, 119).map(
    lambda n: [*range(n)]
)


@pytest.mark.parametrize("kind", KINDS)
def test_matches_a_dict(kind, request):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.table, self.known = fo.MutableHashTable([], np.empty((0, 2), "i4")), {}

        @rule(numbers=BATCHES, base=st.integers(0, 10**6))
        def insert(self, numbers, base):
            values = base + np.arange(2 * len(numbers)).reshape(-1, 2)
            self.table.insert(keys_of(kind, numbers), values)
            self.known.update(zip(numbers, values.tolist(), strict=True))

        @rule(numbers=BATCHES)
        def remove(self, numbers):
            removed = self.table.remove(keys_of(kind, numbers))
            assert removed.tolist() == [self.known.pop(n, None) is not None for n in numbers]

        @rule(numbers=BATCHES)
        def fail(self, numbers):
            with pytest.raises(ValueError, match="does not fit"):
                self.table.insert(
                    keys_of(kind, [*numbers, 5]), [[0, 0]] * len(numbers) + [[0, 0.5]]
                )

        @rule(clone=st.sampled_from([copy.copy, lambda table: pickle.loads(pickle.dumps(table))]))
        def clone(self, clone):
            self.table = clone(self.table)

        @invariant()
        def agrees(self):
            expected = [self.known.get(n, [-1, -1]) for n in EVERY]
            for table in self.table, self.table.freeze():
                assert table.lookup(keys_of(kind, EVERY), default=-1).values.tolist() == expected
                assert len(table) == len(self.known)
            pairs = zip(as_list(self.table.keys), self.table.values.tolist(), strict=True)
            assert dict(pairs) == dict(
                zip(as_list(keys_of(kind, list(self.known))), self.known.values(), strict=True)
            )

    examples = request.config.examples(None) // 10 + 1
    run_state_machine_as_test(
        Machine, settings=settings(max_examples=examples, stateful_step_count=25)
    )


def test_a_table_that_churns_is_like_a_new_one():
    def overflowing(table):
        """The share of misses that have to look in a second bucket."""
        index = table._contents.index.buckets
        return (
            np.bitwise_count(
                index[-index.ctypes.data % 64 :][: len(index) - 64].view("u4")[15::16]
            ).mean()
            / 32
        )

    rng = np.random.default_rng(0)
    keys = np.unique(rng.integers(-(2**63), 2**63, 1_000_000))
    keys = rng.permutation(np.append(keys, layout.SEED))  # whose hash is that of a free slot
    table = fo.MutableHashTable(keys[:100_000], keys[:100_000])
    size = table.nbytes
    for start in range(0, 900_000, 20_000):
        new, old = keys[start + 100_000 : start + 120_001], keys[start : start + 20_000]
        table.insert(new, new)
        assert table.remove(old).all()
    assert table.nbytes == size and overflowing(table) < 0.015  # it settles at 0.01
    assert_same(table.lookup(keys).values, np.where(np.arange(len(keys)) >= 900_000, keys, 0))
    table.remove(keys[:-10])
    assert table.nbytes < size / 100


def test_strings_that_churn_leave_no_garbage():
    table = fo.MutableHashTable(["first"], np.array(["value"], object))
    for turn in range(300):
        table.insert([f"{turn}" * 100, "first"], [f"{turn}", None])
        table.remove([f"{turn - 1}" * 100])
    assert table.nbytes < 5000
    assert dict(zip(table.keys, table.values, strict=True)) == {"first": None, "299" * 100: "299"}


def test_python_values_are_counted_right():
    word = "".join(["a", "word"])
    before = sys.getrefcount(word)
    table = fo.MutableHashTable([0], np.array([word], object))
    table.insert(np.arange(500) // 2, word)
    assert sys.getrefcount(word) == before + 250
    table.remove(np.arange(1, 10))
    assert sys.getrefcount(word) == before + 241
    with pytest.raises(ValueError, match="values=5"):
        table.insert([1], [5])
    del table
    assert sys.getrefcount(word) == before


def test_strings_with_equal_hashes(monkeypatch):
    """With seed 0, the hash of a string whose first 8 bytes are NUL ignores the next 8."""
    monkeypatch.setattr(text_keys, "FIRST_SEED", 0)
    one, two = twins = [b"\0" * 8 + b"one", b"\0" * 8 + b"two"]
    table = fo.MutableHashTable([one], [1])
    assert not table.remove([two]).any()
    table.insert([two], [2])
    for made in table, fo.MutableHashTable(twins, [1, 2]):
        assert made.lookup(twins).values.tolist() == [1, 2]
    assert fo.factorize([*twins, one]).codes.tolist() == [0, 1, 0]


@pytest.mark.parametrize("kind", ["int64", "str"])
def test_running_out_of_memory_loses_nothing(kind, monkeypatch):
    table, empty = fo.MutableHashTable(keys_of(kind, EVERY[:9]), EVERY[:9]), np.empty
    for failing in range(1000):
        calls = iter(range(failing))

        def scarce(*arguments, calls=calls, **options):
            if next(calls, None) is None:
                raise MemoryError
            return empty(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(growing.np, "empty", scarce)
            patch.setattr("fastops.cpu.engine.empty", scarce)
            try:
                table.insert(keys_of(kind, EVERY), -EVERY)
                break
            except MemoryError:
                pass
        assert (
            table.lookup(keys_of(kind, EVERY), default=99).values.tolist()
            == [*range(9)] + [99] * 111
        )
    assert failing > 3
    assert_same(table.lookup(keys_of(kind, EVERY)).values, -EVERY)


@pytest.mark.linux
def test_readers_and_forks_see_a_change_wholly_or_not_at_all():
    keys, done = np.arange(40_000) * 7919, threading.Event()
    table = fo.MutableHashTable(keys[:20_000], np.zeros(20_000, int))

    def read():
        values, hits = table.lookup(keys)
        assert hits.sum() in (20_000, 40_000) and len(set(values[hits].tolist())) == 1
        return values[0]

    def keep_reading():
        return {read() for _ in iter(done.is_set, True)}

    def write():
        try:
            for version in range(1, 100):
                table.insert(keys, version)
                table.remove(keys[20_000:])
        finally:
            done.set()

    with ThreadPoolExecutor(4) as pool:
        readers, writer = [pool.submit(keep_reading) for _ in range(3)], pool.submit(write)
        for _ in range(3):
            exercise.in_forked_child(read)
        writer.result()
        assert len(set().union(*(reader.result() for reader in readers))) > 1


def test_integers_of_any_type():
    table = fo.MutableHashTable(np.int8([5]))
    table.insert([2**63 + 1, 2**40])
    assert table.keys.tolist() == [5, 2**63 + 1, 2**40] and 1 - 2**63 not in table
    with pytest.raises(ValueError, match="keys holds -1"):
        table.insert([-1])
    assert table.remove({2**63 + 1}).all()
    table.insert(-1)
    assert table.contains([-1, 2**64 - 1, None, 5.0]).tolist() == [True, False, False, True]


def test_it_owns_its_values_and_pools_them():
    values = np.float32([[1, 2], [3, 4]])
    table = fo.MutableHashTable([7, 8], values)
    frozen, seen = table.freeze(), table.values
    values[:] = 0
    table.insert({8: [5, 6], 9: [1, 1]})
    assert table.lookup_pooled([[7, 8, 0]], mode="sum").tolist() == [[6, 8]]
    assert frozen.values.tolist() == seen.tolist() == [[1, 2], [3, 4]]
    lazy = table.contains(da.from_array(np.array([9, 10])))
    table.remove([9])
    assert lazy.compute(scheduler="synchronous").tolist() == [True, False]


@pytest.mark.parametrize(
    ("keys", "values", "error", "message"),
    [
        ([1, None], [1, 2], ValueError, r"keys\[1\] is null"),
        (["a"], [1], TypeError, "text, but"),
        ([1], None, ValueError, "each key needs one"),
        ([1, 2], [1, 2, 3], ValueError, r"values has shape \(3,\)"),
        ([1], [300], ValueError, "does not fit"),
    ],
)
def test_bad_insertions(keys, values, error, message):
    table = fo.MutableHashTable([1], np.uint8([9]))
    with pytest.raises(error, match=f"MutableHashTable.insert: .*{message}"):
        table.insert(keys, values)
    assert (table.keys.tolist(), table.values.tolist()) == ([1], [9])


def test_keys_that_the_table_cannot_hold():
    for first, second in [
        (np.array([1], "M8[s]"), np.array([1], "M8[ms]")),
        (np.zeros(1, "V2"), [b"abc"]),
        (np.zeros(1, "u1,u1"), [(1, 256)]),
    ]:
        with pytest.raises(ValueError, match="insert: keys"):
            fo.MutableHashTable(first).insert(second)
    with pytest.raises(fo.BackendError, match="freeze"):
        fo.MutableHashTable([1]).contains([1], backend="opencl")
