"""Values and dtypes arrive whole, or are refused."""

from collections import deque
from decimal import Decimal

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastops as fo

from arrays import assert_same

MASKED = np.ma.masked_array([1, 9], [False, True])
NULLABLE = pd.DataFrame({"id": pd.array([2**53 + 1, None])})


def miss(dtype, default):
    return fo.hashtable_lookup([8, 9], [1], np.zeros(1, dtype), default=default).values


@pytest.mark.parametrize(
    ("dtype", "default", "expected"),
    [
        ("M8[s],i4", np.array(("2020-01-01", 1), "M8[ns],i4"), ("2020-01-01", 1)),
        ("m8[ns]", pd.Timedelta(1500, "ns"), 1500),
        ("M8[ns]", pd.Timestamp(10**18 + 1), 10**18 + 1),
        ("m8[ns]", pd.NaT, "NaT"),
        ("m8[ns]", "NaT", "NaT"),
        ("M8[s]", [pd.NaT, "3000-01-01"], ["NaT", "3000-01-01"]),
        ("m8[s]", np.uint64(5), 5),
        ("i8", [2**53 + 1, 1.0], [2**53 + 1, 1]),
        ("f4", Decimal("-Infinity"), -np.inf),
        ("U3", pd.Series(["cat", "emu"]), ["cat", "emu"]),
        ("U3", np.array(["cat", "emu"], "T"), ["cat", "emu"]),
        (ml_dtypes.float4_e2m1fn, 5.5, 6),
    ],
)
def test_a_given_value_is_kept(dtype, default, expected):
    assert_same(miss(dtype, default), np.broadcast_to(np.array(expected, dtype), 2))


@pytest.mark.parametrize(
    ("dtype", "default"),
    [
        ("m8[s],i4", np.array((5, 1), "m8[ns],i4")),
        ("m8[us]", pd.Timedelta(1500, "ns")),
        ("m8[s]", np.uint64(2**63 + 5)),
        ("m8", np.timedelta64(5, "s")),
        ("M8", "2020-01-01"),
        ("M8[ns]", ["3000-01-01", "2020-01-01T00:00:00.000000001"]),
        ("i8", [1, 1.5]),
        ("f4", Decimal("1e400")),
        ("U2", pd.Series([123, 4])),
        (ml_dtypes.float4_e2m1fn, 1000),
        (ml_dtypes.float8_e4m3fn, np.inf),
    ],
)
def test_a_given_value_that_would_be_damaged(dtype, default):
    with pytest.raises(ValueError, match="does not fit"):
        miss(dtype, default)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fo.copy(NULLABLE), TypeError, "nulls"),
        (lambda: fo.argmax(pa.table(NULLABLE), 0), TypeError, "nulls"),
        (lambda: fo.argmax([[MASKED]]), TypeError, "holds a masked array"),
        (lambda: fo.HashTable([1]).find([[None, 1], MASKED]), TypeError, "holds a masked array"),
        (lambda: fo.HashTable([1, 2], ["a", np.nan]), TypeError, "mixes strings with nan"),
        (lambda: fo.HashTable(deque(["a", np.nan])), ValueError, "null"),
        (lambda: fo.HashTable([np.timedelta64(1, "ns")]).find([1]), TypeError, "durations"),
    ],
)
def test_containers_that_would_lose_meaning(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "dtypes",
    [
        (np.dtype("i4", metadata={"unit": "m"}), np.dtype("i4")),
        (np.dtype((np.record, "u2,u2")), np.dtype("u2,u2")),
        (np.dtype("M8[1000ms]"), np.dtype("M8[s]")),
    ],
)
def test_equal_dtypes_stay_apart(ops, dtypes):
    for dtype in dtypes:
        x = np.zeros(2, dtype)
        for result in [
            ops.copy(x),
            ops.take(x, [0]),
            ops.hashtable_lookup([1], [1, 2], x).values,
            ops.one_hot(np.zeros(1, int), 2, dtype=dtype),
        ]:
            assert (repr(result.dtype), result.dtype.metadata) == (repr(dtype), dtype.metadata)


@pytest.mark.parametrize("between", ["i8", "O"])
def test_out_keeps_the_fields_that_it_leaves_out(opencl, between):
    x = np.ones(2, "i8,i8,f8")[["f0", "f2"]]
    for call in [
        lambda out: fo.copy(x, out=out),
        lambda out: fo.take(x, [1, 0], out=out, backend="opencl"),
        lambda out: fo.hashtable_lookup([1, 2], [1, 2], x, out=(out, None)).values,
        lambda out: fo.to_host(fo.to_device(x), out=out),
    ]:
        records = np.array([(0, 7, 0)] * 2, f"i8,{between},f8")
        out = records[["f0", "f2"]]
        assert call(out) is out
        assert records.tolist() == [(1, 7, 1)] * 2
