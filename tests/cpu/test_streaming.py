"""Results that are written past the cache. Here small ones are, so that every edge is cheap."""

import math
import mmap
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo
from asv_benchmarks.forcing import without_shortcuts
from fastops.cpu import engine
from fastops.cpu.runtime import launch
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared import elements
from fastops.system import memory as system

import reference
from arrays import assert_same, random_bits
from backends import Ops

BYTE = np.dtype("u1")
ROW_BYTES = st.integers(elements.MIN_STREAMED_RUN, 1200) | st.sampled_from([4096, 9001, 140_000])
OFFSETS = st.sampled_from([0, 16, 32, 48, 1, 4])
SEEDS = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.fixture(params=["cpu", "guarded_start", "guarded_end"])
def ops(request):
    """The CPU, where every result counts as large and in memory."""
    engine.forget_launches()
    with (
        without_shortcuts(),
        mock.patch.object(elements, "MIN_STREAMED_BYTES", 0),
        mock.patch.object(system, "cache_bytes", return_value=0),
        mock.patch.object(system, "is_resident", return_value=True) as asked,
    ):
        yield Ops(request.param)
    engine.forget_launches()
    assert asked.called


def fills(call, expected, offset):
    """Gives `call` an `out` that starts this far into a line, among bytes that must not change."""
    memory = np.full(expected.nbytes + 256, 0xA5, np.uint8)
    start = 64 + -memory.ctypes.data % 64 + offset
    out = np.ndarray(expected.shape, expected.dtype, memory, start)
    call(out)
    assert_same(out, expected)
    assert (memory[:start] == 0xA5).all() and (memory[start + out.nbytes :] == 0xA5).all()


@given(SEEDS, ROW_BYTES, OFFSETS, st.permutations([0, 1]), st.sampled_from([1, -1]))
def test_copies(ops, rng, width, offset, order, step):
    x = random_bits(rng, (3, 4, width + 5), BYTE)[::step, :, 2:-3].transpose(*order, 2)
    fills(lambda out: ops.copy(x, out=out), x.copy(), offset)


@given(SEEDS, ROW_BYTES, OFFSETS, st.integers(0, 1), st.integers(1, 20))
def test_takes(ops, rng, width, offset, axis, count):
    x, rows = random_bits(rng, (3, 3, width + 5), BYTE)[..., 5:], rng.integers(-3, 3, count)
    fills(lambda out: ops.take(x, rows, axis=axis, out=out), x.take(rows, axis), offset)


@given(SEEDS, ROW_BYTES, OFFSETS, st.sampled_from(["none", "row", "each"]))
def test_lookups(ops, rng, width, offset, kind):
    keys, values = np.arange(5), random_bits(rng, (5, width), BYTE)
    lookups = rng.integers(0, 8, 16)
    shape = {"none": None, "row": (width,), "each": (16, width)}[kind]
    default = shape and random_bits(rng, shape, BYTE)
    expected, _ = reference.lookup(keys, values, lookups, default)
    table = ops.HashTable(keys, values)
    fills(lambda out: table.lookup(lookups, default=default, out=(out, None)), expected, offset)


@given(
    SEEDS,
    st.sampled_from([((16,), 1100, 1), ((2, 1030), 8, 1), ((2, 4500), 4, 1), ((9000,), 272, 0)]),
    st.sampled_from(["u1", "f2", "f4", "c8", "c16", "S3"]),
    OFFSETS,
)
def test_one_hots(ops, rng, case, dtype, offset):
    shape, depth, axis = case
    indices = rng.integers(-1, depth + 1, shape)
    on, off = np.array([123, 456] if dtype != "u1" else [1, 0]).astype(dtype)
    options = {"on_value": on, "off_value": off, "axis": axis, "dtype": dtype}
    expected = reference.one_hot(indices, depth, on, off, axis)
    fills(lambda out: ops.one_hot(indices, depth, out=out, **options), expected, offset)


@pytest.mark.linux
def test_only_large_results_in_touched_pages_stream(monkeypatch):
    launched = []
    monkeypatch.setattr(system, "cache_bytes", lambda: 16 << 20)
    bind = launch.bind

    def noting(job, operands):
        if job.streams:
            return bind(job, operands)
        return lambda *_: launched.append(job.arguments.streams) or DONE

    monkeypatch.setattr(launch, "bind", noting)
    for size, touched in [(7 << 20, False), (7 << 20, True), (5 << 20, True)]:
        out = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
        if touched:
            out.fill(1)
        fo.copy(np.empty(size, np.uint8), out=out, backend="cpu")
    engine.forget_launches()
    assert launched == [False, True, False]


def test_each_shared_cache_counts_once(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "CPUS", tmp_path)
    assert system.cache_bytes.__wrapped__() == math.inf
    for number, sharing in enumerate(["0-1", "0-1", "2-3", "2-3"]):
        cache = tmp_path / f"cpu{number}/cache/index3"
        cache.mkdir(parents=True)
        (cache / "size").write_text("32768K\n")
        (cache / "shared_cpu_list").write_text(f"{sharing}\n")
    assert system.cache_bytes.__wrapped__() == 64 << 20
    (cache / "shared_cpu_list").unlink()
    assert system.cache_bytes.__wrapped__() == math.inf
