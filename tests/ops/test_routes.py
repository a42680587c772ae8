"""Every route of both back ends, forced onto small arrays whatever its cost."""

import logging
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fastops as fo
from asv_benchmarks import workloads
from asv_benchmarks.common import placed
from asv_benchmarks.forcing import ENGINES, DoesNotApplyError, forced, route_names
from asv_benchmarks.jobs import JOBS
from fastops.plan.routes import choose

import arrays
import reference
from arrays import assert_same
from backends import Ops

SMALL = 5000
TABLE_JOBS = [name for name in JOBS if re.search("letters|Fortran|contains|insert", name)]


def axis_of(draw, x):
    return draw(st.integers(0, x.ndim - 1))


def labels(draw, count, **options):
    shapes = arrays.shapes(max_rank=2, most=300, empty=False, **options)
    shape = draw(shapes | st.sampled_from([(13, 7), (3, 70)]))
    numbers = draw(arrays.generators).integers(0, count, shape)
    return draw(arrays.layouts(numbers.astype(draw(st.sampled_from(["i8", "i4", "u2"])))))


def argminmax(ops, draw):
    x = draw(arrays.comparable(min_rank=1, max_rank=3, most=SMALL, empty=False))
    axis, ties = axis_of(draw, x), draw(st.sampled_from(["first", "last"]))
    if draw(st.booleans()):  # before a short axis
        slab = draw(st.integers(9, 70)), draw(st.integers(2, 5))
        x, axis = np.resize(x, (draw(st.integers(1, 9)), *slab)), 1
    where = draw(st.none() | arrays.masks(x.shape))
    if draw(st.integers(0, 3)) == 3:  # down planes
        x, axis = np.resize(x, (draw(st.integers(2, 9)), 70)), 0
        where = draw(arrays.generators).random(x.shape) < 0.5
    found = ops.argmin(x, axis, ties=ties, where=where, fill_value=-1)
    allowed = where is None or where
    assert_same(found, reference.arg_extreme("argmin", x, axis, ties, where=allowed)[1])


def convert(ops, draw):
    x, scale = draw(arrays.comparable(max_rank=3, most=SMALL, empty=False)), 3
    if draw(st.booleans()):
        x, scale = draw(arrays.generators).integers(0, 256, (64, 3), "u1").T, [[1], [2], [3]]
    arrays.assert_same_numbers(
        ops.copy(x, dtype="f4", scale=scale), reference.convert(x, "f4", scale)
    )


def count(ops, draw):
    x, depth = labels(draw, 30, min_rank=1), draw(st.integers(1, 30))
    axis = axis_of(draw, x)
    assert_same(ops.bincount(x, depth, axis), reference.bincount([x], [depth], axis))


def copy(ops, draw):
    x = draw(arrays.movable(arrays.MOVABLE[:4], min_rank=2, max_rank=3, most=SMALL, empty=False))
    if draw(st.booleans()):  # a few channels
        x = np.ascontiguousarray(
            x.ravel()[: x.size // 3 * 3].reshape(draw(st.sampled_from([(3, -1), (-1, 3)])))
        )
    view = draw(st.sampled_from([x, x.T, x[..., :: draw(st.sampled_from([-1, 2, 3, 4]))]]))
    assert_same(ops.copy(view), view)


def gather(ops, draw):
    x = draw(arrays.movable(arrays.MOVABLE[:4], min_rank=1, max_rank=3, most=SMALL, empty=False))
    axis = axis_of(draw, x)
    indices, keys = labels(draw, x.shape[axis]), np.arange(len(x)) * draw(st.sampled_from([2, 999]))
    if (form := draw(st.sampled_from(["take", "lookup", "along", "convert"]))) == "take":
        assert_same(ops.take(x, indices, axis), x.take(indices.astype(int), axis))
    elif form == "along":
        indices = draw(arrays.generators).integers(0, x.shape[axis], x.shape)
        assert_same(ops.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))
    elif form == "convert":
        expected = reference.convert(x.take(indices.astype(int), axis), "f8")
        arrays.assert_same_numbers(ops.take(x, indices, axis, dtype="f8"), expected)
    else:
        found = ops.HashTable(keys, x).lookup(indices)
        assert_same(found.values, reference.lookup(keys, x, indices)[0])


def find(ops, draw):
    lookups = labels(draw, 99)
    keys = np.arange(draw(st.integers(1, 70))) * draw(st.sampled_from([2, 999]))
    table, rows = ops.HashTable(keys), reference.find(keys, lookups)
    with mock.patch("fastops.plan.routes.choose", choose):  # working out a short cut is a find too
        table.find(np.zeros(999, int))
    if draw(st.booleans()):
        assert_same(table.contains(lookups), rows >= 0)
    else:
        assert_same(table.find(lookups), rows)


def one_hot(ops, draw):
    depth, dtype = draw(st.integers(1, 40)), draw(st.sampled_from(arrays.MOVABLE[:4]))
    indices = labels(draw, depth + 1)
    axis, (on, off) = draw(st.integers(0, indices.ndim)), np.array([5, 2], dtype)
    if axis == indices.ndim and draw(st.booleans()):
        indices, depth, axis = indices[..., None], [depth], -1
        expected = reference.one_hot(indices[..., 0], depth[0], on, off, axis)
    else:
        expected = reference.one_hot(indices, depth, on, off, axis)
    result = ops.one_hot(indices, depth, on_value=on, off_value=off, axis=axis)
    assert_same(result, expected)


def pooled(ops, draw):
    keys, bags = np.arange(9), labels(draw, 12, min_rank=2)
    values, bounds = np.arange(27.0).reshape(9, 3), np.arange(len(bags) + 1) * bags.shape[1]
    expected = reference.pooled(keys, values, bags.ravel(), bounds, "sum", None)
    assert_same(ops.HashTable(keys, values).lookup_pooled(bags, mode="sum"), expected)


def table(ops, draw):
    keys, lookups = labels(draw, 99).ravel(), labels(draw, 99)
    if not ops.uses_opencl:
        live = fo.MutableHashTable(keys)
        assert_same(live.contains(lookups), reference.find(keys, lookups) >= 0)
    if not ops.uses_opencl and draw(st.booleans()):
        keys, lookups = keys.astype("U2"), lookups.astype("U2")
    assert_same(ops.HashTable(keys).find(lookups), reference.find(keys, lookups))


def top_k(ops, draw):
    x = draw(arrays.comparable(min_rank=1, max_rank=3, most=SMALL, empty=False))
    axis = axis_of(draw, x)
    k = draw(st.integers(1, min(x.shape[axis], 20)))
    assert_same(ops.top_k(x, k, axis=axis).indices, reference.top_k(x, k, axis, "largest"))


@pytest.mark.parametrize(
    ("backend", "route"), [(backend, name) for backend in ENGINES for name in route_names(backend)]
)
def test_a_route_is_right_wherever_it_applies(backend, route, request, monkeypatch):
    monkeypatch.setattr("fastops.tables.keys.MANY_LOOKUPS", 0)
    ops = Ops("guarded_end" if backend == "cpu" else "device")
    if ops.uses_opencl:
        request.getfixturevalue("opencl")
    check = find if route.startswith("gather.find") else globals()[route.partition(".")[0]]

    @settings(max_examples=request.config.examples(ops) // 2)
    @given(st.data())
    def agrees(data):
        try:
            with forced(backend, route) as taken:
                check(ops, data.draw)
        except DoesNotApplyError:
            taken = []
        assume(taken)  # Hypothesis fails if that never holds

    agrees()


@pytest.mark.long
@pytest.mark.parametrize("backend", ENGINES)
def test_some_benchmark_reaches_each_route(backend, caplog, opencl):
    caplog.set_level(logging.DEBUG, "fastops")
    for work in workloads.CPU + workloads.AROUND + workloads.ROUTES:
        if backend == "cpu" or work.family != "text":
            work.fastops(*placed(backend, work.data()), backend=backend)()
    for name in TABLE_JOBS if backend == "cpu" else ():
        JOBS[name]()[0]()
    fo.to_device(0).finish()
    side = "with OpenCL" if backend == "opencl" else "on the CPU"
    assert set(re.findall(rf"route (\S+) {side}", caplog.text)) >= set(route_names(backend))
