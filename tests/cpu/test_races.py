"""Inputs that change during a call: each answer may be stale, but must be a possible one."""

import contextlib
import mmap
import os
import signal

import numpy as np
import pytest

import fastops as fo

pytestmark = pytest.mark.linux

DISTURBED_ROUNDS = 500
UNWRITTEN = -7


@contextlib.contextmanager
def flickering(one, other):
    """Rounds with an array that keeps changing, until enough of them have met a change.

    A process changes it, since a thread would wait for the GIL.
    """
    x = np.ndarray(one.shape, one.dtype, mmap.mmap(-1, one.nbytes))
    x[...] = one
    changes = np.ndarray((), int, mmap.mmap(-1, 8))
    parent = os.getpid()
    writer = os.fork()
    if not writer:
        try:
            while os.getppid() == parent:
                x[...] = other if changes % 2 else one
                changes += 1
        finally:
            os._exit(0)

    def rounds():
        for _ in range(DISTURBED_ROUNDS):
            before = int(changes)
            while changes == before:
                yield x

    try:
        yield rounds()
    finally:
        os.kill(writer, signal.SIGKILL)
        os.waitpid(writer, 0)


def within(values, low, end):
    return low <= values.min() and values.max() < end


@pytest.mark.parametrize(
    ("shape", "k"), [((8, 3000), 40), ((4, 3000), 1500), ((1, 200_000), 9), ((2000, 8), 3)]
)
def test_top_k(shape, k):
    high = np.random.default_rng(0).integers(1, 1000, shape, np.int32)
    with flickering(high, -high) as rounds:
        for x in rounds:
            out = np.zeros((shape[0], k), np.int32), np.full((shape[0], k), UNWRITTEN)
            values, indices = fo.top_k(x, k, out=out, backend="cpu")
            assert within(indices, 0, shape[1])
            assert np.diff(np.sort(indices)).all()
            assert (abs(values) == np.take_along_axis(high, indices, 1)).all()


@pytest.mark.parametrize("ties", ["first", "last"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((5, 2048), 0), ((8, 3000), 1), ((3000, 3), 1), ((3001, 3), 0)]
)
def test_argmax(shape, axis, ties):
    high = np.random.default_rng(0).integers(1, 1000, shape, np.int32)
    with flickering(high, -high) as rounds:
        for x in rounds:
            assert within(fo.argmax(x, axis, ties=ties, backend="cpu"), 0, shape[axis])


@pytest.mark.parametrize("row", [(), (3,)])
def test_take(row):
    source, indices = np.full((50, *row), 5), np.arange(3000) % 50
    wild = np.where(np.arange(3000) == 2000, 2**40, indices - 50)
    with flickering(indices, wild) as rounds:
        for x in rounds:
            with contextlib.suppress(IndexError):
                assert (fo.take(source, x, 0, backend="cpu") == 5).all()


@pytest.mark.parametrize(("depth", "axis"), [(3, -1), (21, -1), (21, 0), (255, -1)])
def test_one_hot(depth, axis):
    labels = (np.arange(1000) % depth).astype(np.uint8)
    with flickering(labels, np.full_like(labels, 255)) as rounds:
        for x in rounds:
            out = np.full((1000, depth) if axis else (depth, 1000), UNWRITTEN, np.float32)
            assert within(fo.one_hot(x, depth, axis=axis, out=out, backend="cpu"), 0, 2)


def test_pooled_offsets():
    table, offsets = fo.HashTable([1], [1.0]), np.arange(3001)
    with flickering(offsets, np.where(offsets % 1000 == 999, 2**40, offsets)) as rounds:
        for x in rounds:
            with contextlib.suppress(ValueError):
                sums = table.lookup_pooled(np.ones(3000, int), x, mode="sum", backend="cpu")
                assert (sums == 1).all()


def test_keys_and_lookups():
    keys = np.arange(20_000)
    with flickering(keys, ~keys) as rounds:
        for x in rounds:
            values, hits = fo.hashtable_lookup(x, x, keys, default=-1, backend="cpu")
            assert (values == np.where(hits, keys, -1)).all()


@pytest.mark.parametrize("dtype", ["U40", "S160"])
def test_strings(dtype):
    short, long = (np.full(2000, word, "U40").view(dtype) for word in ("a", "\U0001f600" * 40))
    table = fo.HashTable(np.concatenate([short[:1], long[:1]]))
    with flickering(short, long) as rounds:
        for x in rounds:
            assert within(table.find(x), -1, 2)


def test_string_offsets():
    arrow = pytest.importorskip("pyarrow")
    table, offsets = fo.HashTable(["a"]), np.arange(3001, dtype=np.int32)
    with flickering(offsets, np.where(offsets == 999, 2**30, offsets).astype(np.int32)) as rounds:
        for x in rounds:
            with contextlib.suppress(ValueError):
                column = arrow.StringArray.from_buffers(
                    3000, *map(arrow.py_buffer, (x, b"a" * 3000))
                )
                assert within(table.find(column), -1, 1)
