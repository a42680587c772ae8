import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_same


@given(
    st.sampled_from(arrays.FLOATS),
    st.sampled_from(["sum", "weighted", "mean", "max"]),
    arrays.generators,
    st.data(),
)
def test_matches_a_loop_over_bags(ops, dtype, mode, rng, data):
    row = data.draw(arrays.shapes(max_rank=2, most=2500))
    most = min(500_000 // (int(np.prod(row)) + 1), 6000) + 2
    keys = rng.choice(400, data.draw(st.sampled_from([200, 200, 1, 0])), replace=False)
    # Small whole numbers add up exactly in any order.
    values = data.draw(arrays.layouts(rng.integers(-8, 9, keys.shape + row).astype(dtype)))
    if data.draw(st.booleans()):
        lookups, offsets = rng.integers(0, 400, data.draw(arrays.shapes(1, 3, most))), None
        bags = lookups.shape[:-1]
        bounds = np.arange(np.prod(bags, dtype=int) + 1) * lookups.shape[-1]
    else:
        lookups = rng.integers(0, 400, data.draw(arrays.shapes(1, 1, most)))
        bags = (data.draw(st.integers(1, min(most, 1500))),)
        bounds = np.sort([0, *rng.integers(0, len(lookups) + 1, bags[0] - 1), len(lookups)])
        offsets = data.draw(
            arrays.layouts(
                bounds.astype(data.draw(st.sampled_from(["i8", "i4", "u2", ">i4"]))), writable=True
            )
        )
    lookups, weights = data.draw(arrays.layouts(lookups)), None
    if mode == "weighted":
        mode, weights = (
            "sum",
            rng.integers(-2, 3, lookups.shape[::-1]).astype(rng.choice(arrays.FLOATS)).T,
        )
    result = ops.HashTable(keys, values).lookup_pooled(lookups, offsets, mode=mode, weights=weights)

    expected = reference.pooled(keys, values, lookups.ravel(), bounds, mode, weights).reshape(
        bags + row
    )
    assert (result.shape, result.dtype) == (expected.shape, values.dtype)
    tolerance = 2 * float(ml_dtypes.finfo(dtype).eps) * (mode == "mean")
    np.testing.assert_allclose(
        result.astype("f8"), expected.astype(dtype).astype("f8"), rtol=tolerance
    )
    assert (
        fo.infer.lookup_pooled(
            lookups.shape, values.shape, None if offsets is None else offsets.shape
        )
        == result.shape
    )


@pytest.mark.parametrize("dtype", arrays.FLOATS[1:3], ids=str)
def test_halves_add_in_float32_and_round_once(ops, dtype):
    every = np.arange(2**16, dtype=np.uint16).view(dtype)
    rng = np.random.default_rng(0)
    values = np.stack([every, rng.permutation(every), np.roll(every, 5), np.zeros_like(every)])
    table = ops.HashTable([0, 1, 2, 3], values)
    for other in (1, 2, 3):
        with np.errstate(all="ignore"):
            expected = (every.astype("f4") + values[other].astype("f4")).astype(dtype).astype("f4")
            np.testing.assert_array_equal(
                table.lookup_pooled([0, other], mode="sum").astype("f4"), expected
            )
    assert ops.HashTable([0], np.ones(1, dtype)).lookup_pooled([0] * 4096, mode="sum") == 4096


@pytest.mark.parametrize("dtype", arrays.FLOATS, ids=str)
def test_the_error_does_not_grow_with_the_bag(ops, dtype):
    row = np.array([[0.1, -0.7, 1 / 3]]).astype(dtype)
    table, lookups = ops.HashTable([0], row), np.zeros(10**7 + 200, np.uint8)
    means = table.lookup_pooled(lookups, [0, 10**7, 10**7 + 3, 10**7 + 200], mode="mean")
    # Halves add in float32, so they come back exactly.
    tolerance = 16 * float(np.finfo("f8" if row.itemsize == 8 else "f4").eps)
    np.testing.assert_allclose(means.astype("f8"), row[[0, 0, 0]].astype("f8"), rtol=tolerance)


@pytest.mark.parametrize("dtype", arrays.FLOATS, ids=str)
@pytest.mark.parametrize("position", [0, 63, 64, 500, 998])
def test_long_bags_keep_infinities_and_nan(ops, dtype, position):
    inf, nan, large = np.inf, np.nan, float(ml_dtypes.finfo(dtype).max)
    values = [[1, 1, 1, 1, large], [inf, -inf, nan, inf, 1], [1, 1, 1, -inf, 1]]
    lookups = np.zeros(1000, int)
    lookups[[position, -1]] = 1, 2
    sums = ops.HashTable([0, 1, 2], np.array(values, dtype)).lookup_pooled(lookups, mode="sum")
    np.testing.assert_array_equal(sums.astype("f8"), [inf, -inf, nan, nan, inf])


def test_maximum_keeps_nan_and_negative_values(ops):
    table = ops.HashTable([1, 2], np.float32([[-3, np.nan, 1, -np.inf], [-5, 7, np.nan, -np.inf]]))
    assert_same(
        table.lookup_pooled([[1, 9, 2], [9, 9, 9]], mode="max"),
        np.float32([[-3, np.nan, np.nan, -np.inf], [0] * 4]),
    )


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([1, 4], r"offsets\[0\] is 1"),
        ([0, 3, 2, 4], r"offsets\[2\] is 2"),
        ([0, -1, 4], r"offsets\[1\] is -1"),
        ([0, 2**40, 4], rf"offsets\[1\] is {2**40}"),
        ([0, 2**70], rf"offsets\[1\] is {2**70}"),
        ([0, 3], r"offsets\[1\] is 3"),
        ([0], r"offsets\[0\] is 0"),
        (np.r_[np.zeros(5000, int), 3, 2, 4], r"offsets\[5001\] is 2"),
        ([], "one more entry"),
        ([[0, 4]], "1-D"),
    ],
)
def test_bad_offsets(ops, offsets, message):
    with pytest.raises(ValueError, match=f"lookup_pooled: .*{message}"):
        ops.HashTable([1], np.ones((1, 3))).lookup_pooled([1, 1, 1, 1], offsets, mode="sum")


def test_other_errors_and_no_bags(ops):
    table = ops.HashTable([1], np.ones((1, 3)))
    assert table.lookup_pooled([], [0], mode="sum").shape == (0, 3)
    for options, error, message in [
        ({"mode": "min"}, ValueError, "mode.*'min'"),
        ({"mode": "mean", "weights": [1.0]}, ValueError, "weights.*'sum'"),
        ({"mode": "sum", "weights": [1, 2]}, ValueError, r"weights has shape \(2,\)"),
        ({"mode": "sum", "weights": [1j]}, TypeError, "weights has dtype complex"),
    ]:
        with pytest.raises(error, match=message):
            table.lookup_pooled([1], **options)
    with pytest.raises(TypeError, match="values has dtype int64"):
        ops.HashTable([1], [1]).lookup_pooled([1], mode="sum")
