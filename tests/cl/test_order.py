"""Reads and writes are ordered across queues, and memory outlives the commands that use it."""

import contextlib
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import Array

import fastops as fo
from fastops.cl.runtime import device, queues, recycling

from arrays import assert_same

pytestmark = [
    pytest.mark.usefixtures("loaded_kernels"),
    pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning"),  # of PyOpenCL's own kernels
]
OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
X = np.arange(64, dtype="f4").reshape(8, 8)
ROWS = np.arange(8)[::-1].copy()


def table_of(values):
    return fo.HashTable(np.arange(8), values)


def on(queue, host):
    return fo.to_device(host, queue)


# What the array holds, and a call that reads it on its queue without waiting for the device.
READERS = {
    "copy": (X, fo.copy),
    "view": (X, lambda x: fo.copy(x[1:].T)),
    "to_device": (X, fo.to_device),
    "argmax": (X, lambda x: fo.argmax(x, 1)),
    "top_k": (X, lambda x: fo.top_k(x, 2).values),
    "take": (X, lambda x: fo.take(x, ROWS, 0)),
    "one_hot": (ROWS, lambda x: fo.one_hot(x, 8)),
    "keys": (ROWS, lambda x: fo.HashTable(x).find(np.arange(8))),
    "lookups": (ROWS, lambda x: table_of(X).lookup(x).values),
    "values": (X, lambda x: table_of(x).lookup(ROWS).values),
    "default": (X, lambda x: table_of(X).lookup(ROWS + 8, default=x).values),
    "weights": (X, lambda x: table_of(X).lookup_pooled(X.astype(int), mode="sum", weights=x)),
}
each_reader = pytest.mark.parametrize(("host", "read"), READERS.values(), ids=READERS)


def new_queue(properties=0):
    return cl.CommandQueue(device.default_queue().context, properties=properties)


@pytest.fixture
def loaded_kernels(opencl):
    """To load a kernel, NVIDIA's driver waits for every queue, so none may be stalled then."""
    x = on(new_queue(), X)
    fo.to_host(fo.copy(x[::-1], out=fo.copy(x)).T)


@contextlib.contextmanager
def stalled(queue):
    """Nothing that is enqueued from here on starts before the block ends."""
    gate = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, [gate])
    try:
        yield
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)


def let_run(queue):
    """Gives commands that wait for nothing their chance, where `finish` would hang."""
    queue.flush()
    other = new_queue()
    for _ in range(5):
        fo.to_host(fo.copy(on(other, X)))


@each_reader
def test_a_buffer_is_not_reused_while_another_queue_reads_it(host, read):
    a, b = new_queue(), new_queue()
    expected = fo.to_host(read(on(b, host)))
    x = on(a, host)
    with stalled(b):
        y = read(x.with_queue(b))
        del x
        assert not fo.to_host(on(a, 0 * host)).any()
    assert_same(fo.to_host(y), expected)


def test_a_buffer_is_reused_once_the_other_queue_is_done():
    a, b = new_queue(), new_queue()
    x = on(a, X)
    handle = x.base_data.int_ptr
    with stalled(b):
        fo.copy(x.with_queue(b))
        del x
        second = on(a, X)
        assert second.base_data.int_ptr != handle
    b.finish()
    assert on(a, X).base_data.int_ptr == handle


def test_a_crowded_pool_waits_for_a_busy_buffer(monkeypatch):
    monkeypatch.setattr(recycling, "CROWDED_SHARE", 0)
    a = new_queue()
    x, gate = on(a, X), cl.UserEvent(a.context)
    handle = x.base_data.int_ptr
    x.add_event(gate)
    del x
    threading.Timer(0.1, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    assert on(a, X).base_data.int_ptr == handle
    assert gate.command_execution_status == cl.command_execution_status.COMPLETE


def test_trimming_the_pool_forgets_no_live_buffer(monkeypatch):
    monkeypatch.setattr(recycling, "SPARE_SHARE", -1)
    a, b = new_queue(), new_queue()
    x = on(a, X)
    on(a, np.zeros(queues.LARGE_BUFFER, "u1"))
    with stalled(b):
        y = fo.copy(x.with_queue(b))
        del x
        fo.to_host(on(a, -X))
    assert_same(fo.to_host(y), X)


def test_an_added_event_protects_a_read_of_the_users():
    a, b = new_queue(), new_queue()
    x, y = on(a, X), on(b, 0 * X)
    a.finish()
    with stalled(b):
        x.add_event(cl.enqueue_copy(b, y.data, x.data, byte_count=X.nbytes))
        del x
        fo.to_host(on(a, -X))
    assert_same(fo.to_host(y), X)


WRITERS = {
    "fastops": lambda x, zeros: fo.copy(zeros, out=x),
    "a view": lambda x, zeros: fo.copy(zeros, out=x[::-1]),
    "an alias": lambda x, zeros: fo.copy(zeros, out=Array(x.queue, x.shape, x.dtype, data=x.data)),
    "PyOpenCL": lambda x, zeros: x.fill(0),
}


@each_reader
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("reads_at_home", [False, True])
def test_a_write_follows_a_read_on_another_queue(host, read, write, reads_at_home):
    a, b = new_queue(), new_queue()
    expected, zeros = fo.to_host(read(on(b, host))), on(a, 0 * host)
    x = on(b if reads_at_home else a, host)
    write(on(a, host), zeros)
    a.finish(), b.finish()
    with stalled(b):
        y = read(x.with_queue(b))
        write(x.with_queue(a), zeros)
        let_run(a)
    assert_same(fo.to_host(y), expected)
    assert not fo.to_host(x).any()


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_write_follows_every_read_on_an_out_of_order_queue(write):
    queue = new_queue(OUT_OF_ORDER)
    x, y, zeros = on(queue, X), on(queue, -X), on(queue, 0 * X)
    write(fo.copy(x), zeros)
    queue.finish()
    gate = cl.UserEvent(queue.context)
    y.add_event(gate)
    try:
        fo.copy(x, out=y)
        later = fo.copy(x)
        write(x, zeros)
        let_run(queue)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert_same(fo.to_host(y), X)
    assert_same(fo.to_host(later), X)
    assert not fo.to_host(x).any()


def test_a_tables_index_outlives_a_probe_on_another_queue():
    a, b = new_queue(), new_queue()
    table, lookups = fo.HashTable(on(a, ROWS)), on(b, ROWS)
    table.find(lookups)
    with stalled(b):
        found = table.find(lookups)
        del table
        fo.HashTable(on(a, ROWS + 100))
        let_run(a)
    assert_same(fo.to_host(found), np.arange(8))


def test_reads_do_not_wait_for_each_other():
    a, b = new_queue(), new_queue()
    x = on(a, X)
    with ThreadPoolExecutor(1) as threads, stalled(b):
        fo.copy(x.with_queue(b))
        assert_same(threads.submit(fo.to_host, x.T).result(timeout=120), X.T)  # or it hangs


def test_a_call_that_reads_and_writes_an_array_counts_as_a_write():
    a, b = new_queue(), new_queue()
    x = on(a, X)
    fo.copy(x[::-1], out=x), fo.copy(x.with_queue(b)), a.finish(), b.finish()
    with stalled(a):
        fo.copy(x[::-1], out=x)
        y = fo.copy(x.with_queue(b))
        let_run(b)
    assert_same(fo.to_host(y), X)


@pytest.mark.parametrize("properties", [0, OUT_OF_ORDER])
def test_events_do_not_pile_up(properties):
    queue = new_queue(properties)
    x, out = on(queue, X), on(queue, X)
    alias = Array(queue, X.shape, X.dtype, data=x.data)
    with stalled(queue):
        for _ in range(50):
            fo.copy(x), fo.copy(alias), fo.copy(out[::-1], out=out)
        assert max(len(array.events) for array in (x, alias, out)) <= 3
    queue.finish()


@pytest.mark.parametrize("call", [fo.copy, fo.to_device, fo.to_host])
def test_the_queue_of_an_event_is_flushed_before_another_waits(monkeypatch, call):
    a, b = new_queue(), new_queue()
    x, gate, flush = on(a, X), cl.UserEvent(a.context), cl.CommandQueue.flush
    x.add_event(cl.enqueue_marker(b, [gate]))
    flushed = threading.Event()

    def open_gate():
        if not flushed.is_set():
            flushed.set()
            gate.set_status(cl.command_execution_status.COMPLETE)

    def starting(queue):
        """As a driver that starts nothing until it is flushed."""
        flush(queue)
        if queue == b:
            open_gate()

    monkeypatch.setattr(cl.CommandQueue, "flush", starting)
    with ThreadPoolExecutor(1) as threads:
        try:
            threads.submit(call, x).result(timeout=60)  # only a hang takes that long
            assert flushed.is_set()
        finally:
            open_gate()


def test_host_memory_outlives_the_kernel_that_reads_it():
    queue, host = new_queue(), X.copy()
    x = Array(
        queue,
        X.shape,
        X.dtype,
        data=cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host),
    )
    alive = weakref.ref(host)
    with stalled(queue):
        y = fo.copy(x)
        del x, host
        assert alive() is not None
    assert_same(fo.to_host(y), X)
    fo.copy(y)
    assert alive() is None
