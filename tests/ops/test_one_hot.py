import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_fresh, assert_same


@given(
    st.integers(0, 24) | st.sampled_from([63, 64, 65, 127, 128, 254, 255, 256, 257, 1000, 70_000]),
    st.sampled_from([*arrays.INTEGERS, np.dtype(bool)]),
    st.sampled_from(arrays.MOVABLE[:4]) | st.sampled_from(arrays.MOVABLE),
    st.sampled_from(["off", "wrap"]),
    arrays.generators,
    st.data(),
)
def test_matches_reference(ops, depth, index_dtype, dtype, rule, rng, data):
    shape = data.draw(
        arrays.shapes(max_rank=4, most=3_000_000 // dtype.itemsize // (depth + 1) + 2)
    )
    labels = np.array(rng.integers(-depth - 2, depth + 2, shape)).astype(index_dtype)
    labels = np.where(rng.random(shape) < 0.05, arrays.random_bits(rng, shape, index_dtype), labels)
    labels = data.draw(arrays.layouts(labels))
    axis = data.draw(st.integers(-len(shape) - 1, len(shape)))
    on, off = (arrays.random_bits(rng, (), dtype) for _ in range(2))
    result = ops.one_hot(labels, depth, on_value=on, off_value=off, axis=axis, out_of_range=rule)
    assert_same(result, reference.one_hot(labels, depth, on, off, axis, rule == "wrap"))
    assert_fresh(result, labels)
    assert fo.infer.one_hot(shape, depth, axis=axis) == result.shape


@pytest.mark.parametrize(
    ("shape", "depth", "axis"),
    [
        ((300_001,), 4, -1),
        ((30_001,), 21, -1),
        ((30_001,), 1, -1),
        ((10_001,), 65, -1),
        ((2, 40_001), 21, 1),
        ((3001,), 3000, -1),
        ((3001,), 3000, 0),
        ((2, 9001), 300, 1),
        ((33_001,), 257, 0),
        ((9001, 3), 21, 1),
        ((2,), 1_000_003, -1),
    ],
)
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.large
def test_large_results_and_strictness(ops, shape, depth, axis, dtype):
    labels = np.random.default_rng(0).integers(0, depth, shape)
    expected = reference.one_hot(labels, depth, 1, np.zeros((), dtype), axis)
    assert_same(ops.one_hot(labels, depth, axis=axis, dtype=dtype, out_of_range="raise"), expected)
    stale = np.full(expected.shape, 7, dtype)
    assert_same(ops.one_hot(labels, depth, axis=axis, out=stale), expected)
    for place, bad in [(0, depth), (labels.size // 2, 2**32 + 1), (labels.size - 1, -1)]:
        planted = labels.copy()
        planted.flat[place] = bad
        position = ", ".join(map(str, np.unravel_index(place, shape)))
        with pytest.raises(IndexError, match=rf"one_hot: indices\[{position}\] is {bad};"):
            ops.one_hot(planted, depth, axis=axis, dtype=dtype, out_of_range="raise")


@pytest.mark.parametrize(
    ("indices", "depth", "options", "expected"),
    [
        (np.uint8([1, 255, 0]), 2, {}, [[0, 1], [0, 0], [1, 0]]),
        ([5, -6, -2], 4, {"out_of_range": "wrap"}, [[0] * 4, [0] * 4, [0, 0, 1, 0]]),
        (np.uint64([2**64 - 1]), 2, {"out_of_range": "wrap"}, [[0, 0]]),
        ([2**32 + 1], 4, {}, [[0] * 4]),
        ([2**70, 1, -(2**70)], 2, {}, [[0, 0], [0, 1], [0, 0]]),
        ([1, 0], 3, {"axis": -2}, [[0, 1], [1, 0], [0, 0]]),
        (np.uint8([2, 0]).view(bool), 3, {}, [[0, 1, 0], [1, 0, 0]]),
        (1, 2, {}, [0, 1]),
        ([], 3, {}, np.zeros((0, 3))),
    ],
)
def test_known_answers(ops, indices, depth, options, expected):
    assert_same(ops.one_hot(indices, depth, **options), np.float32(expected))


def test_every_index_is_outside_depth_zero(ops):
    assert ops.one_hot([0, 1], 0).shape == (2, 0)
    with pytest.raises(IndexError, match=r"indices\[0\] is 0"):
        ops.one_hot([0, 1], 0, out_of_range="raise")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"on_value": True}, np.array([True, False])),
        ({"on_value": np.int8(5), "off_value": -1}, np.int8([5, -1])),
        ({"off_value": np.array(0.5, "f2")}, np.float16([1, 0.5])),
        ({"on_value": np.int8(5), "off_value": np.float64(0.5)}, np.float64([5, 0.5])),
        ({"off_value": 0.0}, np.float32([1, 0.0])),
        ({"off_value": -0.0}, np.float32([1, -0.0])),
        ({"off_value": np.nan}, np.float32([1, np.nan])),
        ({"off_value": -np.inf, "dtype": "f2"}, np.float16([1, -np.inf])),
        ({"on_value": 0.9, "dtype": ml_dtypes.bfloat16}, np.array([0.9, 0], ml_dtypes.bfloat16)),
        ({"on_value": 2**64 - 1, "off_value": 2.0, "dtype": "u8"}, np.uint64([2**64 - 1, 2])),
        ({"on_value": 2**70, "dtype": "f8"}, np.float64([2**70, 0])),
        ({"on_value": "yes", "off_value": "no", "dtype": "U3"}, np.array(["yes", "no"])),
        (
            {"on_value": "2020-01-02", "off_value": "NaT", "dtype": "M8[s]"},
            np.array(["2020-01-02", "NaT"], "M8[s]"),
        ),
        ({"on_value": (1, 2.5), "dtype": "u1,f4"}, np.array([(1, 2.5), (0, 0)], "u1,f4")),
        ({"dtype": ">i2"}, np.array([1, 0], ">i2")),
        ({"dtype": complex, "on_value": 1j}, np.array([1j, 0])),
    ],
)
def test_values_and_dtype(ops, options, expected):
    assert_same(ops.one_hot(0, 2, **options), expected)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
@pytest.mark.parametrize("columns", [3, 15, 63, 1025, 1038, 1100, 2056])
@pytest.mark.parametrize("depth", [1, 3, 21, 70])
def test_planes_of_any_length_and_alignment(ops, dtype, columns, depth):
    labels = np.random.default_rng(depth).integers(-1, depth + 1, (3, columns), "i1")
    expected = np.where(labels[:, None] == np.arange(depth)[:, None], 5, 2).astype(dtype)
    options = {"axis": 1, "dtype": dtype, "on_value": 5, "off_value": 2}
    assert_same(ops.one_hot(labels, depth, **options), expected)


@given(
    arrays.shapes(max_rank=2, most=2000),
    st.lists(st.integers(0, 40) | st.just(700), min_size=1, max_size=9),
    st.sampled_from(arrays.MOVABLE[:7]),
    st.booleans(),
    st.data(),
)
def test_a_depth_for_each_column(ops, rows, depths, dtype, wrap, data):
    rng = data.draw(arrays.generators)
    codes = rng.integers(-3, np.add(depths, 2), (*rows, len(depths)))
    codes = data.draw(arrays.layouts(codes.astype(data.draw(st.sampled_from(arrays.INTEGERS)))))
    on, off = (arrays.random_bits(rng, (), dtype) for _ in range(2))
    rule = "wrap" if wrap else "off"
    result = ops.one_hot(codes, depths, on_value=on, off_value=off, out_of_range=rule)
    lines = [reference.one_hot(codes[..., i], n, on, off, -1, wrap) for i, n in enumerate(depths)]
    assert_same(result, np.concatenate(lines, -1))
    assert fo.infer.one_hot(codes.shape, depths) == result.shape


def test_columns_match_scikit_learn(ops):
    from sklearn import preprocessing

    depths = [9, 16, 7]
    codes = np.random.default_rng(0).integers(-1, np.add(depths, 1), (5000, 3))
    encoder = preprocessing.OneHotEncoder(
        categories=list(map(np.arange, depths)), handle_unknown="ignore", dtype=np.float32
    )
    assert_same(ops.one_hot(codes, depths), encoder.fit_transform(codes).toarray())


def test_errors_with_several_depths(ops):
    with pytest.raises(IndexError, match=r"indices\[1, 0\] is 2"):
        ops.one_hot(np.array([[1, 4], [2, 0]]), [2, 5], out_of_range="raise")
    assert ops.one_hot([[0, 1]], {"a": 1, "b": 2}.values()).tolist() == [[1, 0, 1]]
    with pytest.raises(TypeError, match="integer"):
        ops.one_hot([[0, 1]], b"ab")
    for shape, axis in ((4, 3), -1), ((4, 2), 0), ((), -1):
        with pytest.raises(ValueError, match="several depths"):
            ops.one_hot(np.zeros(shape, int), [2, 5], axis=axis)
