"""Device arrays, queues, limits and failures."""

import logging
import pickle
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.characterize
import pyopencl.tools
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastops as fo
from fastops.cl import engine
from fastops.cl.runtime import device, launch, program, queues, transfer
from fastops.dispatch import choice

import arrays
import exercise
import kernel_tour
from arrays import assert_same
from backends import device_view
from processes import run

pytestmark = pytest.mark.usefixtures("opencl")
X = np.random.default_rng(0).random((300, 500), np.float32)


@pytest.fixture
def new_queue():
    return lambda **options: cl.CommandQueue(device.default_queue().context, **options)


@pytest.fixture
def fresh_launches():
    """For tests that change what launches are prepared from."""
    engine.forget_launches()
    yield
    engine.forget_launches()


@given(arrays.movable(), st.data())
@pytest.mark.long
def test_transfers_take_any_view(x, data):
    sent = fo.to_device(x)
    assert sent.flags.c_contiguous
    assert_same(fo.to_host(sent), x)
    out = data.draw(arrays.layouts(np.zeros(x.shape, x.dtype), writable=True))
    assert fo.to_host(device_view(x), out=out) is out
    assert_same(out, x)


@pytest.mark.parametrize("shape", [(7_000_003,), (3, 2_500_000), (2500, 3001)])
def test_transfers_in_many_pieces(shape):
    x = np.random.default_rng(0).random(shape)[..., ::-1]
    assert x.nbytes > transfer.SLOTS * transfer.PIECE_BYTES
    sent, expected = fo.to_device(x), x.copy()
    x[...] = 0
    assert_same(fo.to_host(sent), expected)
    assert_same(fo.to_host(sent, out=np.empty(shape, order="F")), expected)


def test_results_live_where_the_inputs_live():
    there, table = fo.to_device(X), fo.HashTable([5, 7], X[:2])
    for result in [
        fo.argmax(there),
        fo.take(there, [1, 2], 0),
        fo.take(X, fo.to_device([1, 2]), 0),
        fo.copy(X, out=there),
        *table.lookup(fo.to_device([7])),
        *table.to_device().lookup([7]),
        *table.lookup([9], default=there[0]),
        *fo.hashtable_lookup([7], fo.to_device([5, 7]), X[:2]),
    ]:
        assert isinstance(result, cl.array.Array)
        assert result.queue == there.queue
    assert type(fo.copy(X, backend="opencl")) is np.ndarray
    assert_same(fo.copy(there[1:3], out=np.empty((2, 500), "f4")), X[1:3])


def test_a_chain_does_not_wait_for_the_device(new_queue):
    queue = new_queue()
    x, keys = fo.to_device(X, queue), fo.to_device(np.arange(500), queue)

    def chain():
        labels = fo.argmax(fo.strided_slice(x, [0], [300], [2]), 1)
        rows = fo.HashTable(keys, keys).lookup(labels, default=-1).values
        return fo.take(fo.one_hot(rows, 500), np.arange(150), 0)

    chain()  # builds the kernels
    gate = cl.UserEvent(queue.context)
    x.add_event(gate)
    with ThreadPoolExecutor(1) as pool:
        try:
            result = pool.submit(chain).result(timeout=120)  # only a hang takes that long
            assert result.events[0].command_execution_status != cl.command_execution_status.COMPLETE
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
    assert_same(fo.to_host(result), np.eye(500, dtype="f4")[X[::2].argmax(1)])


@pytest.mark.parametrize("out_of_order", [False, True])
def test_two_queues(new_queue, out_of_order):
    first = new_queue()
    second = new_queue(
        properties=out_of_order * cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    )
    results = []
    for turn in range(30):
        # Each temporary goes back to the first queue's pool while the second may still read it.
        rows = fo.to_device(np.arange(300)[::-1], second)
        results.append(
            fo.argmax(
                fo.take(fo.copy(fo.to_device(X + turn, first)), rows, 0), None, return_values=True
            ).values
        )
        assert results[-1].queue == second
    assert [fo.to_host(result) for result in results] == [(X + turn).max() for turn in range(30)]


@pytest.mark.long
def test_many_threads():
    table = fo.HashTable(exercise.KEYS, exercise.X[:, :8])
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: exercise.everything(table, backend="opencl"), range(24))
        assert set(answers) == {"right"}


def test_threads_take_turns_on_each_queue(new_queue, monkeypatch):
    """NVIDIA's driver crashes otherwise."""
    busy = defaultdict(threading.Lock)

    def alone(command):
        def checked(queue, *arguments, **options):
            assert busy[queue].acquire(blocking=False)
            time.sleep(1e-4)
            try:
                return command(queue, *arguments, **options)
            finally:
                busy[queue].release()

        return checked

    for name in ("enqueue_copy", "enqueue_nd_range_kernel", "enqueue_barrier"):
        monkeypatch.setattr(cl, name, alone(getattr(cl, name)))
    monkeypatch.setattr(cl.CommandQueue, "flush", alone(cl.CommandQueue.flush))
    rows = np.arange(3000)[::-1] % 300

    def take(queue, other):
        return fo.to_host(fo.take(fo.to_device(X, queue), fo.to_device(rows, other), 0))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(3):  # more queues than keep their pinned memory
            pair = [new_queue(), new_queue()]
            for taken in pool.map(take, pair * 4, pair * 2 + pair[::-1] * 2):
                assert_same(taken, X[rows])


def test_a_device_table_is_a_snapshot_and_pickles():
    values = np.array([1.5, 2.5])
    table = fo.HashTable([5, 7], values).to_device()
    values[:] = 0
    assert fo.to_host(table.lookup([7, 2**70]).values).tolist() == [2.5, 0]
    assert pickle.loads(pickle.dumps(table)).lookup([5]).values.tolist() == [1.5]


def test_a_shape_of_numpy_integers():
    there = fo.to_device(X[:7, :9])
    odd = cl.array.Array(
        there.queue,
        np.int32([9, 7]),
        "f4",
        data=there.base_data,
        strides=np.int32([4, 36]),
        events=there.events,
    )
    assert_same(fo.to_host(fo.argmax(odd, 0)), X[:7, :9].argmax(1))
    assert_same(fo.to_host(odd), X[:7, :9].T)
    assert_same(fo.to_host(fo.copy(X[:9, :7], out=odd)), X[:9, :7])


def test_contiguous_copies_at_offsets():
    there, out = fo.to_device(X), fo.to_device(np.zeros_like(X))
    assert_same(fo.to_host(fo.strided_slice(there[3:], [2], [9])), X[5:12])
    fo.copy(there[:7], out=out[4:11])
    assert_same(fo.to_host(out), np.pad(X[:7], [(4, 289), (0, 0)]))


def test_shared_virtual_memory():
    queue = device.default_queue()
    if not cl.characterize.has_coarse_grain_buffer_svm(queue.device):
        pytest.skip("the device has none")
    allocator = cl.tools.SVMAllocator(queue.context, queue=queue)
    x, rows = (cl.array.to_device(queue, a, allocator) for a in (X, np.arange(300)[::-1].copy()))
    assert_same(fo.to_host(x[2:200]), X[2:200])
    assert_same(fo.to_host(fo.take(x, rows[3:9], 0)), X[::-1][3:9])
    with pytest.raises(IndexError, match="is 296"):
        fo.take(x[:5], rows[3:9], 0)
    assert_same(fo.to_host(fo.copy(fo.to_device(X + 1), out=x)), X + 1)


def test_a_buffer_that_the_host_cannot_read():
    queue, rows = device.default_queue(), np.array([2, 0, 1])
    flags = cl.mem_flags.HOST_NO_ACCESS | cl.mem_flags.COPY_HOST_PTR
    there = cl.array.Array(queue, 3, rows.dtype, data=cl.Buffer(queue.context, flags, hostbuf=rows))
    assert_same(fo.to_host(there), rows)
    assert_same(fo.to_host(fo.take(X, there, 0)), X[rows])


def test_queues_that_were_closed_leave_quietly(new_queue, recwarn):
    for _ in range(40):  # more than keep their state
        with new_queue() as queue:
            fo.to_device([], queue)
    assert not recwarn


def test_one_kernel_serves_views_at_other_offsets():
    there = fo.to_device(X)
    for row in 0, 0, 4, 4, 8, 0:
        assert_same(fo.to_host(fo.argmax(there[row : row + 9], 1)), X[row : row + 9].argmax(1))


def test_bad_device_arguments():
    there = fo.to_device(X)
    with pytest.raises(fo.BackendError, match=r"argmax: .*'cpu'.*to_host"):
        fo.argmax(there, backend="cpu")
    with pytest.raises(ValueError, match=r"copy: .*outside its buffer"):
        fo.copy(cl.array.Array(there.queue, (10**7,), "f4", data=there.base_data))
    with pytest.raises(fo.BackendError, match="no queue"):
        fo.copy(there.with_queue(None))
    with pytest.raises(TypeError, match=r"begin.*integers"):
        fo.strided_slice(there, fo.to_device([0]), [1])
    with pytest.raises(TypeError, match="to_host: d must be"):
        fo.to_host(X)
    with pytest.raises(TypeError, match="to_device: queue"):
        fo.to_device(X, "gpu")
    foreign = fo.to_device([0], cl.CommandQueue(cl.Context([there.queue.device])))
    with pytest.raises(fo.BackendError, match=r"different.*contexts"):
        fo.take(there, foreign, 0)
    assert_same(fo.to_host(fo.take(there, fo.to_device(foreign, there.queue), 0)), X[:1])


@pytest.mark.long
@pytest.mark.parametrize(("group", "local_bytes"), [(1, 512), (2, 512), (8, 2048), (32, 8192)])
def test_small_limits(new_queue, group, local_bytes):
    queue = new_queue()
    kernel_tour.limit(queue, group=group, local_bytes=local_bytes, argument_bytes=256)
    kernel_tour.run(queue)


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("portable", [False, True])
def test_searches_split_as_on_a_large_gpu(new_queue, portable, dtype):
    queue, rng = new_queue(), np.random.default_rng(0)
    kernel_tour.limit(queue, portable, busy_items=1 << 18)
    # Each needs more partials than the one before, and the second round finds it used.
    for shape in [(1, 300_000, 1), (3, 20_000, 5), (1, 9000, 203), (1, 40_000, 128)] * 2:
        x = rng.integers(0, 100, shape).astype(dtype)
        x.flat[rng.integers(0, x.size, 500)] = 100
        assert_same(fo.to_host(fo.argmax(fo.to_device(x, queue), 1)), x.argmax(1))


@pytest.mark.long
def test_offsets_of_64_bits(monkeypatch, fresh_launches):
    monkeypatch.setattr(launch, "NARROW_REACH", 0)
    kernel_tour.run()


def test_a_failed_build(monkeypatch, fresh_launches):
    read = program.read_source
    monkeypatch.setattr(program, "read_source", lambda name: "not OpenCL C\n" + read(name))
    program.program.cache_clear()
    with pytest.raises(fo.BackendError, match=r"argmax: .*could not build.*backend='cpu'"):
        fo.argmax(X, backend="opencl")


def test_an_array_beyond_the_device_limit():
    with pytest.raises(fo.BackendError, match=r"one_hot: .*does not fit"):
        fo.one_hot(fo.to_device([1]), 10**12)


def no_memory(state, size):
    raise cl.MemoryError("MEM_OBJECT_ALLOCATION_FAILURE")


def test_a_full_device(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queues.QueueState, "allocate", no_memory)
        with pytest.raises(fo.BackendError, match=r"copy: .*out of memory"):
            fo.copy(X, backend="opencl")
    assert_same(fo.copy(X, backend="opencl"), X)


@pytest.fixture
def offloading(monkeypatch, caplog):
    """Makes "auto" treat a small table as large, and the test device as an accelerator."""
    monkeypatch.setattr(choice, "OFFLOAD_INDEX_BYTES", 0)
    monkeypatch.setattr(choice, "OFFLOAD_LOOKUPS", 1000)
    monkeypatch.setattr(choice, "OFFLOAD_THREADS", 10**6)
    monkeypatch.setattr(choice, "_why_no_accelerator", lambda: None)
    caplog.set_level(logging.DEBUG, "fastops")


def test_auto_probes_on_the_device_and_gathers_on_the_host(offloading, caplog):
    values, lookups = X.copy(), np.arange(2000)
    table = fo.HashTable(np.arange(300), values)
    assert "OpenCL" not in caplog.text
    for _ in range(2):
        rows, hits = table.lookup(lookups, default=-1)
        assert_same(rows[:300], values)
        assert (rows[300:] == -1).all() and hits.sum() == 300
        values += 1
    assert "HashTable.lookup runs with OpenCL" in caplog.text
    assert table.contains(lookups, out=np.empty(4000, bool)[::2]).sum() == 300
    caplog.clear()
    table.find(lookups[:999])
    assert caplog.messages[0] == "HashTable.find runs on the CPU: the data is on the host"


def test_auto_survives_a_full_device(offloading, monkeypatch, caplog):
    monkeypatch.setattr(queues.QueueState, "allocate", no_memory)
    assert fo.HashTable(np.arange(300)).contains(np.arange(2000)).sum() == 300
    assert "runs on the CPU" in caplog.messages[-2] and "out of memory" in caplog.messages[-2]


def test_build_options_cannot_flush_subnormals():
    code = """
        import numpy as np, fastops as fo
        x = np.zeros(4096, "f4")
        x[77] = 1e-45
        print(fo.argmax(x, backend="opencl"))
    """
    assert run(code, PYOPENCL_BUILD_OPTIONS="-cl-denorms-are-zero").split()[-1] == "77"
