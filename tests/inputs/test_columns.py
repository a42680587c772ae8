"""String keys, and nullable and categorical columns."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo
from fastops.tables import text_keys as keys_module

import guards

ALPHABET = "abc\0é€😀"
WORDS = st.lists(st.text(ALPHABET, max_size=3) | st.text(ALPHABET, max_size=70), max_size=40)


def arrow_type(name):
    return lambda items: pa.array(items, getattr(pa, name)())


WITH_NULLS = {
    "list": list,
    "objects": lambda items: np.array(items, object),
    "StringDType": lambda items: np.array(items, np.dtypes.StringDType(na_object=None)),
    "pandas objects": lambda items: pd.Series(
        [np.nan if x is None else x for x in items], dtype=object
    ),
    "pandas python": lambda items: pd.array(items, "string[python]"),
    "pandas arrow": lambda items: pd.Index(items, dtype="string[pyarrow]"),
    "pandas categorical": lambda items: pd.Series(
        pa.array(items, pa.string()).dictionary_encode().to_pandas()
    ),
    **{name: arrow_type(name) for name in ("string", "large_string", "string_view")},
    "sliced": lambda items: pa.array(["x", None, *items], pa.string())[2:],
    "chunked": lambda items: pa.chunked_array([items[:2], [], items[2:]], pa.string()),
    "dictionary": lambda items: pa.chunked_array(
        [pa.array(part, pa.string()).dictionary_encode() for part in (items[:2], items[2:])]
    ),
}
FIXED_WIDTH = {
    "U": lambda items: np.array(items, str),
    "swapped U": lambda items: np.array(items, ">U75"),
    "strided U": lambda items: np.array(items[::-1], str).repeat(2)[::-2],
}
TEXT = WITH_NULLS | FIXED_WIDTH
BYTES = {
    "list": list,
    "S": lambda items: np.array(items, bytes),
    **{name: arrow_type(name) for name in ("binary", "large_binary", "binary_view")},
}


def expected_rows(keys, lookups):
    rows = {key: row for row, key in enumerate(keys)}
    return [rows.get(item, -1) for item in lookups]


@pytest.mark.parametrize("container", TEXT)
@given(keys=WORDS, others=WORDS, key_container=st.sampled_from([*TEXT]), at_end=st.booleans())
def test_text_matches_a_dict(container, keys, others, key_container, at_end):
    lookups = [*others, *keys[::-1], *[None] * (container in WITH_NULLS)]
    # NumPy's fixed widths cannot hold a trailing NUL.
    keys = [key.rstrip("\0") for key in keys] if key_container in FIXED_WIDTH else keys
    lookups = [item.rstrip("\0") for item in lookups] if container in FIXED_WIDTH else lookups
    with guards.around_every_array(at_end):
        table = fo.HashTable(TEXT[key_container](keys))
        assert table.find(TEXT[container](lookups)).tolist() == expected_rows(keys, lookups)


@given(
    st.lists(st.binary(max_size=40).map(lambda x: x.rstrip(b"\0"))),
    st.sampled_from([*BYTES]),
    st.sampled_from([*BYTES]),
)
def test_bytes_match_a_dict(words, key_container, container):
    table = fo.HashTable(BYTES[key_container](words[::2]))
    assert table.find(BYTES[container](words)).tolist() == expected_rows(words[::2], words)


def test_a_large_vocabulary_through_every_method():
    rng = np.random.default_rng(0)
    words = np.char.add("word_", rng.integers(0, 10**5, 60_000).astype(str))
    keys, lookups, values = words[:20_000], words.reshape(-1, 3), rng.random((20_000, 2))
    rows = np.reshape(expected_rows(keys.tolist(), words.tolist()), lookups.shape)
    table, expected = fo.HashTable(keys, values), np.where(rows[..., None] < 0, 0, values[rows])
    assert np.array_equal(table.contains(lookups), rows >= 0)
    assert np.array_equal(table.lookup(lookups).values, expected)
    assert np.array_equal(
        fo.hashtable_lookup(lookups.T, keys, values).values, expected.swapaxes(0, 1)
    )
    assert np.allclose(table.lookup_pooled(lookups, mode="sum"), expected.sum(1))


def test_strings_are_compared_whole():
    assert fo.HashTable(np.array(["cat", "dog"])).find(["ca", "dog", "dogs"]).tolist() == [
        -1,
        1,
        -1,
    ]
    assert fo.HashTable(["a", "a\0", "", "nan"]).find(["a\0", "", np.nan, None, "a"]).tolist() == [
        1,
        2,
        -1,
        -1,
        0,
    ]
    assert fo.HashTable(["\ud800", "x"]).find(np.array(["\ud800", "\ud801"])).tolist() == [0, -1]
    assert fo.HashTable(["cat"]).find("cat") == 0


def test_equal_hashes_never_make_equal_keys(monkeypatch):
    """With seed 0, the hash of a string whose first 8 bytes are NUL ignores the next 8."""
    twins = [b"\0" * 8 + b"one", b"\0" * 8 + b"two"]
    monkeypatch.setattr(keys_module, "FIRST_SEED", 0)
    table = fo.HashTable(twins[:1])
    assert table._keys.seed == 0
    assert table.find(twins).tolist() == [0, -1]
    table = fo.HashTable(twins)
    assert table._keys.seed != 0
    assert table.find(twins).tolist() == [0, 1]


def test_one_long_string_does_not_inflate_the_others():
    words = [f"word{i}" for i in range(2000)] + ["x" * 10**6]
    fo.HashTable(words[:1]).find(words[:1])
    tracemalloc.start()
    try:
        for column in words, np.array(words, "T"), pa.array(words):
            assert fo.HashTable(column).find(column).tolist() == list(range(2001))
        assert tracemalloc.get_traced_memory()[1] < 50e6  # at one width they would take 8 GB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("keys", [["a\0", "é", "a\0"], [b"a\0", b"\xff"], np.empty(0, "U3"), []])
def test_pickles(keys):
    table = pickle.loads(pickle.dumps(fo.HashTable(keys)))
    assert table.find([*keys, None]).tolist() == expected_rows(list(keys), [*keys, None])


BIG = 2**53
INTEGER_COLUMNS = {
    "list": list,
    "pandas": lambda items: pd.Series(items, dtype="Int64"),
    "pandas unsigned": lambda items: pd.array(items, "UInt64"),
    "pandas arrow": lambda items: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(items))),
    "categorical": lambda items: pd.Series(items, dtype="Int64").astype("category"),
    "arrow": pa.array,
    "chunked": lambda items: pa.chunked_array([items[:1], items[1:]], pa.int64()),
    "dictionary": lambda items: pa.array(items).dictionary_encode(),
}


@pytest.mark.parametrize("container", INTEGER_COLUMNS)
def test_nullable_integers(ops, container):
    column = INTEGER_COLUMNS[container]
    table = ops.HashTable(column([BIG, BIG + 1, 0]), np.float32([1, 2, 3]))
    assert table.find(column([BIG + 1, None, 0, 5])).tolist() == [1, -1, 2, -1]
    assert table.lookup(column([None, BIG]), default=9).values.tolist() == [9, 1]
    assert ops.take([5, 6], column([1, 0])).tolist() == [6, 5]
    with pytest.raises(ValueError, match=r"keys\[1\] is null"):
        fo.HashTable(column([1, None]))
    with pytest.raises(ValueError, match=r"one_hot: indices\[1\] is null"):
        ops.one_hot(column([1, None]), 2)
    with pytest.raises(TypeError, match=r"argmax: x .*(nulls|object)"):
        ops.argmax(column([BIG, BIG + 1, None]))


@pytest.mark.parametrize(
    ("keys", "lookups"),
    [
        ([1], ["1"]),
        (["1"], [1]),
        (["a"], [b"a"]),
        (np.array([b"a"]), np.array(["a"])),
        (["a"], ["a", 1]),
        (["1"], pa.array([1.0])),
    ],
)
def test_kinds_do_not_mix(keys, lookups):
    with pytest.raises(TypeError, match="find: lookups"):
        fo.HashTable(keys).find(lookups)


def test_strings_stay_on_the_cpu():
    table = fo.HashTable(["a"])
    for call in table.to_device, lambda: table.find(["a"], backend="opencl"):
        with pytest.raises(fo.BackendError, match="CPU"):
            call()


def test_chunks_whose_dictionaries_do_not_unify():
    chunks = [pa.array(pd.Categorical(map(str, range(n, n + 100)))) for n in (0, 100)]
    rows = fo.HashTable(["150", "0"]).find(pa.chunked_array(chunks))
    assert (rows[150], rows[0], (rows >= 0).sum()) == (0, 1, 2)


def test_damaged_arrow_offsets():
    offsets = np.int32([0, 1, 2])
    column = pa.StringArray.from_buffers(2, pa.py_buffer(offsets), pa.py_buffer(b"ab"))
    offsets[1] = 10**9
    with pytest.raises(ValueError, match="offsets point outside"):
        fo.HashTable(["a"]).find(column)
