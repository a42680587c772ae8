import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo
from fastops.cpu import engine
from fastops.plan.base import INT64
from fastops.plan.gather import plan_take

import arrays
from arrays import assert_fresh, assert_same


@given(
    arrays.movable(min_rank=1, max_rank=4),
    st.sampled_from(arrays.INTEGERS),
    arrays.generators,
    st.data(),
)
def test_matches_numpy(ops, x, index_dtype, rng, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    length, limits = x.shape[axis], np.iinfo(index_dtype)
    most = 3_000_000 * length // max(x.nbytes, 1) + 2
    shape = (
        data.draw(arrays.shapes(min_rank=1, max_rank=3, most=min(most, 100_000)))
        if length
        else (0,)
    )
    indices = rng.integers(max(-length, limits.min), min(length, limits.max) or 1, shape)
    indices = data.draw(arrays.layouts(indices.astype(index_dtype)))
    result = ops.take(x, indices, axis)
    assert_same(result, np.take(x, indices.astype(np.int64), axis))
    assert_fresh(result, x, indices)
    assert fo.infer.take(x.shape, shape, axis) == result.shape


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 12, 16, 31, 32, 48, 64, 65, 300, 200_001])
@pytest.mark.large
def test_rows_of_every_size(ops, width):
    rng = np.random.default_rng(width)
    x = rng.integers(0, 256, (600_000 // width + 2, width), np.uint8)
    indices = rng.integers(0, len(x), min(2 * len(x), 50_000))
    assert_same(ops.take(x, indices, 0), x[indices])


@pytest.mark.parametrize("width", [1, 2, 4, 8])
@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", ">i4", "u4", "i8"])
@pytest.mark.large
def test_elements_of_a_flat_array(ops, width, dtype):
    rng = np.random.default_rng(width)
    x = arrays.random_bits(rng, (127 + 129 * (dtype == "u1"),), np.dtype(f"u{width}"))
    indices = rng.integers(0, len(x), (7, 9001)).astype(dtype)
    if "i" in dtype:
        indices[3] -= np.int8(127)
    for view in indices, indices.T:
        assert_same(ops.take(x, view), x[view])
    for view in x[::-1], np.stack([x + 1, x, x + 2], 1)[:, 1]:
        assert_same(ops.take(view, indices), view[indices])
    planes = np.stack([x, x + 1, x + 2])[::-1]
    assert_same(ops.take(planes, indices, 1), planes[:, indices])


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_elements_of_an_array_beyond_the_cache(ops, dtype):
    x = np.arange(1_500_000, dtype="f4")
    indices = np.random.default_rng(0).integers(0, len(x), 5000, dtype)
    indices[3000:] -= len(x)
    assert_same(ops.take(x, indices), x[indices])
    indices[100] = len(x)
    with pytest.raises(IndexError, match=r"indices\[100\]"):
        ops.take(x, indices)


@pytest.mark.parametrize("length", [3000, 100_000, 300_000])
def test_many_indices_into_each_of_several_long_rows(ops, length):
    rng = np.random.default_rng(length)
    x, indices = rng.integers(0, 256, (19, length), np.uint8), rng.integers(0, length, 5000)
    assert_same(ops.take(x, indices, 1), x[:, indices])
    indices[2500::7] -= length
    assert_same(ops.take(x[::-1], indices, 1), x[::-1, indices])


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "index", "axis", "count"),
    [
        ((700_001, 3), np.s_[:], 0, 180_001),
        ((60_000, 37), np.s_[::-2, ::-1], 0, 21_013),
        ((1100, 2048), np.s_[:], 0, 1026),
        ((20_000, 11, 12), np.s_[:, 1:], 0, 5003),
        ((2, 20_000, 70), np.s_[:], 1, 10_241),
    ],
)
@pytest.mark.large
def test_many_rows_of_a_column_major_array(ops, dtype, shape, index, axis, count):
    rng = np.random.default_rng(count)
    x = arrays.random_bits(rng, shape[::-1], np.dtype(dtype)).T[index]
    length = x.shape[axis]
    indices = rng.integers(0, length, count)
    plan = plan_take((count,), (8,), INT64, x.shape, x.strides, x.dtype, axis)
    assert engine.route_of(plan) == "gather.columns"
    assert_same(ops.take(x, indices, axis), x.take(indices, axis))
    indices[count // 2 :] -= length
    assert_same(ops.take(x, indices.astype(">i4")[::-1], axis), x.take(indices[::-1], axis))
    indices[-1] = length
    with pytest.raises(IndexError, match=rf"indices\[{count - 1}\]"):
        ops.take(x, indices, axis)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize(
    ("shape", "index", "order", "axis"),
    [
        ((9, 150, 130, 3), np.s_[::-1, :, :, ::-1], (0, 1, 2, 3), 0),
        ((9, 150, 130, 3), np.s_[:], (0, 3, 1, 2), 0),
        ((9, 150, 130), np.s_[:, ::-1], (0, 2, 1), 0),
        ((7, 40, 1001), np.s_[:, :, ::2], (0, 1, 2), 1),
        ((700, 2049), np.s_[:, ::-1], (0, 1), 0),
    ],
)
def test_large_strided_subarrays(ops, dtype, shape, index, order, axis):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, shape).astype(dtype)[index].transpose(order)
    length = x.shape[axis]
    indices = np.append(rng.integers(-length, length, length), [0, -1]).astype(">i2")[::-1]
    assert_same(ops.take(x, indices, axis), x.take(indices, axis))
    indices[5] = length
    with pytest.raises(IndexError, match=r"indices\[5\]"):
        ops.take(x, indices, axis)


@pytest.mark.parametrize(
    "bad", [np.int64(10), np.int64(-11), np.int64(2**32), np.uint64(2**64 - 1)]
)
@pytest.mark.parametrize("place", [0, 1024, 199_999])
@pytest.mark.parametrize("row", [(), (0,), (5,)])
def test_index_out_of_range(ops, bad, place, row):
    indices = np.zeros(200_000, bad.dtype)
    indices[place] = bad
    with pytest.raises(IndexError, match=rf"take: indices\[{place}\] is {bad};.*\[-10, 10\)"):
        ops.take(np.zeros((10, *row)), indices, 0)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "<i4", ">u4", "i8", "u8"])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_the_bounds_of_a_few_indices(ops, dtype, step):
    x, lowest = np.arange(10.0), -10 if "i" in dtype else 0
    for edge, bad in [(9, 10), (lowest, lowest - 1 if lowest else 255)]:
        indices = np.array([99, 1, 1, edge, 1, 1, 99], dtype)[1:-1][::step]
        assert_same(ops.take(x, indices), x[indices])
        indices[len(indices) // 2] = bad
        with pytest.raises(IndexError, match=f"is {bad};"):
            ops.take(x, indices)


@pytest.mark.parametrize("repeats", [1, 5000])
def test_a_large_take_checks_its_indices_every_time(ops, repeats):
    x, good = np.random.default_rng(0).random((5, 100_000 // repeats)), [4, 0, -5] * repeats
    for _ in range(2):
        assert_same(ops.take(x, good, 0), x[good])
        with pytest.raises(IndexError, match=r"indices\[2\] is 5"):
            ops.take(x, [4, 0, 5] * repeats, 0)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.large
def test_every_axis_of_transposed_and_stepped_views(ops, order, dtype):
    rng = np.random.default_rng(0)
    x = arrays.random_bits(rng, (301, 7, 530), np.dtype(dtype))
    for view in x.transpose(order), x[::-1, :, ::3].transpose(order):
        for axis, length in enumerate(view.shape):
            indices = rng.integers(0, length, length * 3 // 2)
            assert_same(ops.take(view, indices, axis), view.take(indices, axis))


@pytest.mark.parametrize("count", [1, 512])
def test_rows_past_32_bits_of_a_broadcast_axis(ops, count):
    row = np.arange(1024, dtype="f4")
    result = ops.take(np.broadcast_to(row, (2**32, 1024)), np.full(count, 2**31 + 5), 0)
    assert_same(result, np.tile(row, (count, 1)))


@pytest.mark.parametrize("indices", [[1], [1, 2]])
def test_an_empty_result_touches_no_memory(ops, indices):
    x, memory = np.ones((3, 4), "u1"), np.zeros((3, len(indices)), "u1")
    ops.take(x[:0], indices, 1, out=memory[:0])
    assert not memory.any()
    assert ops.take(np.empty((0, 10**12)), [10**12 - 1], 1).shape == (0, 1)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize(
    ("shape", "index", "order"),
    [
        ((8, 8), np.s_[:], (0, 2, 1)),
        ((5, 41), np.s_[::-1, ::-1, ::-1], None),
        ((9, 6), np.s_[..., ::2], None),
    ],
)
def test_many_small_strided_rows(ops, dtype, shape, index, order):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, (50, *shape)).astype(dtype)[index].transpose(order or (0, 1, 2))
    indices = rng.integers(-50, 50, 1237)
    assert_same(ops.take(x, indices, 0), x[indices])
    indices[-1] = 50
    with pytest.raises(IndexError):
        ops.take(x, indices, 0)


def test_lists_and_scalars(ops):
    assert type(ops.take([1.5, 2.5], -1)) is np.float64
    assert_same(ops.take([1.5, 2.5], []), np.zeros(0))
    assert_same(ops.take([[1, 2], [3, 4]], 1, axis=1), np.array([2, 4]))
    with pytest.raises(IndexError, match=f"is {2**70}"):
        ops.take([1, 2], [0, 2**70])


def test_permuting_in_place(ops):
    x = np.random.default_rng(0).permutation(100_000)
    expected = x[x]
    assert_same(ops.take(x, x, out=x), expected)
