"""Calls from threads with small stacks. As a script, this tours every kernel on one."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastops as fo
from asv_benchmarks.forcing import forced
from fastops.cpu import engine
from fastops.cpu.compiler import internals, intrinsics, workspace
from fastops.cpu.runtime import library

from processes import TWO_THREADS, finish, run, start


def tour():
    rng = np.random.default_rng(0)
    x, ids = rng.random((1024, 1024), np.float32), rng.integers(0, 1024, 100_000)
    image, words = rng.integers(0, 9, (512, 1024, 3), np.uint8), ids.astype(str)
    for searched, axis in (x, None), (x, 0), (x, 1), (x.reshape(-1, 4), 1):
        fo.argmax(searched, axis, return_values=True)
    for copied in x.T, x[1:, 1:], image[..., ::-1], x.reshape(8, -1).T:
        fo.copy(copied)
    for depth, axis in (2, -1), (21, -1), (21, 0), (300, -1):
        fo.one_hot(ids[:20_000], depth, axis=axis)
    for source in x[0], x[:, :8], x.T, x.reshape(4, 512, 512).transpose(0, 2, 1):
        fo.take(source, ids[: 2**22 // source[0].size] % len(source), 0)
    for keys in ids, words:
        table = fo.HashTable(keys, x.reshape(-1, 8)[: len(keys)])
        table.find(keys)
        table.lookup(keys)
        table.lookup_pooled(keys.reshape(-1, 100), mode="sum")
    for length in 500, 600, 700:
        fo.argmax(x[:length], 1)
    table, live = fo.HashTable(ids[:99], x[0, :99]), fo.MutableHashTable(ids)
    table.lookup(ids), table.contains(ids), table.lookup(ids.reshape(400, -1).T), live.remove(ids)
    fo.take(image[0, :9, 0], image.ravel())
    fo.copy(image.T, scale=2), fo.copy(x.T, dtype="f8"), fo.take(x, ids[:999], 0, dtype="f2")
    fo.take_along_axis(x, ids[:10_240].reshape(1024, 10)), fo.one_hot(image, [9, 9, 9])
    fo.argmax(x, 0, where=x > 0.5), fo.argmax(x, 1, where=x > 0.5)
    fo.bincount(image, 9), fo.bincount(image, 99), fo.bincount(image[:9], 9, 0)
    with forced("cpu", "gather.planes"):  # whether these two pay depends on the vector width
        fo.take_along_axis(x[:9], ids[None, :1024] % 9, 0)
    with forced("cpu", "argminmax.woven"):
        fo.argmax(x.reshape(-1, 128, 2), 1)
    fo.take_along_axis(x, ids[:1024, None]), fo.copy(image.transpose(2, 0, 1))
    fo.argmax(x[:9], 0, where=x[:9] > 0.5, fill_value=0), fo.copy(x[:, ::2])
    fo.top_k(x, 500)
    fo.top_k(x.reshape(-1, 8), 2)
    for _ in range(3):
        fo.copy(np.broadcast_to(x, (9, *x.shape)))


def test_every_kernel_leaves_room_for_its_callers():
    """The promise is 64 kB. This is the least that Python 3.14 gives a thread."""
    assert finish(start(__file__, 52 << 10, **TWO_THREADS)).split() == ["toured"]


@pytest.mark.long
def test_a_cold_cache(tmp_path):
    code = """
        import threading, numpy as np, fastops as fo
        threading.stack_size(64 << 10)
        x = np.arange(2**20, dtype=np.float32).reshape(1024, 1024)
        thread = threading.Thread(target=lambda: print((fo.copy(x.T) == x.T).all()))
        thread.start()
        thread.join()
        print(threading.stack_size())
    """
    assert run(code, NUMBA_CACHE_DIR=tmp_path, **TWO_THREADS).split() == ["True", "65536"]


def test_scratch_that_outgrows_its_place_is_refused():
    scratch, call = intrinsics.scratch, intrinsics.call

    def kernel(routine):
        return call(routine, (scratch(3000), scratch(3000)))

    with pytest.raises(RuntimeError, match="6000 bytes on the stack"):
        internals.optimised("kernel", kernel)
    with pytest.raises(ValueError, match="do not fit"):
        workspace.carver(workspace.WORKSPACE_BYTES, 1)


if __name__ == "__main__":
    threading.stack_size(int(sys.argv[1]))
    with ThreadPoolExecutor(1) as small:
        for count in 1, 2:
            fo.set_num_threads(count)
            small.submit(tour).result()
    print(
        "toured",
        *{kernel.name for kernel in engine.kernels()} - {kernel for kernel, *_ in library._linked},
    )
