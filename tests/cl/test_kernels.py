"""Kernels keep to what a device promises, and bear data that changes and bags that are long."""

import ml_dtypes
import numpy as np
import pyopencl as cl
import pytest

import fastops as fo
from fastops.cl import engine
from fastops.cl.runtime import device, program

import kernel_tour
from arrays import assert_same

pytestmark = pytest.mark.usefixtures("opencl")
INFO = cl.kernel_work_group_info
FORMATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


@pytest.fixture
def rebuilt():
    """For tests that change what kernels are built from."""

    def forget():
        engine.forget_launches()
        program.program.cache_clear()

    forget()
    yield
    forget()


@pytest.fixture
def launches(monkeypatch):
    """The kernel and the group size of each launch."""
    seen, enqueue = [], cl.enqueue_nd_range_kernel

    def noting(queue, kernel, everyone, group, *rest):
        seen.append((kernel, group[0]))
        return enqueue(queue, kernel, everyone, group, *rest)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", noting)
    return seen


def report(monkeypatch, name, change):
    ask = cl.Kernel.get_work_group_info

    def answer(kernel, asked, where):
        return change(ask(kernel, asked, where)) if asked == name else ask(kernel, asked, where)

    monkeypatch.setattr(cl.Kernel, "get_work_group_info", answer)


def call_every_operator():
    x = np.random.default_rng(0).random((300, 500), np.float32)
    there, rows = fo.to_device(x), np.arange(300)[::-1]
    table = fo.HashTable(fo.to_device(rows), there)
    for result, expected in [
        (fo.argmax(there), np.array(x.argmax())),
        (fo.argmax(fo.to_device(x.reshape(-1, 5)), 1), x.reshape(-1, 5).argmax(1)),
        (fo.copy(there.T), x.T),
        (fo.top_k(there, 3).values, np.sort(x)[:, :-4:-1]),
        (fo.one_hot(fo.to_device(rows), 300), np.eye(300, dtype="f4")[rows]),
        (table.lookup(rows).values, x),
        (table.lookup_pooled(rows[:, None], mode="sum"), x),
    ]:
        assert_same(fo.to_host(result), expected)


@pytest.mark.long
def test_a_kernel_whose_groups_are_smaller_than_the_devices(monkeypatch, rebuilt, launches):
    report(monkeypatch, INFO.WORK_GROUP_SIZE, lambda size: 24)
    call_every_operator()
    assert {group for _, group in launches} == {16}


def test_a_kernel_that_needs_more_local_memory_than_it_declares(monkeypatch, rebuilt, launches):
    where = device.default_device()
    report(monkeypatch, INFO.LOCAL_MEM_SIZE, lambda size: size * where.local_mem_size // 5000)
    call_every_operator()
    for kernel, _ in launches:
        assert kernel.get_work_group_info(INFO.LOCAL_MEM_SIZE, where) <= where.local_mem_size


def test_a_kernel_that_never_fits(monkeypatch, rebuilt):
    report(monkeypatch, INFO.LOCAL_MEM_SIZE, lambda size: 2**40)
    with pytest.raises(fo.BackendError, match=r"copy: .*more local memory.*backend='cpu'"):
        fo.copy([1, 2], backend="opencl")


@pytest.mark.parametrize("portable", [False, True])
def test_a_split_search_is_one_launch_only_with_a_fence(launches, portable):
    queue = cl.CommandQueue(device.default_queue().context)
    limits = kernel_tour.limit(queue, portable, busy_items=1 << 18)
    x = np.full((40_000, 7), np.nan, "f4")
    x[[9, 30_000], 1:] = 5
    there = fo.to_device(x, queue)
    found = fo.nanargmax(there, 0, ties="last", fill_value=-1)
    assert fo.to_host(found).tolist() == [-1] + 6 * [30_000]
    names = [kernel.function_name for kernel, _ in launches]
    assert names == (["columns"] if limits.fence else ["columns", "join"])
    with pytest.raises(ValueError, match="NaN"):
        fo.nanargmax(there, 0)


def test_a_fence_that_does_not_build_is_done_without(monkeypatch, rebuilt, launches):
    add_to_source(monkeypatch, "argminmax/partials", "#if FENCE\n#error\n#endif\n")
    queue = cl.CommandQueue(device.default_queue().context)
    kernel_tour.limit(queue, busy_items=1 << 18, fence=device.Fence.PTX)
    assert fo.to_host(fo.argmax(fo.to_device(np.arange(10**6), queue))) == 10**6 - 1
    assert launches[-1][0].function_name == "join"


def add_to_source(monkeypatch, file, text):
    read = program.read_source
    monkeypatch.setattr(program, "read_source", lambda name: read(name) + text * (name == file))


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8"])
@pytest.mark.long
def test_elements_that_change_between_reads(monkeypatch, rebuilt, dtype):
    add_to_source(monkeypatch, "shared/scores", kernel_tour.FADING_ELEMENTS)
    kernel_tour.search_fading_elements(dtype)


def test_keys_that_change_between_reads(monkeypatch, rebuilt):
    add_to_source(monkeypatch, "shared/indices", kernel_tour.SHIFTING_KEYS)
    kernel_tour.build_from_shifting_keys()


def pooled(values, lookups, *offsets, **options):
    table = fo.HashTable(np.arange(len(values)), values)
    return table.lookup_pooled(lookups, *offsets, backend="opencl", **options)


@pytest.mark.parametrize("dtype", FORMATS)
def test_the_error_of_a_mean_does_not_grow_with_the_bag(dtype):
    tenth = np.full((1, 4), 0.1, dtype)
    mean = pooled(tenth, np.zeros((1, 10**7), "u1"), mode="mean")
    tolerance = 4 * np.finfo(dtype).eps if tenth.itemsize > 2 else 0
    np.testing.assert_allclose(mean.astype("f8"), tenth.astype("f8"), rtol=tolerance)


def test_weighted_bags_of_any_length():
    rng = np.random.default_rng(0)
    offsets = np.cumsum([0, 1, 31, 32, 33, 0, 64, 65, 3 * 10**6, 2])
    lookups, weights = rng.integers(0, 4, offsets[-1]), rng.random(offsets[-1], "f4")
    values = np.float32([0.1, 1, 7])
    terms = np.append(values, 0).astype("f8")[lookups] * weights
    sums = pooled(values, lookups, offsets, mode="sum", weights=weights)
    np.testing.assert_allclose(sums, [bag.sum() for bag in np.split(terms, offsets[1:-1])], 5e-7)


@pytest.mark.parametrize("dtype", FORMATS)
def test_long_bags_keep_infinities_and_nans(dtype):
    values = np.array([1, np.inf, -np.inf, np.nan, ml_dtypes.finfo(dtype).max], dtype)
    lookups = np.zeros((5, 200), int)
    lookups[:, 5], lookups[:, 150] = [1, 2, 1, 3, 4], [0, 2, 2, 0, 4]
    sums = pooled(values, lookups, mode="sum").astype("f8")
    np.testing.assert_array_equal(sums, [np.inf, -np.inf, np.nan, np.nan, np.inf])
