"""What is remembered of one call never gives another a wrong result, or spares it an error."""

import gc
import logging
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastops as fo
from fastops.cpu import engine
from fastops.plan.argminmax import plan_argminmax

import arrays
import reference
from arrays import assert_same
from backends import Ops
from guards import guarded_copy

LONGEST = 4200
BOUNDARIES = [2**bit + offset for bit in range(13) for offset in (-1, 0, 1)]
LENGTHS = st.lists(st.sampled_from(BOUNDARIES) | st.integers(0, LONGEST), min_size=6, max_size=12)
ROWS = st.lists(st.sampled_from([1, 2, 3, 8, 21, 70]), min_size=1, max_size=2).map(tuple)
DTYPES = st.sampled_from(["f4", "u1", "f2", ">i4", "f8"])


@pytest.fixture(scope="module", params=["cpu", pytest.param("device", marks=pytest.mark.long)])
def ops(request):
    """The guarded back ends take no shortcuts, so these tests guard their inputs themselves."""
    if request.param == "device":
        request.getfixturevalue("opencl")
    return Ops(request.param)


def prefixes(whole, lengths, step=1):
    """Views of one class, each ending at an unreadable page."""
    return [guarded_copy(whole[::step][:length], at_end=step > 0) for length in lengths]


@settings(max_examples=75)
@given(LENGTHS, ROWS, DTYPES, st.sampled_from([1, 1, 2, -1]), arrays.generators)
def test_searches_and_copies(ops, lengths, row, dtype, step, rng):
    whole = rng.integers(0, 9, (LONGEST // (1 + row[0] * row[-1] // 500), *row)).astype(dtype)
    axis, k = int(rng.integers(0, whole.ndim)), min(row[-1], 3)
    for x in prefixes(whole, lengths, step):
        assert_same(ops.copy(x[:, ::-1]), x[:, ::-1])
        assert_same(ops.top_k(x, k).indices, reference.top_k(x, k, -1, "largest"))
        if not x.shape[axis]:
            with pytest.raises(ValueError, match="empty"):
                ops.argmax(x, axis)
            continue
        found = ops.argmax(x, axis, ties="last", return_values=True)
        for actual, expected in zip(
            found, reference.arg_extreme("argmax", x, axis, "last"), strict=True
        ):
            assert_same(actual, expected)


@settings(max_examples=75)
@given(LENGTHS, ROWS, st.sampled_from([(), (), (3,)]), st.integers(1, 300), arrays.generators)
def test_indices_and_keys(ops, lengths, row, bag, depth, rng):
    values = rng.integers(0, 9, (depth, *row[1:])).astype("f4")
    keys, whole = np.arange(depth) * 2, rng.integers(0, depth, (LONGEST, *bag))
    table, axis = ops.HashTable(keys, values), int(rng.integers(0, whole.ndim + 1))
    for ids in prefixes(whole, lengths):
        assert_same(ops.take(values, ids, 0), values[ids])
        assert_same(
            ops.one_hot(ids, depth, axis=axis),
            reference.one_hot(ids, depth, 1, np.float32(0), axis),
        )
        assert_same(table.find(ids), reference.find(keys, ids))
        for default in None, np.float32(7), values[ids]:
            expected = reference.lookup(keys, values, ids, default)
            for actual, wanted in zip(table.lookup(ids, default=default), expected, strict=True):
                assert_same(actual, wanted)
        if bag:
            sums = reference.lookup(keys, values, ids)[0].sum(1)
            assert_same(table.lookup_pooled(ids, mode="sum"), sums)


@settings(max_examples=50)
@given(LENGTHS, arrays.generators)
def test_bad_data_is_found_in_every_piece_and_nowhere_else(ops, lengths, rng):
    ids, rows = np.zeros(LONGEST + 2, int), np.ones((LONGEST + 2, 5), "f4")
    for length in filter(None, lengths):
        for place in length, int(rng.integers(length)), length - 1:
            ids[place], rows[place] = 9, np.nan
            for call, error in [
                (lambda n: ops.take(rows[-5:], ids[:n], 0), IndexError),
                (lambda n: ops.one_hot(ids[:n], 5, out_of_range="raise"), IndexError),
                (lambda n: ops.nanargmax(rows[:n], 1), ValueError),
            ]:
                call(length // 2 * (place >= length // 2))  # so that the next length is a new one
                if place < length:
                    with pytest.raises(error, match=rf"\[{place}\] is 9|all-NaN"):
                        call(length)
                else:
                    assert len(call(length)) == length
            ids[place], rows[place] = 0, 1


def test_a_thousand_lengths_need_a_plan_for_each_power_of_two(ops):
    x = np.random.default_rng(0).random((1024, 37))
    with mock.patch("fastops.plan.argminmax.ordering", wraps=fo.plan.argminmax.ordering) as planned:
        for length in np.random.default_rng(0).permutation(range(1, 1001)):
            assert_same(ops.argmin(x[:length], 1), x[:length].argmin(1))
    assert planned.call_count <= 2 * 11


def test_a_good_argument_does_not_let_its_bad_twin_in():
    x, ids = np.ones((3, 4)), np.arange(2)
    for call in [
        lambda n: fo.argmax(x, n),
        lambda n: fo.argmax(x, 0, keepdims=n),
        lambda n: fo.argmax(x, (n,)),
        lambda n: fo.take(x, ids, n),
        lambda n: fo.top_k(x, n),
        lambda n: fo.one_hot(ids, n),
        lambda n: fo.one_hot(ids, 3, axis=n),
        lambda n: fo.strided_slice(x, [0], [2], end_mask=n),
        lambda n: fo.strided_slice(x, [n], [2]),
    ]:
        for _ in range(3):
            call(1)
        with pytest.raises(TypeError):
            call(1.0)


def test_a_shortcut_keeps_the_callers_dtype_and_gives_scalars():
    for note in range(4):
        x = np.arange(5).astype(np.dtype("f4", metadata={"note": note}))
        assert fo.copy(x).dtype.metadata == {"note": note}
        value, index = fo.argmax(x, return_values=True)
        assert (type(value), type(index), index) == (np.float32, np.int64, 4)


def test_a_shortcut_leaks_no_reference():
    x, bad = np.ones((3, 4), np.dtype("f4", metadata={})), np.full((3, 4), np.nan)

    def counts(calls):
        for _ in range(calls):
            fo.top_k(x, 2), fo.argmax(x, return_values=True), fo.copy(x[:2]), fo.copy(x[:1])
            with pytest.raises(ValueError, match="NaN"):
                fo.nanargmax(bad, 1, return_values=True)
        gc.collect()
        return [sys.getrefcount(one) for one in (x, x.dtype, bad, bad.dtype)]

    assert counts(5) == counts(100)


def test_a_remembered_call_is_logged_once_logging_is_on(caplog):
    for _ in range(3):
        fo.argmax(np.ones(7))
    caplog.set_level(logging.DEBUG, "fastops")
    fo.argmax(np.ones(7))
    assert "argmax takes the route argminmax." in caplog.text


def test_routes_are_weighed_once_for_shapes_that_are_alike():
    plans = [
        plan_argminmax(
            (n, 90),
            (360, 4),
            np.dtype("f4"),
            "argmax",
            0,
            False,
            np.dtype("i8"),
            "first",
            False,
            None,
        )
        for n in range(70, 120)
    ]
    engine.forget_launches()
    with mock.patch.object(engine.routes, "choose", wraps=engine.routes.choose) as weighed:
        assert len(set(map(engine.route_of, plans))) == weighed.call_count == 1
