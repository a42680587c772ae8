import dask
import dask.array as da
import numpy as np
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_same
from processes import finish, start


@pytest.fixture(autouse=True, scope="module")
def nothing_computes_by_itself():
    def refuse(*_, **__):
        raise AssertionError("a Dask array was computed")

    with dask.config.set(scheduler=refuse):
        yield


def computed(lazy):
    assert isinstance(lazy, da.Array)
    result = np.asarray(lazy.compute(scheduler="synchronous"))
    assert (result.shape, result.dtype) == (lazy.shape, lazy.dtype)
    return result


@settings(max_examples=120)
@given(
    arrays.comparable(min_rank=1, max_rank=3, most=3000, empty=False),
    st.sampled_from(["argmax", "argmin", "nanargmax", "nanargmin"]),
    st.sampled_from(["first", "last"]),
    st.data(),
)
def test_search_across_chunks(x, name, ties, data):
    x = x.astype(x.dtype.newbyteorder("=")) if x.dtype.kind in "iuf" else x
    lazy = da.from_array(x, [-(-n // data.draw(st.integers(1, 5))) for n in x.shape])
    one = st.integers(0, x.ndim - 1)
    axis = data.draw(st.none() | one | st.lists(one, min_size=1, unique=True).map(tuple))
    where = data.draw(st.none() | arrays.masks(x.shape))
    values, indices = reference.arg_extreme(name, x, axis, ties, where=where is None or where)
    if where is not None and where.ndim and data.draw(st.booleans()):
        where = da.from_array(where, [-(-n // 2) for n in where.shape])
    options = {"ties": ties, "fill_value": -1, "where": where}
    assert_same(
        computed(getattr(fo, name)(lazy, axis, dtype="i4", **options)), indices.astype("i4")
    )
    pair = getattr(fo, name)(lazy, axis, return_values=True, keepdims=True, **options)
    found = indices >= 0
    assert_same(computed(pair.values).reshape(values.shape)[found], values[found])


@pytest.mark.parametrize("masked", [False, True])
def test_a_stack_of_single_planes(masked):
    rng = np.random.default_rng(0)
    x, clear = rng.integers(0, 9, (20, 6, 50), "i2"), rng.random((20, 6, 50)) < 0.1
    lazy = da.from_array(np.ma.array(x, mask=~clear) if masked else x, (1, 4, 50))
    where = None if masked else da.from_array(clear, lazy.chunks)
    found = fo.nanargmax(lazy, 0, where=where, fill_value=-1, return_values=True)
    values, indices = reference.arg_extreme("argmax", x, 0, where=clear)
    assert_same(computed(found.indices), indices)
    assert_same(computed(found.values), np.where(indices < 0, np.int16(0), values))
    with pytest.raises(ValueError, match="no candidate"):
        computed(fo.nanargmax(lazy, 0, where=where))


def in_chunks(x, data):
    return da.from_array(x, [-(-n // data.draw(st.integers(1, 4))) for n in x.shape])


@settings(max_examples=100)
@given(arrays.comparable(min_rank=1, max_rank=3, most=3000, empty=False), st.data())
def test_top_k_across_chunks(x, data):
    x, one = (
        x.astype(x.dtype.newbyteorder("=")) if x.dtype.kind in "iuf" else x,
        st.integers(0, x.ndim - 1),
    )
    axis = data.draw(st.none() | one | st.lists(one, min_size=1, unique=True).map(tuple))
    k = data.draw(st.integers(0, min(reference.as_rows(x, axis).shape[-1], 20)))
    options = {
        "axis": axis,
        "dtype": "i4",
        "mode": data.draw(st.sampled_from(["largest", "smallest"])),
    }
    for lazy, expected in zip(
        fo.top_k(in_chunks(x, data), k, **options), fo.top_k(x, k, **options), strict=True
    ):
        assert_same(computed(lazy), expected)


@settings(max_examples=100)
@given(arrays.shapes(1, 3, 2000, False), arrays.shapes(0, 2, 50, False), st.booleans(), st.data())
def test_take_with_lazy_indices(shape, picks, has_default, data):
    rng, axis = data.draw(arrays.generators), data.draw(st.integers(0, len(shape) - 1))
    x, length = rng.random(shape, "f4"), shape[axis] + 2 * has_default
    indices = np.asarray(rng.integers(-length, length, picks))
    options = {"default": rng.random(shape[axis + 1 :]) if has_default else None, "dtype": "f8"}
    source = in_chunks(x, data) if data.draw(st.booleans()) else x
    result = fo.take(source, in_chunks(indices, data), axis, **options)
    assert_same(computed(result), fo.take(x, indices, axis, **options))


def test_a_lazy_index_out_of_range():
    with pytest.raises(IndexError, match="length 6"):
        computed(fo.take(da.arange(6, chunks=2), da.arange(7, chunks=3)))


@settings(max_examples=100)
@given(arrays.shapes(1, 3, 2000, False), st.sampled_from(["i8", "f4", "?"]), st.data())
def test_counts_and_columns_across_chunks(shape, dtype, data):
    first, second = data.draw(arrays.generators).integers(-1, 6, (2, *shape))
    axis = tuple(i for i in range(len(shape)) if data.draw(st.booleans()))
    for labels, depths in ((first, second), (5, 3)), ((first,), (4,)):
        result = fo.bincount([in_chunks(x, data) for x in labels], depths, axis, dtype=dtype)
        assert_same(computed(result), reference.bincount(labels, depths, axis).astype(dtype))
    codes = np.stack([first, second], -1)
    assert_same(computed(fo.one_hot(in_chunks(codes, data), [5, 3])), fo.one_hot(codes, [5, 3]))


def test_search_errors():
    lazy = da.full((4, 400), np.nan, chunks=(2, 100))
    with pytest.raises(ValueError, match="all-NaN"):
        computed(fo.nanargmax(lazy, 1))
    with pytest.raises(ValueError, match="cannot hold"):
        fo.argmax(lazy, 1, dtype="u1")
    with pytest.raises(TypeError, match="out"):
        fo.argmax(lazy, 1, out=np.empty(4, int))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot(axis):
    labels = np.arange(35).reshape(5, 7) % 4
    result = fo.one_hot(da.from_array(labels, (2, 3)), 3, axis=axis, dtype="u1")
    assert_same(computed(result), reference.one_hot(labels, 3, 1, np.uint8(0), axis))


@pytest.mark.parametrize("row", [(), (3,)])
def test_table(row):
    keys, lookups = np.array([5, 7, 20]), np.arange(35).reshape(5, 7)
    values, full = (
        np.random.default_rng(0).random((3, *row)),
        np.random.default_rng(1).random((5, 7, *row)),
    )
    table, lazy = fo.HashTable(keys, values), da.from_array(lookups, (2, 3))
    assert_same(computed(table.find(lazy)), reference.find(keys, lookups))
    for given_default, default in [
        (None, None),
        (2, 2),
        (full[0, 0], full[0, 0]),
        (full, full),
        (da.from_array(full, 4), full),
        (da.from_array(full, 4).max(), full.max()),
    ]:
        result = table.lookup(lazy, default=given_default)
        for actual, expected in zip(
            result, reference.lookup(keys, values, lookups, default), strict=True
        ):
            assert_same(computed(actual), expected)
    assert computed(
        fo.HashTable(["a", "b"]).contains(da.from_array(np.array(["b", "c"]), 1))
    ).tolist() == [True, False]


@pytest.mark.parametrize(("dtype", "default"), [("u8", [1, 2**63 + 1]), ("i4,f4", (1, 2))])
def test_a_default_is_read_as_without_dask(dtype, default):
    table, lookups = fo.HashTable([1], np.zeros(1, dtype)), np.array([1, 9])
    lazy = table.lookup(da.from_array(lookups, 1), default=default).values
    assert_same(computed(lazy), table.lookup(lookups, default=default).values)


def test_a_device_table_is_refused(opencl):
    table = fo.HashTable([1], [1]).to_device()
    for method in table.find, table.lookup:
        with pytest.raises(TypeError, match="on the host"):
            method(da.arange(4))


def test_other_operators_refuse():
    lazy = da.zeros(4, dtype=int)
    for call in [
        lambda: fo.copy(lazy),
        lambda: fo.take_along_axis([1], lazy),
        lambda: fo.argmax([lazy, lazy]),
        lambda: fo.HashTable([1]).find([lazy]),
        lambda: fo.one_hot([1], lazy.max()),
        lambda: fo.one_hot([1], 2, on_value=lazy[0], dtype="i4,i4"),
        lambda: fo.strided_slice([1], lazy[:1], [1]),
        lambda: fo.strided_slice([1], [lazy[0]], [1]),
        lambda: fo.take(lazy, [1]),
        lambda: fo.HashTable(lazy),
        lambda: fo.hashtable_lookup(lazy, [1], [1]),
        lambda: fo.HashTable([1], [1.0]).lookup_pooled(lazy, mode="sum"),
    ]:
        with pytest.raises(TypeError, match="Dask"):
            call()


def test_equal_calls_share_their_work_until_the_values_change(tmp_path):
    values, lazy = np.ones(2), da.arange(4, chunks=2)
    np.save(tmp_path / "values.npy", values)
    mapped = fo.HashTable([1, 2], np.load(tmp_path / "values.npy", mmap_mode="r"))
    for table in mapped, fo.HashTable(["a"]), fo.HashTable([1, 2], values):
        words = lazy.astype(str) if len(table) == 1 else lazy
        assert table.find(words).name == table.find(words).name != table.contains(words).name
    name = table.lookup(lazy).values.name
    assert table.lookup(lazy).values.name == name
    values += 1
    assert table.lookup(lazy).values.name != name


def test_chunks_of_unknown_size():
    x = np.random.default_rng(0).integers(0, 5, (20, 6))
    lazy, kept = da.from_array(x, (7, 4)), x[x[:, 0] > 0]
    lazy, table = lazy[lazy[:, 0] > 0], fo.HashTable([1, 2], [10, 20])
    for call in [
        lambda x: fo.argmax(x, 1),
        lambda x: fo.nanargmin(x, 1, return_values=True).values,
        lambda x: fo.one_hot(x, 3, axis=1),
        lambda x: table.find(x),
        lambda x: table.lookup(x, dtype="f4", default=0.5).values,
        lambda x: fo.argmax(x, 1, where=x < 3, fill_value=-1),
        lambda x: fo.top_k(x, 2).indices,
        lambda x: fo.take(np.arange(9), x),
        lambda x: fo.bincount(x, 5, 0),
        lambda x: table.lookup(x, default=x).values,
    ]:
        assert_same(call(lazy).compute(scheduler="synchronous"), call(kept))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fo.argmax(lazy, 0)


@pytest.mark.parametrize(
    ("values", "default"),
    [
        (["dog"], "unknown"),
        (["dog"], np.array(["a", "b", "unknown"])),
        (np.array(["dog"], object), "unknown"),
        (np.array(["dog"], object), ["a", None, "c"]),
        (np.uint8([1]), np.array([300, 7, 8])),
        (np.ones(1, "m8[us]"), pa.array([None, None, 1000], pa.duration("ns"))),
    ],
)
def test_floats_strings_and_defaults_as_without_dask(values, default):
    table, lookups = fo.HashTable([300], values), np.array([300, np.nan, 7])
    expected = table.lookup(lookups, default=default).values
    for form in [default, da.from_array(default, 2)] if type(default) is np.ndarray else [default]:
        lazy = table.lookup(da.from_array(lookups, 1), default=form).values
        assert computed(lazy).tolist() == expected.tolist() and lazy.dtype == expected.dtype


def test_times():
    dates = da.from_array(np.array(["2021", "NaT", "2022"], "M8[D]"), 1)
    assert (computed(fo.nanargmax(dates)), computed(fo.argmin(dates))) == (2, 1)


def test_the_advice_for_a_chunked_dataset_works():
    dataset = xr.Dataset({"a": ("x", [1, 3, 2])}).chunk(1)
    for call in fo.argmax, fo.copy, fo.HashTable:
        with pytest.raises(TypeError, match=r"to_dataarray\(\)"):
            call(dataset)
    assert computed(fo.argmax(dataset.to_dataarray())) == 1


CLUSTER = """
import dask.array as da, numpy as np, fastops as fo
from distributed import Client, LocalCluster

class Shifted(fo.HashTable):
    def find(self, lookups):
        return super().find(lookups) + 10

def count_builds():
    original, fo.builds = fo.HashTable.__init__, 0
    def counting(self, *arguments):
        fo.builds += 1
        original(self, *arguments)
    fo.HashTable.__init__ = counting

if __name__ == "__main__":
    options = dict(n_workers=2, threads_per_worker=1, memory_limit="700MB", dashboard_address=None)
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        client.run(count_builds)
        values, hits = fo.HashTable(np.arange(1000) * 2, np.ones(1000)).lookup(da.arange(4000, chunks=50))
        print("sums", *da.compute(values.sum(), hits.sum()))
        print("builds", max(client.run(lambda: __import__("fastops").builds).values()))

        for lazy in Shifted([1]).find(da.arange(2)), da.arange(2).map_blocks(Shifted([1]).find):
            print("shifted", *lazy.compute())

        # 2.8 GB, twice the workers' memory together, with the reduced axis in three chunks.
        channel = da.arange(21, chunks=7, dtype="f4")[:, None, None]
        column = da.arange(4096, chunks=1024, dtype="f4") % 21
        scores = -abs(channel - column) + da.zeros((8192, 1), chunks=512, dtype="f4")
        print("right", bool((fo.argmax(scores, 0, dtype="u1") == column).all().compute()))
        top = fo.top_k(scores[:, :2048], 2, axis=0, dtype="u1").indices[0]
        rows = fo.take(scores, da.arange(3, chunks=2) * 4000, 1)[0, :, 21]
        print("top", bool((top == column).all().compute()), *rows.compute())
"""


@pytest.mark.long
def test_a_cluster_of_two_processes(tmp_path):
    (tmp_path / "cluster.py").write_text(CLUSTER)
    output = finish(start(tmp_path / "cluster.py"))
    assert "sums 1000.0 1000\n" in output and output.count("shifted 9 10\n") == 2
    assert "builds 1\n" in output and "right True\n" in output
    assert "top True 0.0 0.0 0.0\n" in output


def test_a_lazy_take_keeps_its_default_as_it_was():
    x, default = np.ones((2, 3), "f4"), np.float32([7, 7, 7])
    lazy = fo.take(x, da.from_array(np.array([9])), 0, default=default)
    default[:] = 8
    assert computed(lazy).tolist() == [[7, 7, 7]]
    unknown = da.from_array(x, 1)[da.arange(2, chunks=1) >= 0].T
    lazy = fo.take(unknown, da.from_array(np.array([0, 9])), 0, default=0)
    assert lazy.compute(scheduler="synchronous").tolist() == [[1, 1], [0, 0]]


def test_a_masked_array_beside_a_lazy_mask():
    x = np.ma.array([5, 9, 7, 6], mask=[0, 1, 0, 0])
    assert computed(fo.nanargmax(x, where=da.arange(4, chunks=3) != 2)) == 3
