"""Particular containers that NumPy's own conversion would misread or refuse."""

import gc
import hashlib
import pickle
import tracemalloc
from collections import UserList
from decimal import Decimal
from multiprocessing.shared_memory import SharedMemory

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan

import fastops as fo
from fastops.inputs.roles import as_moved

import arrays
import containers
from arrays import assert_same
from processes import run

B = 2**53
TABLE = fo.HashTable([5, 6], [1.0, 10.0])
DATES = np.array(["2021", "NaT", "2022"], "M8[s]")


def holding_itself(*others, times=1):
    items = [*others]
    items += [items] * times
    return items


def object_array_holding_itself():
    array = np.empty(1, object)
    array[0] = array
    return array


def ordered(values, categories):
    return pd.Series(pd.Categorical(values, categories, ordered=True))


# fmt: off
REFUSED = [
    (lambda: fo.take(pl.Series([B + 1, None]), [0]), TypeError, "nulls among its int64.*fill"),
    (lambda: fo.copy(pa.chunked_array([pa.array([10, None, 30]).dictionary_encode()] * 2)), TypeError, "nulls"),
    (lambda: fo.argmax(pl.Series([1.0, None, 3.0])), TypeError, "nanargmax"),
    (lambda: fo.argmin([pa.array([1.0, None]), np.ones(2)]), TypeError, "nanargmin"),
    (lambda: fo.argmax(pa.array([DATES[0].item(), None])), TypeError, "nanargmax"),
    (lambda: fo.argmax(containers.netcdf(np.ma.masked_array([1.0, 2, 3], [0, 1, 0]))), TypeError, "masked"),
    (lambda: fo.copy([1.0, np.ma.masked]), TypeError, "masked"),
    (lambda: fo.argmax(pd.DataFrame({"a": [B, B + 1], "b": [0.5, 0.25]}), 0), ValueError, f"{B + 1}.*float64"),
    (lambda: fo.copy(pl.DataFrame({"a": [B + 1], "b": [0.5]})), ValueError, "would change"),
    (lambda: fo.copy([B + 1, 0.5]), ValueError, "would change"),
    (lambda: fo.copy([np.array([B + 1]), np.ones(1)]), ValueError, "would change"),
    (lambda: fo.copy([np.array(["3000"], "M8[s]"), np.zeros(1, "M8[ns]")]), (ValueError, TypeError), "cast"),
    (lambda: fo.copy(pd.DataFrame({"a": pd.array([1, None]), "b": [0.5, 1]})), TypeError, "nulls"),
    (lambda: fo.copy(pd.DataFrame({"a": [1], "b": ["x"]})), TypeError, "mixes numbers with text"),
    (lambda: fo.copy(pd.DataFrame({"a": [1], "b": np.ones(1, "m8[s]")})), TypeError, "mixes int64 and timedelta"),
    (lambda: fo.argmax(ordered([2, 1, 3], [3, 2, 1])), TypeError, "order.*codes"),
    (lambda: fo.top_k(pa.array(ordered([2, 1, 3], [3, 2, 1])), 1), TypeError, "order.*codes"),
    (lambda: fo.argmax(ordered([2, 1, 3], [3, 2, 1]).to_frame(), 0), TypeError, "order.*codes"),
    (lambda: fo.take([10, 20, 30], pd.Series([True, None, True]).fillna(False)), TypeError, "bool.*flatnonzero"),
    (lambda: fo.take([10, 20, 30], [2, True]), TypeError, "bool"),
    (lambda: fo.take([10, 20, 30], pd.DataFrame({"a": [1], "b": [True]})), TypeError, "bool"),
    (lambda: fo.one_hot([0.5], 3), ValueError, "fraction 0.5"),
    (lambda: fo.one_hot([1, nan], 3), ValueError, r"indices\[1\] is null or NaN"),
    (lambda: fo.one_hot([np.inf], 3), ValueError, "lost digits"),
    (lambda: fo.HashTable(np.float32([2**24])), ValueError, r"lost digits.*2\*\*24"),
    (lambda: fo.HashTable(np.float16([-2048])), ValueError, r"2\*\*11"),
    (lambda: fo.one_hot(np.array([256], ml_dtypes.bfloat16), 300), ValueError, r"2\*\*8"),
    (lambda: fo.one_hot([np.float32([2**24]), np.ones(1)], 3), ValueError, r"2\*\*24"),
    (lambda: fo.HashTable([B + 1]).find([float(B)]), ValueError, r"2\*\*53"),
    (lambda: fo.HashTable([70_000]).find(np.float16([np.inf])), ValueError, "lost digits"),
    (lambda: fo.HashTable([1], np.uint8([1])).lookup([1, 300], default=[1, 300]), ValueError, "300.*uint8"),
    (lambda: fo.HashTable([1], [1]).lookup([2], default=pl.Series([None], dtype=pl.Int8)), ValueError, "does not fit"),
    (lambda: fo.HashTable([1], pa.array(["a"])).lookup([2], default=5), ValueError, "default=5.*text"),
    (lambda: fo.HashTable([1], pa.array(["a"])).lookup_pooled([1], mode="sum"), TypeError, "strings"),
    (lambda: fo.argmax([np.datetime64("3000"), np.datetime64(1, "ns")]), (ValueError, TypeError), "cast"),
    (lambda: fo.copy([DATES[0], 5]), TypeError, "mixes datetime"),
    (lambda: fo.argmax(UserList([B, B + 1, 0.5])), ValueError, "would change"),
    (lambda: fo.copy(pl.DataFrame({"a": pl.Series([1, 2], dtype=pl.Object), "b": [B + 1, None]})), TypeError, "nulls"),
    (lambda: fo.HashTable([97]).find(pa.scalar("a")), TypeError, "holds text"),
    (lambda: fo.HashTable([5], np.ones(1, "m8[ns]")).lookup([1], default=pd.Timestamp("2020")), ValueError, "does not fit"),
    (lambda: fo.one_hot(pa.array([None], pa.list_(pa.int64())), 2), ValueError, "null"),
    (lambda: fo.strided_slice([1], pd.DataFrame([[0, 0]]), [1, 1]), TypeError, "begin"),
    (lambda: fo.HashTable({4, 6}, [1, 2]), TypeError, "set.*no order"),
    (lambda: fo.HashTable([4, 6], {1, 2}), TypeError, "set.*no order"),
    (lambda: TABLE.find({5}), TypeError, "set.*no order"),
    (lambda: fo.argmax({1: 2}), TypeError, r"mapping.*values\(\)"),
    (lambda: fo.argmax(b"abc"), TypeError, "np.frombuffer"),
    (lambda: fo.take([1], b"\0"), TypeError, "np.frombuffer"),
    (lambda: TABLE.find(b"\5"), TypeError, "np.frombuffer"),
    (lambda: fo.copy(pd.Series(["a"])), TypeError, "varying lengths.*S or U"),
    (lambda: fo.copy(pa.array([Decimal(1)])), TypeError, "decimal.*cast"),
    (lambda: fo.HashTable(pl.Series([1], dtype=pl.Int128)), TypeError, "cast"),
    (lambda: fo.argmax(np.array([Decimal(1)])), TypeError, "Decimal.*convert"),
    (lambda: fo.argmax(iter([1])), TypeError, "list_iterator.*convert"),
    (lambda: fo.argmax(pl.LazyFrame({"a": [1]})), TypeError, "LazyFrame"),
    (lambda: fo.argmax(xr.Dataset({"a": ("x", [1])})), TypeError, "to_dataarray"),
    (lambda: TABLE.find(pa.array([[5, 6], [5]])), ValueError, "unequal lengths"),
    (lambda: TABLE.lookup_pooled([[5, 6], [5]], [0, 3], mode="sum"), ValueError, "unequal lengths"),
    (lambda: TABLE.lookup_pooled([[5, 6], [5]], mode="sum", weights=[[1], [1, 2]]), ValueError, "same lengths"),
    (lambda: fo.take([1], holding_itself()), ValueError, "contains itself"),
    (lambda: fo.copy(holding_itself(times=2)), ValueError, "contains itself"),
    (lambda: fo.copy(holding_itself(np.zeros(2), times=2)), ValueError, "contains itself"),
    (lambda: fo.argmax(holding_itself([1, 1], times=1)), ValueError, "contains itself|unequal"),
    (lambda: fo.HashTable(object_array_holding_itself()), ValueError, "contains itself"),
    (lambda: fo.one_hot([0], 2, on_value=holding_itself(times=2)), ValueError, "contains itself"),
    (lambda: fo.one_hot([0], 2, dtype="i4,i4", on_value=holding_itself(times=2)), ValueError, "contains itself"),
    (lambda: fo.copy(pa.DictionaryArray.from_arrays([7], [1], safe=False)), ValueError, "outside its dictionary"),
    (lambda: fo.copy([1], out=pa.array([1])), (ValueError, TypeError), "out (is read-only|cannot be written)"),
]
ACCEPTED = [
    (lambda: TABLE.find(pl.Series([6, None, 5])), [1, -1, 0]),
    (lambda: TABLE.find(pd.Series([6, nan])), [1, -1]),
    (lambda: TABLE.find([6.0, 5.5, np.inf, None, 2**70]), [1, -1, -1, -1, -1]),
    (lambda: TABLE.find(np.float32([-3.4e38, 5])), [-1, 0]),
    (lambda: TABLE.find(np.float64(6)), 1),
    (lambda: fo.HashTable([B + 1, 5]).find([B + 1, 5.0, nan]), [0, 1, -1]),
    (lambda: fo.HashTable([B + 1, 5]).find(pd.DataFrame({"a": [B + 1], "b": [5.0]})), [[0, 1]]),
    (lambda: fo.HashTable([2**60, 5]).find([np.uint64([2**60]), np.int64([-1])]), [[0], [-1]]),
    (lambda: fo.HashTable(["a"]).find(pd.Series([nan, nan])), [-1, -1]),
    (lambda: fo.one_hot([0.0, 2.0], 3).argmax(1), [0, 2]),
    (lambda: fo.argmax(pd.DataFrame({"a": [0.5, 0.1], "b": [0.2, 0.9]}, dtype="Float64"), 1), [0, 1]),
    (lambda: fo.argmax(pd.DataFrame({"a": [2**60, 0], "b": [0.5, 0.25]}), 1), [0, 1]),
    (lambda: fo.argmax(np.array([1, 2.5, True], object)), 1),
    (lambda: fo.argmax(pl.Series([1.0, nan, 3.0])), 1),
    (lambda: fo.argmax(np.ma.masked_array([10, 30, 20], [0, 0, 0])), 1),
    (lambda: fo.argmax(ordered([2, 3, 1], [1, 2, 3])), 1),
    (lambda: fo.HashTable({4, 6}).contains([4, 5]), [True, False]),
    (lambda: fo.HashTable({8: 80, 9: 90}).lookup({9: 0}.keys()).values, [90]),
    (lambda: fo.HashTable({8: 80}.keys(), {8: 80}.values()).lookup([8]).values, [80]),
    (lambda: fo.HashTable([False, True]).find([1, 0, 2]), [1, 0, -1]),
    (lambda: fo.HashTable([1, 2]).find(np.uint8([2, 0]).view(bool)), [0, -1]),
    (lambda: fo.HashTable([1, 2], pd.Series(["low", "high"])).lookup([2, 3]).values, ["high", ""]),
    (lambda: fo.HashTable([1], pl.Series([["a", "b"]])).lookup([1, 2], default="?").values, [["a", "b"], ["?", "?"]]),
    (lambda: fo.HashTable([1], pa.array(["a"])).lookup(1).values, "a"),
    (lambda: fo.HashTable([1, 0], ["dog", "cat"]).lookup([0, 2], default="unknown").values, ["cat", "unknown"]),
    (lambda: fo.HashTable([1], [[b"a", b"b"]]).lookup([1, 2], default=[b"", b"long"]).values, [[b"a", b"b"], [b"", b"long"]]),
    (lambda: fo.HashTable([300], np.uint8([1])).lookup([300, 7], default=[300, 7]).values, [1, 7]),
    (lambda: fo.HashTable([1], [1.0]).lookup([2, 3], default=pl.Series([4.0, None])).values, [4, nan]),
    (lambda: fo.HashTable([1, 2], pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2))).lookup([2]).values, [[3, 4]]),
    (lambda: TABLE.lookup_pooled([[5, 6], [5]], mode="sum"), [11, 1]),
    (lambda: TABLE.lookup_pooled([[5, None], None, np.array([6.0, 6])], mode="sum"), [1, 0, 20]),
    (lambda: TABLE.lookup_pooled(pd.Series([np.array([5]), np.array([6, 6])]), mode="sum"), [1, 20]),
    (lambda: TABLE.lookup_pooled(pa.array([[9], [5, 6], None, [5]])[1:], mode="sum"), [11, 0, 1]),
    (lambda: TABLE.lookup_pooled(pa.chunked_array([[[5, 6]], [[], [6]]]), mode="mean"), [5.5, 0, 10]),
    (lambda: TABLE.lookup_pooled(pl.Series([[5, 6], [5]]), mode="sum", weights=[[2, 3], [0.5]]), [32, 0.5]),
    (lambda: fo.HashTable(["a"], [2.0]).lookup_pooled(pl.Series([["a", "b", "a"], []]), mode="sum"), [4, 0]),
    (lambda: fo.HashTable(["a"]).find(pa.chunked_array([[]], pa.string_view())), []),
    (lambda: fo.HashTable(["a"]).find(pa.chunked_array([], pa.string())), []),
    (lambda: fo.HashTable([b"ab", b"c\0"]).find(pa.array([b"c\0", b"xy"], pa.binary(2))), [1, -1]),
    (lambda: fo.HashTable(["b"]).find(pl.Series(["a", "b", None], dtype=pl.Enum(["b", "a"]))), [-1, 0, -1]),
    (lambda: fo.copy(pa.ExtensionArray.from_storage(pa.bool8(), pa.array([5, 0], pa.int8()))), [True, False]),
    (lambda: fo.copy(pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(6).reshape(1, 2, 3).transpose(0, 2, 1))), [[[0, 3], [1, 4], [2, 5]]]),
    (lambda: fo.nanargmax(DATES), 2),
    (lambda: fo.nanargmin(pl.Series(DATES.astype("M8[D]"))), 0),
    (lambda: fo.nanargmax(pd.Series(DATES).dt.tz_localize("Asia/Tokyo")), 2),
    (lambda: fo.nanargmax([pd.NaT, DATES[0]]), 1),
    (lambda: TABLE.lookup([1], default=pa.scalar(2.5)).values, [2.5]),
    (lambda: TABLE.lookup([1], default=pd.NA).values, [nan]),
    (lambda: TABLE.lookup_pooled([[], None], mode="sum"), [0, 0]),
    (lambda: TABLE.lookup_pooled(pd.Series([[5, 6], nan, [5]]), mode="sum"), [11, 0, 1]),
    (lambda: TABLE.lookup_pooled(pa.DictionaryArray.from_arrays([0, None, 1], [[5], [5, 6]]), mode="sum"), [1, 0, 11]),
    (lambda: TABLE.lookup_pooled(pa.DictionaryArray.from_arrays(pa.nulls(2, pa.int8()), [[5]]), mode="sum"), [0, 0]),
    (lambda: fo.HashTable([], pl.Series([], dtype=pl.String)).lookup([1], default="x").values, ["x"]),
    (lambda: fo.HashTable([], pd.array([], "string[python]")).lookup([1], default="x").values, ["x"]),
    (lambda: fo.HashTable([5], pl.Series([None], dtype=pl.Categorical)).lookup([5, 1]).values, [None, ""]),
    (lambda: fo.HashTable([5], ["a"]).lookup([5, 1], default=[None, "long"]).values, ["a", "long"]),
    (lambda: fo.HashTable([5], pd.Series(["a"])).lookup([5, 1, 2], default=[0, "b", nan]).values, ["a", "b", None]),
    (lambda: fo.argmax(bytearray(b"abc")), 2),
]
# fmt: on


@pytest.mark.parametrize(("call", "error", "message"), REFUSED)
def test_refused_with_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("call", "expected"), ACCEPTED)
def test_read_by_value(call, expected):
    np.testing.assert_equal(np.asarray(call()).tolist(), expected)


@given(arrays.shapes(1, 3, 20_000, empty=False), st.sampled_from(["M8[ns]", ">m8[s]"]), arrays.generators, st.data())  # fmt: skip
def test_times_compare_as_floats_with_nan(ops, shape, dtype, rng, data):
    ranks = rng.integers(0, data.draw(st.sampled_from([1, 2, 6])), shape)
    ticks = np.array([-(2**63), -(2**63) + 1, -1, 0, 1, 2**63 - 1])[ranks]
    times, floats = ticks.view(dtype.lstrip(">")).astype(dtype), np.where(ranks, ranks, nan)
    axis = data.draw(st.integers(0, len(shape) - 1))
    name = data.draw(st.sampled_from(["argmax", "argmin", "nanargmax", "nanargmin"]))
    options = {"fill_value": -1} if "nan" in name else {"ties": "last"}
    assert_same(
        getattr(ops, name)(times, axis, **options), getattr(fo, name)(floats, axis, **options)
    )
    options = {"axis": axis, "mode": data.draw(st.sampled_from(["largest", "smallest"]))}
    k = min(shape[axis], 5)
    assert_same(ops.top_k(times, k, **options).indices, fo.top_k(floats, k, **options).indices)


def test_bools_and_whole_floats_on_every_back_end(ops):
    assert ops.HashTable(np.array([True, False])).find(np.array([False, True])).tolist() == [1, 0]
    assert ops.HashTable([300], np.uint8([1])).lookup([300.0, 7], default=[300, 7]).values.tolist() == [1, 7]  # fmt: skip
    names = ops.HashTable([1], np.array(["cat"])).lookup(np.array([1, 2]), default="unknown")
    assert names.values.tolist() == ["cat", "unknown"]


def test_digests_match_between_bytes_and_an_s_array():
    digests = [hashlib.md5(b"%d" % i).digest() for i in range(10_000)]
    assert sum(digest.endswith(b"\0") for digest in digests) > 20
    forms = digests, np.array(digests), pa.array(digests, pa.binary(16)), pl.Series(digests)
    for keys in forms:
        for table in fo.HashTable(keys), pickle.loads(pickle.dumps(fo.HashTable(keys))):
            for lookups in forms:
                assert_same(table.find(lookups), np.arange(10_000))


def test_an_exact_match_comes_before_one_without_trailing_zeros():
    table = fo.HashTable([b"a", b"a\0", b"b\0", b"b\0\0"])
    assert table.find(np.array([b"a", b"b", b"c"])).tolist() == [0, 3, -1]
    assert table.find([b"a\0", b"b"]).tolist() == [1, -1]


def test_string_values_keep_their_kind_of_result():
    for values, dtype in (["ab", "c"], "U2"), (pl.Series(["ab", None]), object):
        table = pickle.loads(pickle.dumps(fo.HashTable([1, 2], values)))
        out = np.empty(2, dtype), None
        assert table.lookup([1, 2], out=out).values is out[0]
        assert out[0].tolist() == list(values)


@pytest.mark.parametrize("make", [pl.Series, pa.array, pd.array, lambda x: pa.chunked_array([x])])
def test_columns_without_nulls_are_not_copied(make):
    column = make(np.arange(1000))
    first, second = as_moved("copy", "x", column), as_moved("copy", "x", column)
    assert np.shares_memory(first, second)
    del column, second
    gc.collect()
    assert_same(fo.copy(first), np.arange(1000))


def test_streamed_arrow_memory_is_released():
    before = pa.total_allocated_bytes()
    table = fo.HashTable([1, 2], pa.chunked_array([pa.array([1.5, 2.5])]))
    assert pa.total_allocated_bytes() > before and table.lookup([2]).values == 2.5
    del table
    assert pa.total_allocated_bytes() == before


def peak_of(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_work_follows_the_rows_that_are_asked_for():
    words = [f"a word of some length {i}" for i in range(100_000)]
    table, codes = fo.HashTable(words[:9]), np.arange(16, dtype="i4")
    for column in [
        pd.Categorical.from_codes(codes, words),
        pd.Categorical.from_codes(codes, pd.Index(words, object)),
        pa.DictionaryArray.from_arrays(codes, pa.array([*words, None], pa.string_view())),
        pa.chunked_array([pa.DictionaryArray.from_arrays(codes, pa.array(words))] * 2),
    ]:
        assert table.contains(column).sum() == 9 * len(column) // 16
        assert peak_of(lambda: table.find(column)) < 30_000  # noqa: B023
    for column in pl.Series(words), pa.chunked_array([words[:9], words[9:]]):
        assert peak_of(lambda: table.contains(column)) < 12 * len(words)  # noqa: B023
        named = fo.HashTable(np.arange(len(words)), column)
        assert named.lookup([7, 99_999]).values.tolist() == [words[7], words[-1]]
        assert peak_of(lambda: named.lookup([7])) < 30_000  # noqa: B023


def test_polars_needs_no_pyarrow():
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import polars as pl, fastops as fo
        print(fo.HashTable(pl.Series(["a", "b"])).find(pl.Series(["b", None])))
    """
    assert run(code).strip() == "[ 1 -1]"


def test_damaged_arrow_views():
    views = np.int32([[20, 0, 0, 0]])
    buffers = [None, pa.py_buffer(views), pa.py_buffer(b"x" * 20)]
    column, table = pa.Array.from_buffers(pa.string_view(), 1, buffers), fo.HashTable(["x" * 20])
    assert table.find(column) == 0
    for field in 0, 2, 3:
        views[0] = 20, 0, 0, 0
        views[0, field] += 1
        with pytest.raises(ValueError, match="point outside"):
            table.find(column)


def test_a_table_keeps_shared_memory_open():
    memory = SharedMemory(create=True, size=16)
    memory.unlink()
    table = fo.HashTable([1, 2], np.ndarray(2, float, memory.buf))
    with pytest.raises(BufferError):
        memory.close()
    assert table.lookup([2]).values == 0
    del table
    memory.close()


def test_a_table_follows_a_storage_that_moves():
    class Storage(bytearray):
        """As PyTorch's, in `share_memory_`."""

        def data_ptr(self):
            return self.now.ctypes.data

    storage = Storage(np.arange(4.0).tobytes())
    storage.now = np.ndarray(4, float, storage)
    table = fo.HashTable([1, 2], storage.now[::-2])
    storage.now = np.arange(4.0) + 10
    assert table.lookup([1, 2]).values.tolist() == [13, 11]


def test_values_that_offer_only_dlpack_are_copied():
    values = np.ones(1)
    table = fo.HashTable([1], containers.speaking(values, "__dlpack__", "__dlpack_device__"))
    values[0] = 2
    assert table.lookup([1]).values == 1


@pytest.mark.linux
def test_a_subnormal_default_outlasts_a_mode_that_flushes_it():
    code = """
        import ctypes, platform, numpy as np, fastops as fo
        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        word, flushing = (7, 0x8040) if platform.machine() == "x86_64" else (0, 1 << 24)
        table = fo.HashTable([1], np.ones(1, "f4"))
        for _ in range(2):
            libm.fegetenv(mode)
            mode[word] ^= flushing
            libm.fesetenv(mode)
            results = table.lookup([2], default=1e-40).values, fo.one_hot(0, 1, on_value=1e-40)
            print(*(bool(result.view("u4")) for result in results))
    """
    assert run(code).split() == ["False", "False", "True", "True"]


@pytest.mark.parametrize("dtype", ["f4", "i2,f8"])
def test_a_result_of_an_unpickled_array_owns_its_data(ops, dtype):
    x = np.zeros(3, dtype)
    for given_x in x, pickle.loads(pickle.dumps(x)), x:
        for result in ops.copy(given_x), ops.take(given_x, [0]):
            assert result.flags.owndata
