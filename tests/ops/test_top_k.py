import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_fresh, assert_same


def check(ops, x, k, axis=-1, mode="largest"):
    values, indices = ops.top_k(x, k, axis=axis, mode=mode)
    expected = reference.top_k(x, k, axis, mode)
    assert_same(indices, expected)
    assert_same(values, np.take_along_axis(x, expected, axis))
    assert_fresh(values, x)
    assert fo.infer.top_k(x.shape, k, axis=axis) == expected.shape


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@given(x=arrays.comparable(min_rank=1, max_rank=3, most=150_000), data=st.data())
def test_matches_a_stable_sort(ops, mode, x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    most = min(x.shape[axis], 1024) if ops.uses_opencl else x.shape[axis]
    check(
        ops,
        x,
        data.draw(st.integers(0, min(most, 12)) | st.integers(0, most) | st.just(most)),
        axis,
        mode,
    )


LENGTH = 600_000
PATTERNS = {
    "random": lambda rng: rng.random(LENGTH) * 100,
    "ascending": lambda rng: np.linspace(0, 100, LENGTH),
    "descending": lambda rng: np.linspace(100, 0, LENGTH),
    "equal": lambda rng: np.ones(LENGTH),
    # The best elements crowd into few lanes, so that far too many reach the first threshold.
    "periodic": lambda rng: (
        np.linspace(50, 100, LENGTH) * (np.arange(LENGTH) % 16 == 3) + rng.random(LENGTH)
    ),
    "sparse": lambda rng: (
        np.linspace(50, 100, LENGTH) * (np.arange(LENGTH) % 128 < 4) + rng.random(LENGTH)
    ),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.large
def test_long_rows(ops, pattern, dtype):
    x = PATTERNS[pattern](np.random.default_rng(0)).astype(dtype)
    for k in (3, 1000):
        check(ops, x, k)
    check(ops, x.reshape(-1, 30), 5, axis=0)
    check(ops, x.reshape(-1, 6000), 7)
    check(ops, x.reshape(-1, 1000), 2, axis=0)


@pytest.mark.parametrize("dtype", ["i1", "f2", ">f4", "i8"])
@pytest.mark.parametrize(
    ("length", "k"), [(1, 1), (3, 3), (16, 1), (21, 5), (48, 16), (70, 17), (256, 2)]
)
@pytest.mark.large
def test_many_short_rows(ops, dtype, length, k):
    x = np.random.default_rng(0).integers(-4, 4, (20_001, length)).astype(dtype)
    x[x < -1] = np.nan if x.dtype.kind == "f" else np.iinfo(dtype).min
    check(ops, x, k)
    check(ops, x.T.copy(), k, axis=0, mode="smallest")


@pytest.mark.parametrize("dtype", ["u1", "i1", "f2"])
@pytest.mark.parametrize(
    ("length", "k"), [(257, 3), (1000, 5), (300, 64), (16_383, 64), (40_000, 2)]
)
@pytest.mark.large
def test_columns_longer_than_a_byte_counts(ops, dtype, length, k):
    rng = np.random.default_rng(length)
    x = rng.integers(0, 100, (length, 200)).astype(dtype)
    x[rng.integers(0, length, (k + 1, 200)), np.arange(200)] = rng.integers(100, 103, (k + 1, 200))
    x[-1, ::2] = 102
    check(ops, x, k, axis=0)
    check(ops, x[::-1], k, axis=0, mode="smallest")


def test_nan_comes_last_and_one_agrees_with_nanargmax(ops):
    x = np.float32([np.nan, -np.inf, 2, -np.nan, 2, np.inf])
    assert ops.top_k(x, 6).indices.tolist() == [5, 2, 4, 1, 0, 3]
    assert ops.top_k(x, 6, mode="smallest").indices.tolist() == [1, 2, 4, 5, 0, 3]
    assert ops.top_k(x[:2], 1).indices[0] == ops.nanargmax(x[:2]) == 1


def test_sorting_in_place(ops):
    x = np.random.default_rng(0).random((50, 700))
    expected = np.sort(x)
    assert ops.top_k(x, 700, mode="smallest", out=(x, None)).values is x
    assert_same(x, expected)


def test_opencl_has_a_limit_on_k(opencl):
    with pytest.raises(fo.BackendError, match=r"top_k: k is 1025.*1024"):
        fo.top_k(np.zeros(2000), 1025, backend="opencl")


@given(arrays.comparable(max_rank=3, most=20_000, empty=False), st.data())
def test_several_axes_and_an_index_dtype(ops, x, data):
    axes = tuple(i for i in data.draw(st.permutations(range(x.ndim))) if data.draw(st.booleans()))
    axis, dtype = (
        data.draw(st.sampled_from([axes, None])),
        data.draw(st.sampled_from(["i8", "u2", ">i4"])),
    )
    rows = reference.as_rows(x, axis)
    k = data.draw(st.integers(0, min(rows.shape[-1], 30)))
    values, indices = ops.top_k(x, k, axis=axis, dtype=dtype)
    expected = reference.top_k(rows, k, -1, "largest")
    assert_same(indices, expected.astype(dtype))
    assert_same(values, np.take_along_axis(rows, expected, -1))
    assert fo.infer.top_k(x.shape, k, axis=axis) == values.shape


def test_the_index_dtype_comes_from_out_and_must_hold_the_last(ops):
    x, out = np.arange(256.0), (None, np.empty(2, "u1"))
    assert ops.top_k(x, 2, out=out).indices is out[1]
    assert out[1].tolist() == [255, 254]
    with pytest.raises(ValueError, match="cannot hold the last index, 255"):
        ops.top_k(x, 2, dtype="i1")
