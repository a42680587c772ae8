"""Large results that take over the memory of dropped ones."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import fastops as fo
from fastops.cpu.runtime import recycling

import exercise
from arrays import assert_same
from processes import run

LARGE = recycling.FRESH_BYTES


def filled(value, size=LARGE):
    return fo.copy(np.broadcast_to(np.int64(value), size // 8), backend="cpu")


@pytest.fixture
def busy(monkeypatch):
    """Large calls count as close together until the test ends, however slow the machine is."""
    monkeypatch.setattr(recycling, "HOLD_SECONDS", 10_000)
    for _ in range(2):
        filled(0)
    yield
    recycling._shelf[recycling.DEADLINE] = 0
    while recycling._shelf[recycling.KEEPING] or recycling.spare_bytes():  # or the timer is broken
        time.sleep(0.01)


def test_a_dropped_result_serves_the_next(busy):
    assert recycling.spare_bytes()
    result = filled(1)
    assert not recycling.spare_bytes()
    assert result.flags.owndata and result.base is None and (result == 1).all()
    assert get_handler_name(result + 1) == get_handler_name() == "default_allocator"


def test_a_view_keeps_its_result_from_reuse(busy):
    views = [filled(value, LARGE + 4096 * (value * 7 % 5))[::999] for value in range(4)]
    for value in range(4, 10):
        assert (filled(value, LARGE + 4096 * (value * 7 % 5)) == value).all()
    assert [set(view) for view in views] == [{0}, {1}, {2}, {3}]


@pytest.mark.parametrize("size", [0, 8, 2 * LARGE])
def test_a_result_can_be_resized(busy, size):
    result = filled(3)
    result.resize(size // 8, refcheck=False)
    assert result.sum() == 3 * min(size, LARGE) // 8
    del result
    assert recycling.spare_bytes() == (size if size > LARGE else 0)
    assert (filled(4) == 4).all()


def test_a_very_large_result_is_not_kept(busy):
    recycling.allocate(np.empty, (recycling.MAX_SPARE_BYTES + 1,), np.dtype("u1"))
    assert not recycling.spare_bytes()


def test_one_hot_leaves_nothing_of_the_last_result(busy):
    labels = np.arange(LARGE // 4000 + 1) % 1000
    filled(-1, 2 * LARGE)
    for _ in range(2):  # in the spare block, and then with none
        result = fo.one_hot(labels, 1000, backend="cpu")
        assert_same(result, np.eye(1000, dtype="f4")[labels])


@pytest.mark.parametrize(
    ("count", "depth", "spare", "sparse"),
    [
        (LARGE // 1000, 1024, 2 * LARGE, False),
        (LARGE // 1000, 1024, LARGE, True),
        (2, LARGE, 2 * LARGE, True),
    ],
)
def test_one_hot_writes_its_zeros_only_into_a_spare_block(busy, count, depth, spare, sparse):
    filled(-1, spare)
    with mock.patch.object(recycling, "allocate", wraps=recycling.allocate) as allocate:
        result = fo.one_hot(np.zeros(count, int), depth, dtype="u1", backend="cpu")
    assert (allocate.call_args.args[0] is np.zeros) == sparse
    assert not recycling.spare_bytes()  # used or freed, so that it adds nothing to the peak
    assert np.count_nonzero(result) == np.count_nonzero(result[:, 0]) == count


def test_threads_never_share_a_block(busy):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda value: (filled(value) == value).all(), range(40)))


@pytest.mark.linux
def test_a_forked_child_keeps_nothing_of_its_parent(busy):
    def child():
        assert not recycling.spare_bytes()
        assert not recycling._shelf[recycling.KEEPING]

    exercise.in_forked_child(child)
    assert recycling.spare_bytes()


def test_one_call_keeps_nothing_and_results_outlive_the_interpreter():
    code = """
        import atexit, sys, numpy as np, fastops as fo
        from fastops.cpu.runtime import recycling
        x = np.ones(recycling.FRESH_BYTES, "u1")
        fo.copy(x)
        print(recycling.spare_bytes(), recycling._shelf[recycling.KEEPING])
        recycling.HOLD_SECONDS = 1000
        sys.kept = [fo.copy(x) for _ in range(3)]
        atexit.register(lambda: print(fo.copy(x).all()))
    """
    assert run(code).split() == ["0", "0", "True"]
