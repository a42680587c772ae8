"""Searches with `where`, and of masked arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo

import arrays
import reference
from arrays import assert_same, assert_same_numbers

NAMES = ["argmax", "argmin", "nanargmax", "nanargmin"]


def check(ops, name, x, axis, where, ties="first"):
    values, indices = reference.arg_extreme(name, x, axis, ties, where=where)
    found = getattr(ops, name)(x, axis, ties=ties, where=where, fill_value=-1, return_values=True)
    assert_same(found.indices, indices)
    blank = np.array(0 if x.dtype.kind in "biu" else np.nan, x.dtype)
    assert_same_numbers(
        np.asarray(found.values, x.dtype), np.where(indices < 0, blank, values).astype(x.dtype)
    )


@given(arrays.comparable(max_rank=4, empty=False), st.sampled_from(NAMES), st.data())
def test_matches_the_reference(ops, x, name, data):
    one = st.integers(0, max(x.ndim - 1, 0))
    several = st.lists(one, min_size=1, unique=True).map(tuple)
    axis = data.draw(st.none() | one | several) if x.ndim else None
    ties = data.draw(st.sampled_from(["first", "last"]))
    check(ops, name, x, axis, data.draw(arrays.masks(x.shape)), ties)


@given(
    arrays.comparable(most=3000, empty=False),
    st.sampled_from(
        [
            (300, 2),
            (90, 7),
            (2000, 41),
            (9, 64),
            (5, 100, 3),
            (3, 9000, 2),
            (1, 2, 2051),
            (3, 9, 70),
            (1, 254, 64),
        ]
    ),
    st.sampled_from(NAMES),
    st.sampled_from(["first", "last"]),
    st.data(),
)
def test_short_rows_with_one_mask_woven_rows_and_planes(ops, numbers, shape, name, ties, data):
    where = data.draw(arrays.masks(shape[1:]))
    x = np.resize(numbers, shape)[:, :: data.draw(st.sampled_from([1, 1, -1]))]
    check(ops, name, x, 1, where, ties)
    found = getattr(ops, name)(x, 1, ties=ties, where=where, fill_value=-1, dtype="i2")
    assert_same(found, reference.arg_extreme(name, x, 1, ties, where=where)[1].astype("i2"))


@pytest.mark.parametrize("dtype", arrays.COMPARABLE, ids=str)
def test_the_worst_value_still_beats_a_masked_place(ops, dtype):
    where = np.random.default_rng(0).random((70, 300)) < 0.02
    for name, end in ("argmax", 0), ("argmin", -1):
        numbers = arrays.special_values(dtype)
        worst = np.sort(numbers[numbers == numbers].astype("f8" if dtype.kind == "V" else dtype))[
            end
        ]
        x = np.where(where, worst, np.ones((), dtype)).astype(dtype)
        for axis in 0, 1:
            check(ops, name, x, axis, where, "last" if axis else "first")


@pytest.mark.parametrize(
    ("shape", "mask", "axis"),
    [
        ((700, 362), (700, 362), 1),
        ((20_001, 18), (20_001, 18), 1),
        ((20_001, 3), (3,), 1),
        ((3, 128_256), (128_256,), 1),
        ((24, 100, 101), (24, 100, 101), 0),
        ((24, 3, 5000), (24, 1, 5000), 0),
        ((3000, 300), (3000, 1), 0),
        ((200_000, 3), (200_000, 3), 0),
        ((900, 900), (900, 900), None),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_usual_shapes(ops, shape, mask, axis, dtype):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 999, shape).astype(dtype)
    check(ops, "argmax", x, axis, rng.random(mask) < 0.3)


def test_changing_lengths(ops):
    rng = np.random.default_rng(0)
    for rows in 40, 77, 33, 90, 64, 51:
        x, where = rng.random((rows, 9), "f4"), rng.random((rows, 9)) < 0.5
        for mask in where, where[0], where[:, ::-1]:
            check(ops, "argmax", x, 1, mask)


def test_a_slice_with_no_candidate(ops):
    x, where = np.array([[1, 2], [3, 4]]), np.array([[True, False], [False, False]])
    with pytest.raises(ValueError, match=r"no candidate.*fill_value"):
        ops.argmin(x, 1, where=where)
    with pytest.raises(ValueError, match="no candidate"):
        ops.argmax(np.ones((3, 500), "f4"), 0, where=np.tile(np.arange(500) != 333, (3, 1)))
    assert_same(ops.argmax(x, 1, where=where, fill_value=255, dtype="u1"), np.uint8([0, 255]))
    dates = ops.argmax(x.astype("M8[D]"), 1, where=where, fill_value=-1, return_values=True).values
    assert_same(dates, np.array([1, "NaT"], "M8[D]"))


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_the_nan_pair_skips_the_places_of_a_masked_array(ops, dtype):
    rng = np.random.default_rng(0)
    data, (hidden, where) = (
        rng.integers(0, 3, (6, 500)).astype(dtype),
        rng.random((2, 6, 500)) < 0.6,
    )
    masked = np.ma.array(data, mask=hidden)
    variable = type("Variable", (), {"__array__": lambda *_, **__: masked})()
    for x, options, allowed in [
        (masked, {}, ~hidden),
        (variable, {"where": where}, where & ~hidden),
    ]:
        for axis in 0, 1:
            expected = reference.arg_extreme("nanargmin", data, axis, where=allowed)[1]
            assert_same(ops.nanargmin(x, axis, fill_value=-1, **options), expected)
    assert ops.nanargmax(np.ma.array([1, 3, 2])) == 1
    with pytest.raises(TypeError, match="nanargmax"):
        ops.argmax(masked)


def test_bad_masks():
    x = np.ones((2, 3))
    with pytest.raises(TypeError, match="must be bool"):
        fo.argmax(x, where=np.ones(3, "u1"))
    for shape in (2,), (1, 2, 3):
        with pytest.raises(ValueError, match="must broadcast"):
            fo.argmax(x, where=np.ones(shape, bool))
