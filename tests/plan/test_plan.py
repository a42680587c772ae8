"""The plan layer, with no back end."""

import itertools

import numpy as np
import pytest
from hypothesis import given

from fastops.plan import table
from fastops.plan.argminmax import plan_argminmax
from fastops.plan.copy import plan_copy, plan_strided_slice
from fastops.plan.ordering import ordering
from fastops.plan.window import Axis, c_strides, in_memory_order, span, window_of

import arrays
from processes import run

U8, F32, I64 = map(np.dtype, ("u1", "f4", "i8"))


def offsets(window, source=0, target=0):
    return [
        (
            source + sum(i * axis.source for i, axis in zip(position, window, strict=True)),
            target + sum(i * axis.target for i, axis in zip(position, window, strict=True)),
        )
        for position in itertools.product(*(range(axis.extent) for axis in window))
    ]


@given(arrays.movable(most=300, empty=False))
def test_windows_visit_the_same_elements(x):
    axes = tuple(map(Axis, x.shape, x.strides, c_strides(x.shape)))
    window = window_of(x.shape, x.strides, c_strides(x.shape))
    assert offsets(window) == offsets(axes)
    assert all(axis.extent > 1 for axis in window)

    upward, source, target = in_memory_order(axes)
    assert sorted(offsets(upward, source, target)) == sorted(offsets(axes))
    assert all(axis.source >= 0 for axis in upward)
    assert tuple(
        x.ctypes.data + n for n in span(window, x.itemsize)
    ) == np.lib.array_utils.byte_bounds(x)


def test_a_crop_collapses_to_runs():
    plan = plan_strided_slice(
        (8, 100, 200, 3), (60000, 600, 3, 1), U8, (0, 10), (8, 90), None, (0,) * 5
    )
    assert (plan.window, plan.item, plan.offset) == ((Axis(8, 60000, 48000),), 48000, 6000)
    assert plan.results[0].shape == (8, 80, 200, 3)


def test_a_fortran_reduction_reads_in_memory_order_and_counts_in_c_order():
    plan = plan_argminmax((3, 5), (4, 12), F32, "argmax", None, False, I64, "first", False, None)
    assert (plan.kept, plan.reduced) == ((), (Axis(5, 12, 1), Axis(3, 4, 5)))


def test_plans_are_cached_and_immutable():
    plan = plan_copy((2, 3), (3, 1), U8)
    assert plan_copy((2, 3), (3, 1), U8) is plan
    with pytest.raises(AttributeError):
        plan.offset = 1


@pytest.mark.parametrize("dtype", arrays.COMPARABLE, ids=str)
@pytest.mark.parametrize("smallest", [False, True])
def test_keys_keep_the_order(dtype, smallest):
    order, values = ordering("argmax", dtype, smallest, True), arrays.special_values(dtype)

    def key(v):
        if not order.floating:
            return (v + order.bias) ^ order.flip
        m = v & order.magnitude
        return order.nan_score if m > order.infinity else (-m if v < 0 else m) ^ order.flip

    def rank(value):
        number = int(value) if dtype.kind in "biu" else float(value)
        return (1, 0) if number != number else (0, -number if smallest else number)

    keys = [key(v) for v in values.view(f"i{dtype.itemsize}").tolist()]
    assert max(keys) == order.ceiling
    for (k, a), (m, b) in itertools.product(zip(keys, values, strict=True), repeat=2):
        assert (k < m) == (rank(a) < rank(b))


@pytest.mark.parametrize("keys", [0, 1, 5, 6, 1000, 26_886, 26_887, 10**6, table.MAX_KEYS])
def test_an_index_has_whole_groups_with_room_to_spare(keys):
    layout = table.Hashing(table.bucket_count(keys), keys, True)
    assert layout.buckets % (layout.group_mask + 1) == 0
    assert keys <= 0.66 * table.SLOTS * layout.buckets


def test_inference_needs_no_back_end():
    code = """
        import sys, fastops as fo
        print(fo.infer.argmax((4, 5), 1, keepdims=True), fo.infer.one_hot((4,), 3, axis=0))
        print({"numba", "llvmlite", "pyopencl"} & set(sys.modules))
    """
    assert run(code).splitlines() == ["(4, 1) (3, 4)", "set()"]
