import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_same


@given(
    arrays.shapes(max_rank=4, most=200_000),
    st.lists(st.sampled_from([1, 2, 5, 21, 64, 65, 300]), min_size=1, max_size=2)
    | st.sampled_from([[11], [0], [2, 3, 2], [40_000]]),
    st.sampled_from(["off", "wrap"]),
    st.data(),
)
def test_matches_the_reference(ops, shape, depths, rule, data):
    rng, types = data.draw(arrays.generators), st.sampled_from([*arrays.INTEGERS, "u1", "u1", "?"])
    labels = [rng.integers(-2, depth + 2, shape).astype(data.draw(types)) for depth in depths]
    labels = tuple(data.draw(arrays.layouts(np.asarray(x))) for x in labels)
    axis = tuple(i for i in range(len(shape)) if data.draw(st.booleans()))
    if math.prod(fo.infer.bincount(shape, depths, axis)) > 3e6:
        axis = None
    most = math.prod(shape if axis is None else [shape[i] for i in axis])
    dtype = data.draw(st.sampled_from(["i8", "f4", ">i4", "?", "f8", np.min_scalar_type(most)]))
    result = ops.bincount(labels, depths, axis, dtype=dtype, out_of_range=rule)
    assert_same(result, reference.bincount(labels, depths, axis, rule == "wrap").astype(dtype))
    assert fo.infer.bincount(shape, depths, axis) == result.shape


@pytest.mark.parametrize(
    ("shape", "labels", "depth", "axis", "dtype"),
    [
        ((1100, 1001), "u1", 21, None, "i8"),
        ((1100, 1001), "u1", 256, None, "i8"),
        ((700_001,), "i4", 50_257, 0, "i4"),
        ((24, 150, 151), "u1", 11, 0, "u1"),
        ((24, 2, 9000), "i8", 11, 0, "f2"),
        ((3000, 20), "i8", 1000, 1, "f4"),
        ((9, 2000), "i4", 50_257, 1, "?"),
        ((300_000, 3), "u1", 256, 0, "i8"),
        ((5, 100_003), "i2", 7, 1, "u4"),
    ],
)
def test_usual_shapes(ops, shape, labels, depth, axis, dtype):
    x = np.random.default_rng(0).integers(0, depth + 1, shape).astype(labels)
    for data in x, np.zeros_like(x):
        expected = reference.bincount([data], [depth], axis).astype(dtype)
        assert_same(ops.bincount(data, depth, axis, dtype=dtype), expected)


def test_it_is_a_sum_of_one_hots_at_any_thread_count():
    x, former = np.random.default_rng(0).integers(-1, 9, (50, 9000)), fo.get_num_threads()
    try:
        for threads in 1, 3, 16:
            fo.set_num_threads(threads)
            for axis in 0, 1, (0, 1):
                assert_same(fo.bincount(x, 8, axis), fo.one_hot(x, 8, dtype="i8").sum(axis))
    finally:
        fo.set_num_threads(former)


def test_memory_follows_the_result_on_many_threads():
    x, former = np.random.default_rng(0).integers(0, 2**21, 2**23, "i4"), fo.get_num_threads()
    fo.set_num_threads(16)
    try:
        fo.bincount(x[:99], 2**21)
        tracemalloc.start()
        result, (_, peak) = fo.bincount(x, 2**21), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        fo.set_num_threads(former)
    assert_same(result, np.bincount(x, minlength=2**21))
    assert peak < 2.5 * result.nbytes


def test_changing_lengths(ops):
    rng = np.random.default_rng(0)
    for rows in 40, 77, 33, 90, 64:
        pair = rng.integers(0, 3, (rows, 9)), rng.integers(0, 4, (rows, 9), "u1")
        assert_same(ops.bincount(pair, (3, 4), 1), reference.bincount(pair, (3, 4), 1))


def test_labels_are_read_as_one_hot_reads_them(ops):
    assert ops.bincount([0.0, 2.0, 2.0], 3).tolist() == [1, 0, 2]
    assert ops.bincount([2**70, 1], 2).tolist() == [0, 1]
    with pytest.raises(ValueError, match="null or NaN"):
        ops.bincount([0.0, np.nan], 3)
    good, bad = np.zeros(5000, "u1"), np.r_[np.zeros(4999, int), 3]
    with pytest.raises(IndexError, match=r"x\[4999\] is 3"):
        ops.bincount(bad, 3, out_of_range="raise")
    with pytest.raises(IndexError, match=r"x\[1\]\[4999\] is 3"):
        ops.bincount((good, bad), (9, 3), out_of_range="raise")
    with pytest.raises(IndexError, match=r"x\[0\] is 0"):
        ops.bincount(good, 0, out_of_range="raise")


@pytest.mark.parametrize(("dtype", "most"), [("u1", 255), ("i1", 127), ("f2", 2048), ("f4", 2**24)])
def test_the_dtype_must_hold_every_count(dtype, most):
    zeros = np.broadcast_to(np.uint8(0), most + 1)
    assert_same(fo.bincount(zeros[1:], 1, out=np.empty(1, dtype)), np.array([most], dtype))
    with pytest.raises(ValueError, match="cannot hold every count"):
        fo.bincount(zeros, 1, dtype=dtype)


def test_bad_arguments():
    x = np.zeros((2, 3), int)
    for call, error, message in [
        (lambda: fo.bincount(x, (2, 2)), ValueError, "a tuple of as many"),
        (lambda: fo.bincount((x, x[0]), (2, 2)), ValueError, "must be equal"),
        (lambda: fo.bincount((), ()), ValueError, "1 to 8"),
        (lambda: fo.bincount(x, -1), ValueError, "0 or more"),
        (lambda: fo.bincount(x, 2.0), TypeError, "integer"),
        (lambda: fo.bincount(x, 2, (0, 0)), ValueError, "repeats"),
        (lambda: fo.bincount(x, 2, dtype="c8"), TypeError, "complex64"),
    ]:
        with pytest.raises(error, match=message):
            call()
