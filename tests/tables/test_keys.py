"""Times, UUIDs, raw bytes and records as keys; and what a table says of its contents."""

import datetime
import pickle
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_same
from key_kinds import KINDS, as_list, keys_of

NUMBERS = st.lists(st.integers(0, 99), max_size=60)


@pytest.mark.parametrize("kind", KINDS)
@given(NUMBERS, NUMBERS)
def test_every_kind_matches_a_dict(kind, known, asked):
    table = fo.HashTable(keys_of(kind, known), np.arange(len(known)))
    expected = reference.find(np.array(known), np.array(asked))
    for one in table, pickle.loads(pickle.dumps(table)):
        assert_same(one.find(keys_of(kind, asked)), expected)
        assert as_list(one.keys) == as_list(keys_of(kind, known))
        assert not one.keys.flags.writeable
    for number, key in zip(asked[:3], keys_of(kind, asked[:3]), strict=True):
        assert (key in table) == (number in known)


@pytest.mark.parametrize("kind", KINDS)
def test_keys_keep_their_dtype(kind):
    keys = keys_of(kind, [4, 9, 4])
    assert fo.HashTable(keys).keys.dtype == getattr(keys, "dtype", object)


def test_values_are_a_read_only_view():
    rows = np.arange(6.0).reshape(3, 2)
    table = fo.HashTable([7, 8, 7], rows)
    assert np.shares_memory(table.values, rows) and rows.flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        table.values[0] = 1
    assert fo.HashTable([1]).values is None
    assert fo.HashTable([1, 2], pa.array(["a", None])).values.tolist() == ["a", None]
    with pytest.raises(TypeError, match="one key"):
        _ = [7, 8] in table


def test_times_are_equal_by_instant(ops):
    table = ops.HashTable(
        pd.Series(np.array(["1970-01-02", "2024-03-01", "2024-03-01T12"], "M8[ns]"))
    )
    for lookups, rows in [
        (np.array(["2024-03-01", "NaT", "1970-01-02", "9999-01-01"], ">M8[D]"), [1, -1, 0, -1]),
        (np.array(["2024-03", "2024-04"], "M8[M]"), [1, -1]),
        (np.array([86400 * 10**12, 86400 * 10**12 + 1], "M8[ps]"), [0, -1]),
        (np.array([86400 + 2**55], "M8[s]"), [-1]),  # which wraps onto a key in nanoseconds
        ([datetime.datetime(2024, 3, 1, 12), None, datetime.date(2024, 3, 1)], [2, -1, 1]),
        ([pd.Timestamp("2024-03-01 13:00", tz="Europe/Paris")], [2]),
        (
            [
                datetime.datetime(
                    2024, 3, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=1))
                )
            ],
            [1],
        ),
        (pa.array([datetime.date(1970, 1, 2), None]), [0, -1]),
    ]:
        found = table.table.find(lookups, backend="opencl" if ops.uses_opencl else "cpu")
        assert found.tolist() == rows


def test_a_table_of_times_on_a_device(opencl):
    times = keys_of("times", [3, 5])
    table = fo.HashTable(times, [1.5, 2.5]).to_device()
    assert fo.to_host(table.lookup(times[::-1].astype("M8[s]")).values).tolist() == [2.5, 1.5]
    assert fo.to_host(table.find(fo.to_device(times))).tolist() == [0, 1]
    assert_same(table.keys, times)
    assert times[0] in table and table.values.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("keys", "lookups", "error", "message"),
    [
        (np.array(["NaT"], "M8[s]"), [], ValueError, r"keys\[0\] is null"),
        (np.array([1], "M8[s]"), np.array([1]), TypeError, "numbers, but .* times"),
        (np.array([1], "M8[s]"), np.array([1], "m8[s]"), TypeError, "durations, but .* times"),
        ([1], np.array([1], "m8[s]"), TypeError, "durations, but .* numbers"),
        (np.array([1], "m8[M]"), np.array([30], "m8[D]"), TypeError, "no equal"),
        (np.zeros(1, "i4,f4"), [], TypeError, "keys has dtype"),
        (np.zeros(1, "i4,i4"), np.zeros(1, "i4,i4,i4"), TypeError, "do not match the keys' fields"),
        ([uuid.UUID(int=1)], ["a"], TypeError, "text, but .* bytes"),
    ],
)
def test_errors(keys, lookups, error, message):
    with pytest.raises(error, match=message):
        fo.HashTable(keys).find(lookups)


def test_fixed_widths_match_across_containers():
    ids = [uuid.UUID(int=n << 64) for n in (1, 2)]
    raw = [one.bytes for one in ids]
    forms = [
        ids,
        raw,
        np.array(raw, "V16"),
        pa.array(raw, pa.binary(16)),
        pa.array(raw, pa.uuid()),
        np.array(raw, "S16"),
    ]
    for keys in forms:
        for lookups in forms:
            assert fo.HashTable(keys).find(lookups[::-1]).tolist() == [1, 0]
    assert fo.HashTable(forms[2]).find([raw[0][:8], None]).tolist() == [-1, -1]


def test_records_are_equal_by_their_fields():
    table = fo.HashTable(np.array([(1, -2), (3, 4)], [("a", "u1"), ("b", "i2")]))
    swapped = np.array([(4, 3), (-2, 257), (-2, 1)], [("b", ">i8"), ("a", "u8")])
    assert table.find(swapped).tolist() == [1, -1, 0]
    assert table.find([(3, 4), (3, 2**70), (1, None)]).tolist() == [1, -1, -1]
    assert table.find(pd.DataFrame({"a": [1, 1], "b": [-2, 2]})).tolist() == [0, -1]
    assert (3, 4) in table and (4, 3) not in table


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "i4", ">i8"])
def test_find_with_a_dtype(ops, dtype):
    keys, lookups = np.arange(128) * 999, np.arange(5000) * 333
    table, expected = ops.HashTable(keys), reference.find(keys, lookups).astype(dtype)
    assert_same(table.find(lookups, dtype=dtype), expected)
    assert_same(table.find(lookups, out=np.empty(5000, dtype)), expected)


def test_find_refuses_a_dtype_that_cannot_hold_its_answers():
    table = fo.HashTable(np.arange(129))
    for dtype, error, message in (
        ("i1", ValueError, "128"),
        ("u4", ValueError, "-1"),
        ("f4", TypeError, "integer"),
    ):
        with pytest.raises(error, match=f"HashTable.find: .*{message}"):
            table.find([1], dtype=dtype)


@given(
    st.sampled_from(arrays.INTEGERS),
    st.sampled_from([1, 4, 16, 17, 300]),
    st.sampled_from([3, 255, 256, 257, 5000, 2**40]),
    st.sampled_from(["u1", "u2", "f4", "S3", "i8", "c16", "V33"]),
    st.sampled_from(["random", "runs", "Fortran"]),
    arrays.generators,
)
def test_many_lookups_take_short_cuts_to_the_same_answers(
    ops, dtype, count, span, item, order, rng
):
    limits = np.iinfo(dtype)
    low = int(rng.choice(np.array([limits.min - 2, -2, 0, limits.max - span + 3], object)))
    low = min(max(low, -(2**63)), 2**64 - span)
    keys = [low + int(n) for n in rng.integers(0, span, count)]
    near = [key + step for key in keys for step in (-1, 0, 1, 256, 2**32)]
    pool = np.array([number % 2**64 for number in near], "u8").astype(dtype)
    lookups = rng.choice(pool, 131 * 130)
    if order != "random":
        lookups = lookups.repeat(rng.integers(1, 40, len(lookups)))[: len(lookups)]
    lookups = lookups.reshape(131, 130).T if order == "Fortran" else lookups
    keys = (
        np.array(keys, "i8" if min(keys) < 0 else "u8")
        if max(keys) < 2**63 or min(keys) >= 0
        else np.arange(count)
    )
    values = arrays.random_bits(rng, (count,), np.dtype(item))
    table = ops.HashTable(keys, values)
    for default in None, values[0], arrays.random_bits(rng, lookups.shape, values.dtype):
        found = table.lookup(lookups, default=default)
        for actual, expected in zip(
            found, reference.lookup(keys, values, lookups, default), strict=True
        ):
            assert_same(actual, expected)
    rows = reference.find(keys, lookups)
    assert_same(table.find(lookups, dtype="i2"), rows.astype("i2"))
    assert_same(table.contains(lookups), rows >= 0)


def test_values_that_change_show_through_a_short_cut():
    values, lookups = np.uint8([5, 6]), np.ones(50_000, "u1")
    table = fo.HashTable([0, 1], values)
    for value in 7, 8, 9:
        values[1] = value
        assert (table.lookup(lookups).values == value).all()


@pytest.mark.parametrize("dtype", ["S1", "S2", "S3", "S8", "U1", ">U2", "V4"])
def test_short_fixed_strings(dtype):
    words = ["", "A", "C", "AC", "A\0", "G\0", "ACGT", "ACGTACGTA", "C", "é"]
    keys = words if "U" in dtype else [word.encode() for word in words]
    keys = np.array(keys, dtype) if "V" in dtype else keys
    lookups = np.random.default_rng(0).choice(
        np.array([*keys, "T" if "U" in dtype else b"T"], dtype), 40_000
    )
    table = fo.HashTable(keys, np.arange(len(keys)))
    expected = np.concatenate([table.find(part) for part in lookups.reshape(10, -1)])
    assert_same(table.find(lookups), expected)
    assert_same(table.lookup(lookups[::-1], default=-1).values, expected[::-1])
    assert table._keys._as_integers


@pytest.mark.parametrize("odd", ["é\ud800", "", "a\0", "\0", None, np.str_("7")])
def test_long_lists_of_str(odd):
    keys, words = ["a", "a\0", "", "é\ud800", *map(str, range(99))], [*map(str, range(200)), odd]
    assert fo.HashTable(keys).find(words).tolist() == [
        keys.index(w) if w in keys else -1 for w in words
    ]


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i8"])
@pytest.mark.parametrize("length", [1, 16, 65, 127, 256, 300])
def test_take_from_a_short_table(ops, dtype, length):
    rng, limits = np.random.default_rng(length), np.iinfo(dtype)
    indices = rng.integers(max(-length, limits.min), min(length, limits.max + 1), 9001).astype(
        dtype
    )
    for x in (arrays.random_bits(rng, (length, width), np.dtype("u1")) for width in (1, 3, 4)):
        assert_same(ops.take(x[::-1], indices, 0), x[::-1][indices])
    if length <= limits.max:
        indices[-1] = length
        with pytest.raises(IndexError, match=r"indices\[9000\]"):
            ops.take(x, indices, 0)
