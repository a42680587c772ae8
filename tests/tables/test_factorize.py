import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
from arrays import assert_fresh, assert_same
from key_kinds import KINDS, as_list, keys_of


def numbered(items):
    seen = {}
    return [-1 if item is None else seen.setdefault(item, len(seen)) for item in items], list(seen)


@pytest.mark.parametrize("kind", KINDS)
@given(st.lists(st.integers(0, 40), max_size=80))
def test_every_kind_of_key(kind, numbers):
    keys = keys_of(kind, numbers)
    codes, uniques = fo.factorize(keys)
    assert (codes.tolist(), as_list(uniques)) == numbered(as_list(keys))
    assert not numbers or uniques.dtype == getattr(keys, "dtype", object)


@given(
    arrays.movable([*arrays.INTEGERS, np.dtype("?"), np.dtype("S3"), np.dtype("V2")], most=30_000)
)
def test_every_layout(x):
    codes, uniques = fo.factorize(x)
    assert (codes.ravel().tolist(), uniques.tolist()) == numbered(x.ravel().tolist())
    assert (codes.shape, codes.dtype, uniques.dtype) == (x.shape, np.int64, x.dtype)
    assert_fresh(codes, x)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(("distinct", "run"), [(1000, 1), (200_000, 1), (2**60, 1), (9000, 32)])
def test_large_inputs_at_any_thread_count(threads, distinct, run):
    x = np.random.default_rng(0).integers(0, distinct, 700_000 // run).repeat(run) * 3
    former = fo.get_num_threads()
    fo.set_num_threads(threads)
    try:
        for actual, expected in zip(fo.factorize(x), pd.factorize(x), strict=True):
            assert_same(actual, expected)
    finally:
        fo.set_num_threads(former)


WORDS = ["b", None, "", "a\0", "b", "é", None, ""]


@pytest.mark.parametrize(
    "x",
    [
        WORDS,
        pd.Series(WORDS),
        pd.Categorical(WORDS),
        pl.Series(WORDS),
        pa.chunked_array([WORDS[:3], WORDS[3:]]),
        pa.array(["z", *WORDS]).dictionary_encode()[1:],
    ],
)
def test_strings_with_nulls(x):
    codes, uniques = fo.factorize(x)
    assert (codes.tolist(), uniques.tolist()) == numbered(WORDS)


def test_other_nulls():
    for x in (
        [7, None, 5, 7],
        np.array([7, np.nan, 5, 7]),
        np.array([7, "NaT", 5, 7], "m8[s]"),
        pl.Series([7, None, 5, 7]),
    ):
        codes, uniques = fo.factorize(x, dtype="i1")
        assert_same(codes, np.int8([0, -1, 1, 0]))
        assert uniques.astype(int).tolist() == [7, 5]
    assert [part.tolist() for part in fo.factorize([None, None])] == [[-1, -1], []]


def test_dtypes():
    assert_same(fo.factorize(np.arange(9000) % 256, dtype="u1").codes, np.arange(9000).astype("u1"))
    for x, dtype, error, message in [
        (np.arange(257), "u1", ValueError, "last index, 256"),
        ([1, None], "u8", ValueError, "-1"),
        ([1], "f4", TypeError, "integer type"),
        ([0.5], None, ValueError, "fraction"),
    ]:
        with pytest.raises(error, match=f"factorize: .*{message}"):
            fo.factorize(x, dtype=dtype)
