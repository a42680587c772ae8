import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf, nan

import arrays
import reference
from arrays import assert_same

NAMES = ["argmax", "argmin", "nanargmax", "nanargmin"]


def check(ops, name, x, axis, ties="first"):
    options = {"fill_value": -1} if name.startswith("nan") else {}
    values, indices = getattr(ops, name)(x, axis, ties=ties, return_values=True, **options)
    expected_values, expected = reference.arg_extreme(name, x, axis, ties)
    assert_same(indices, expected)
    assert_same(values, expected_values if expected.ndim else expected_values[()])


@st.composite
def reductions(draw, **options):
    x = draw(arrays.comparable(**options))
    usable = [i - x.ndim * draw(st.booleans()) for i, n in enumerate(x.shape) if n]
    choices = [st.none()] if x.size else [st.just(())]
    if usable:
        one = st.sampled_from(usable)
        choices = [one, one, st.lists(one, unique=True).map(tuple), *choices]
    return x, draw(st.one_of(choices))


@pytest.mark.parametrize("name", NAMES)
@given(case=reductions(), ties=st.sampled_from(["first", "last"]))
def test_matches_reference(ops, name, case, ties):
    check(ops, name, *case, ties)


@given(
    arrays.comparable(most=3000, empty=False),
    st.sampled_from(
        [(300, 2), (300, 3), (70, 4), (40, 9, 2), (700, 33, 3), (3, 700, 5), (2, 99, 8)]
    ),
    st.sampled_from([np.s_[:], np.s_[::-1], np.s_[:, ::-1], np.s_[..., ::-1]]),
    st.sampled_from(NAMES),
    st.sampled_from(["first", "last"]),
)
def test_pixels_and_the_axis_before_them(ops, numbers, shape, index, name, ties):
    check(ops, name, np.resize(numbers, shape)[index], 1, ties)


@given(
    reductions(most=20_000),
    st.sampled_from([*arrays.INTEGERS, np.dtype(">i4")]),
    st.booleans(),
    st.data(),
)
def test_index_dtype_keepdims_and_out(ops, case, dtype, keepdims, data):
    x, axis = case
    if reference.as_rows(x, axis).shape[-1] - 1 > np.iinfo(dtype).max:
        with pytest.raises(ValueError, match="cannot hold the last index"):
            ops.argmax(x, axis, dtype=dtype)
        return
    expected = reference.arg_extreme("argmax", x, axis)[1].astype(dtype)
    expected = expected.reshape(np.zeros(x.shape, bool).any(axis, keepdims=keepdims).shape)
    assert_same(ops.argmax(x, axis, dtype=dtype, keepdims=keepdims), expected[()])
    out = data.draw(arrays.layouts(np.zeros_like(expected), writable=True))
    assert ops.argmax(x, axis, keepdims=keepdims, out=out) is out
    assert_same(out, expected)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1_200_003,), None),
        ((3, 400_001), 1),
        ((400_001, 3), 0),
        ((70_000, 21), 0),
        ((1100, 1100), 0),
        ((60_001, 21), 1),
        ((4001, 161), 1),
        ((2001, 256), 1),
        ((600_001, 2), 1),
        ((2, 21, 30_001), 1),
        ((9, 130, 1001), (0, 2)),
        ((65, 4, 127, 36), (0, 2)),
        ((3, 2, 20_001, 8), (0, 2)),
        ((50_000, 5, 3), 1),
    ],
)
@pytest.mark.large
def test_large_inputs_with_ties_across_threads(ops, dtype, shape, axis):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 100, shape).astype(dtype)
    x.flat[rng.integers(0, x.size, 40)] = 100
    for name, ties in [("argmax", "first"), ("argmax", "last"), ("argmin", "first")]:
        check(ops, name, x, axis, ties)
    check(ops, "argmax", x.T, None, "last")


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f2", "f4", ">f4", "i8"])
@pytest.mark.parametrize(
    ("shape", "index", "axis"),
    [
        ((600_001,), np.s_[::3], None),
        ((300, 2001), np.s_[:, ::-2], 1),
        ((300, 2001), np.s_[:, ::2], 0),
        ((9, 21, 333, 13), np.s_[::-2, :, :327, ::3], 2),
        ((91, 32, 65, 15), np.s_[::-2, :23, ::-2, ::3], (0, 2)),
        ((40_000, 3, 5), np.s_[:, :, 1:4], (0, 2)),
        ((300, 400, 4), np.s_[..., :3], (0, 1)),
        ((300, 400, 4), np.s_[..., :3], None),
    ],
)
def test_what_a_view_skips_never_wins(ops, dtype, shape, index, axis):
    x = np.full(shape, nan if "f" in dtype else 100, dtype)[index]
    x[...] = np.random.default_rng(0).integers(1, 100, x.shape)
    for ties in ("first", "last"):
        check(ops, "argmax", x, axis, ties)


@pytest.mark.parametrize("shape", [(8, 1000), (3000, 40), (5, 300, 7)])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("ties", ["first", "last"])
def test_broadcast_results_and_broadcast_runs(ops, shape, step, ties):
    rows = np.random.default_rng(0).integers(0, 3, shape[1:]).astype("f4")[::step]
    x = np.broadcast_to(rows, shape)
    for axis in (0, 1, tuple(range(1, x.ndim)), None):
        check(ops, "argmax", x, axis, ties)


NEGATIVE_NAN = np.copysign(np.float32(nan), -1)
KNOWN = [
    ("argmax", np.int32([1, 7, 0, 7]), 1),
    ("argmax", np.int32([4, 4, 4, 4]), 0),
    *[(name, np.float32([5, n, 9, n]), 1) for name in NAMES[:2] for n in (nan, NEGATIVE_NAN)],
    ("argmax", np.float64([nan, 5, 3]), 0),
    ("argmax", np.float32([-inf] * 3), 0),
    ("argmax", np.int32([-(2**31)] * 3), 0),
    ("argmax", np.float16([-4, -0.5, -2]), 1),
    ("argmin", np.float16([-4, -0.5, -2]), 0),
    ("argmax", np.float32([0, 1e-44]), 1),
    ("argmax", np.float32([-0.0, 0.0]), 0),
    ("argmin", np.float32([0.0, -0.0]), 0),
    ("argmax", np.uint64([2**63 - 1, 2**63, 5]), 1),
    ("argmax", np.uint8([0, 1, 2]).view(bool), 1),
    ("nanargmax", np.float32([nan, -inf]), 1),
]


@pytest.mark.parametrize(("name", "pattern", "expected"), KNOWN)
@pytest.mark.large
def test_known_answers_alone_and_planted(ops, name, pattern, expected):
    assert getattr(ops, name)(pattern) == expected
    for start in (62, 255, 4095, 131_071, 300_000 - len(pattern)):
        # Repeating the first element leaves the pattern's winner in place, or moves it to 0.
        row = np.full(300_000, pattern[0])
        row[start : start + len(pattern)] = pattern
        assert getattr(ops, name)(row) == (start + expected if expected else 0)
    rows = np.tile(pattern, (100_001, 1))
    assert (getattr(ops, name)(rows, 1) == expected).all()
    assert (getattr(ops, name)(rows.T.copy(), 0) == expected).all()


def test_result_types(ops):
    assert type(ops.argmax([1, 3, 2])) is np.int64
    assert ops.argmax(5, axis=-1) == 0
    assert ops.argmax([2**63 + 1, 2**63 + 2, 1]) == 1
    assert ops.argmax(np.zeros((0, 5)), 1).shape == (0,)
    pair = ops.argmin([2.5, 1.5], return_values=True)
    assert (pair.values, pair.indices) == (1.5, 1)
    values = np.zeros(2)
    pair = ops.argmax([[1.0, 2.0], [4.0, 3.0]], 1, return_values=True, out=(values, None))
    assert pair.values is values
    assert (values.tolist(), pair.indices.tolist()) == ([2, 4], [1, 0])


def test_out_inside_the_input(ops):
    x = np.random.default_rng(0).integers(0, 1000, (5000, 40))
    expected = x.argmax(1)
    assert_same(ops.argmax(x, 1, out=x.reshape(-1)[-5000:]), expected)


@pytest.mark.parametrize("shape", [(3, 4), (3, 400_000), (400_000, 3)])
@pytest.mark.parametrize("axis", [0, 1])
def test_all_nan_slice(ops, shape, axis):
    x = np.ones(shape, np.float32)
    np.moveaxis(x, axis, 1)[-1] = nan
    with pytest.raises(ValueError, match=r"nanargmin: .*all-NaN.*fill_value"):
        ops.nanargmin(x, axis)
    values, indices = ops.nanargmin(x, axis, dtype="u8", fill_value=2**64 - 1, return_values=True)
    assert np.isnan(values[-1])
    assert indices[-1] == 2**64 - 1
    assert not indices[:-1].any()
