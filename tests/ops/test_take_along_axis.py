"""take_along_axis, and `default` on both takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
from arrays import assert_fresh, assert_same

sources = arrays.movable(min_rank=1, max_rank=4, most=30_000, empty=False)


@given(sources, st.sampled_from(["i8", "i4", "i2", "u1"]), st.booleans(), st.data())
def test_matches_numpy(ops, x, dtype, has_default, data):
    rng, axis = data.draw(arrays.generators), data.draw(st.integers(-x.ndim, x.ndim - 1))
    shape = [data.draw(st.sampled_from([n, n, 1] if n > 1 else [1, 2])) for n in x.shape]
    length = x.shape[axis]
    shape[axis] = min(data.draw(arrays.EXTENTS), 2 * length)
    limits, reach = np.iinfo(dtype), length + 3 * has_default
    indices = rng.integers(max(-reach, limits.min), min(reach, limits.max), shape).astype(dtype)
    indices, default = data.draw(arrays.layouts(indices)), x.flat[0] if has_default else None
    expected = np.take_along_axis(x, indices.astype(int) % length, axis)
    if has_default:
        default = x[(0,) * x.ndim + (...,)]
        outside = np.broadcast_to((indices < 0) | (indices >= length), expected.shape)
        expected[outside] = default
    result = ops.take_along_axis(x, indices, axis, default=default)
    assert_same(result, expected)
    assert_fresh(result, x, indices)
    assert fo.infer.take_along_axis(x.shape, shape, axis) == result.shape


@pytest.mark.parametrize(
    ("shape", "picks", "axis"),
    [
        ((12, 3, 70, 70), (1, 1, 70, 70), 0),
        ((40, 50, 64), (40, 9, 1), 1),
        ((900, 300), (900, 41), 1),
        ((70_000, 4), (70_000, 1), 1),
        ((1, 5000), (30, 2500), 1),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "u1", "u2", "i8"])
def test_usual_shapes(ops, shape, picks, axis, dtype):
    rng = np.random.default_rng(0)
    x, indices = (
        arrays.random_bits(rng, shape, np.dtype(dtype)),
        rng.integers(0, shape[axis], picks),
    )
    assert_same(ops.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))
    indices.flat[-1] = -1
    assert_same(ops.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))
    indices.flat[-2] = shape[axis]
    with pytest.raises(IndexError, match=rf"take_along_axis: indices.* is {shape[axis]}; an axis"):
        ops.take_along_axis(x, indices, axis)


def test_no_axis_flattens(ops):
    x, indices = np.arange(12).reshape(3, 4).T, np.array([1, -1, 5])
    assert_same(ops.take_along_axis(x, indices, None), np.take_along_axis(x, indices, None))


def test_empty_axes(ops):
    none, one = np.zeros((2, 0), int), np.zeros((2, 1), int)
    assert_same(ops.take_along_axis(np.ones((2, 3)), none), np.ones((2, 0)))
    assert_same(ops.take_along_axis(none, one, default=4), one + 4)
    assert_same(ops.take(none, one[0], 1, default=4), one + 4)
    with pytest.raises(IndexError):
        ops.take_along_axis(none, one)


@given(sources, st.booleans(), st.data())
def test_take_with_a_default(ops, x, as_row, data):
    rng, axis = data.draw(arrays.generators), data.draw(st.integers(0, x.ndim - 1))
    length, before = x.shape[axis], (slice(None),) * axis
    indices = rng.integers(-2, length + 2, (2, min(length, 700) + 2))
    default = arrays.random_bits(rng, x.shape[axis + 1 :] * as_row, x.dtype)
    expected = x.take(indices % length, axis)
    expected[(*before, (indices < 0) | (indices >= length))] = default
    assert_same(ops.take(x, indices, axis, default=default), expected)


def test_misses_and_ignore_labels_give_the_default(ops):
    rows = fo.HashTable([7, 9]).find([9, 8])
    assert_same(ops.take(np.float32([1, 2]), rows, default=np.nan), np.float32([2, np.nan]))
    labels = np.uint8([0, 255, 20] * 9000)
    assert_same(
        ops.take(np.arange(21, dtype="u1") + 1, labels, default=99), np.uint8([1, 99, 21] * 9000)
    )


def test_bad_arguments():
    x = np.ones((2, 3), "u1")
    for call, error, message in [
        (lambda: fo.take_along_axis(x, [0]), ValueError, "as many axes"),
        (lambda: fo.take_along_axis(x, [[0]] * 3), ValueError, "must broadcast"),
        (lambda: fo.take_along_axis(x, [[True]]), TypeError, "flatnonzero"),
        (lambda: fo.take_along_axis(x, [[0]], 2), np.exceptions.AxisError, "axis"),
        (lambda: fo.take_along_axis(x, [[0]], default=[1]), ValueError, "must be a scalar"),
        (lambda: fo.take(x, [0], 0, default=[1, 2]), ValueError, r"one row of shape \(3,\)"),
        (lambda: fo.take(x, [0], 0, default=-1), ValueError, "does not fit"),
    ]:
        with pytest.raises(error, match=message):
            call()
