"""Nonsense arguments, impossible sizes, endless shapes and keys chosen to collide."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastops as fo
from fastops.plan import table as layout

from processes import run

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
TABLE = fo.HashTable([3, 1, 2], X[0])
GOOD_CALLS = [
    *[(f, {"x": X, "axis": 1}) for f in (fo.argmax, fo.argmin, fo.nanargmax, fo.nanargmin)],
    (fo.strided_slice, {"x": X, "begin": [0, 1], "end": [2, 3], "strides": [1, 1]}),
    (fo.top_k, {"x": X, "k": 2}),
    (TABLE.lookup_pooled, {"lookups": [1, 5], "offsets": [0, 2], "mode": "sum"}),
    (fo.HashTable(["a", "last"], X).lookup, {"lookups": ["a", "b"]}),
    (fo.infer.top_k, {"shape": (2, 3), "k": 1}),
    (fo.copy, {"x": X}),
    (fo.one_hot, {"indices": [0, 2], "depth": 3}),
    (fo.take, {"x": X, "indices": [0, 1], "axis": 1}),
    (fo.hashtable_lookup, {"lookups": [1, 5], "keys": [3, 1, 2], "values": X[0]}),
    (fo.HashTable, {"keys": [3, 1, 2], "values": X[0]}),
    *[(f, {"lookups": [1, 5]}) for f in (TABLE.lookup, TABLE.find, TABLE.contains)],
    (fo.infer.argmax, {"shape": (2, 3)}),
    (fo.infer.strided_slice, {"shape": (2, 3), "begin": [0], "end": [1]}),
    (fo.infer.one_hot, {"shape": (2,), "depth": 3}),
    (fo.infer.take, {"shape": (2, 3), "indices": (2,), "axis": 0}),
    (fo.infer.hashtable_lookup, {"lookups": (2,), "keys": (3,), "values": (3, 4)}),
]
# fmt: off
JUNK = [
    None, True, 0, 1, -1, 2, 7, 2**63, -(2**63) - 1, 10**400, 1.0, 0.5, -0.0, np.nan, np.inf, 1j, "", "first", "last",
    "raise", "f2", "U3", "V0", "O", "2f4", "u1,f4", "M8[s]", "M8", b"\0\1", (), (0,), (0, 0), (1, 2.0), (None, None),
    [], [[]], [0], [-1, 2], [2**70], [2**63, -1], [0.5], [None], ["a", 1], [[0], [0, 1]], [True], {}, {1}, range(2),
    slice(1), ..., object(), int, len, np.int8(1), np.uint64(2**64 - 1), np.float16(2), np.True_, np.datetime64("NaT", "s"),
    np.array(1), np.array([]), np.array([0, 1]), np.array([None]), np.array(["a"]), np.zeros((2, 4), int),
    np.zeros((2, 3), "f4"), np.zeros((0, 3, 4)), np.zeros(2, "u1,f4"), np.zeros(2, "V0"), np.zeros(3, np.longdouble),
    np.zeros((1,) * 64, int), np.ma.masked_array([1], [True]), np.ma.masked, np.broadcast_to(1, (2, 4)),
]
# fmt: on


def check_outcome(function, arguments):
    """A result of the inferred kind, or one of the documented errors with the operator's name."""
    try:
        result = function(**arguments)
    except (TypeError, ValueError, IndexError) as error:
        assert function.__name__ in str(error).partition(":")[0], (arguments, repr(error))
    else:
        assert isinstance(result, np.ndarray | np.generic | tuple | fo.HashTable)


@pytest.mark.parametrize(
    ("function", "good"), GOOD_CALLS, ids=lambda x: getattr(x, "__qualname__", "")
)
def test_every_kind_of_junk_in_each_argument(function, good):
    for name in inspect.signature(function).parameters:
        for junk in JUNK:
            check_outcome(
                function,
                {**good, name: junk.copy() if name == "out" and type(junk) is np.ndarray else junk},
            )


@settings(max_examples=3000)
@given(st.sampled_from(GOOD_CALLS), st.data())
def test_junk_in_several_arguments(call, data):
    function, good = call
    names = st.sampled_from(
        [name for name in inspect.signature(function).parameters if name != "out"]
    )
    check_outcome(
        function, good | data.draw(st.dictionaries(names, st.sampled_from(JUNK), max_size=3))
    )


@pytest.mark.linux
def test_a_result_too_large_for_memory():
    code = """
        import resource, numpy as np, pytest, fastops as fo
        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
        endless = np.broadcast_to(np.int64(0), (10**12,))
        for call in [
            lambda: fo.one_hot([0], 10**12),
            lambda: fo.one_hot([0], 10**12, off_value=2),
            lambda: fo.one_hot(endless, 10**12),
            lambda: fo.copy(endless),
            lambda: fo.take([1], endless),
            lambda: fo.argmax(endless[:, None], 1),
            lambda: fo.HashTable(endless),
            lambda: fo.HashTable([1]).find(endless),
        ]:
            with pytest.raises((MemoryError, ValueError)):
                call()
        print(fo.argmax([1, 3, 2]))
    """
    assert run(code).strip() == "1"


@pytest.mark.long
def test_ever_changing_shapes_leave_nothing_behind():
    code = """
        import gc, sys, numpy as np, fastops as fo
        x, table = np.zeros(9000, np.int64), fo.HashTable([0], [1])
        def blocks_after(lengths):
            for n in lengths:
                fo.argmax(x[:n]), fo.strided_slice(x, [0], [n]), fo.copy(x[:n]), fo.take(x[:n], [0])
                fo.one_hot([0], n, on_value=n), table.lookup(x[:n]), fo.HashTable(x[:n]).find([0])
            gc.collect()
            return sys.getallocatedblocks()
        full = blocks_after(range(2000, 3500))
        print(blocks_after(range(3500, 8500)) - full)
    """
    assert int(run(code)) < 1000  # one leaked object for each of the 5000 lengths would show


COUNT = 200_000
PATTERNS = {
    "consecutive": np.arange(COUNT),
    "arithmetic": np.arange(COUNT) * 1_000_000_007 + 10**18,
    **{f"multiples of 2**{bits}": np.arange(COUNT) << bits for bits in (8, 16, 24, 32, 40, 46)},
    "equal halves": np.arange(COUNT) * (2**32 + 1),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterned_keys_spread_like_random_ones(pattern):
    def overflowing(keys):
        """The share of buckets that sent a key on to the next: the only extra work a probe has."""
        index = fo.HashTable(keys)._keys.buckets.on(None)
        start = -index.ctypes.data % layout.BUCKET_BYTES
        filters = index[start : start - layout.BUCKET_BYTES].view(np.uint32)[15::16]
        return np.mean(filters != 0)

    random_keys = np.random.default_rng(0).integers(0, 2**63, COUNT)
    assert overflowing(PATTERNS[pattern]) < 1.5 * overflowing(random_keys)
