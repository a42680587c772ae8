"""Device arrays over the user's own buffers: misaligned, nested or restricted."""

import numpy as np
import pyopencl as cl
import pyopencl.characterize
import pytest
from pyopencl.array import Array

import fastops as fo
from fastops.cl.runtime import device, launch

from arrays import assert_same

pytestmark = pytest.mark.usefixtures("opencl")
FLAGS = cl.mem_flags
RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.random((2, 64, 64), np.float32).round(1) * 10 // 1
ROWS = RANDOM.permutation(64)
BAGS, OFFSETS = RANDOM.integers(0, 64, (64, 64)), np.array([0, 5, 64])


def over(buffer, like, **layout):
    return Array(device.default_queue(), like.shape, like.dtype, data=buffer, **layout)


def over_host_memory(x, skew, lead=0):
    memory = np.zeros(lead + x.nbytes + 32, "u1")
    memory = memory[-memory.ctypes.data % 16 + skew :][: lead + x.nbytes]
    memory[lead:] = x.reshape(-1).view("u1")
    return over(cl.Buffer(device.default_queue().context, FLAGS.USE_HOST_PTR, hostbuf=memory), x)


def over_a_sub_buffer(x, skew):
    lead = device.default_device().mem_base_addr_align // 8
    parent = over_host_memory(x, skew, lead).base_data
    part = parent.get_sub_region(lead, x.nbytes)
    part.parent = parent  # PyOpenCL would let the host's memory go
    return over(part, x)


def over_shared_memory(x, skew):
    queue = device.default_queue()
    if not cl.characterize.has_coarse_grain_buffer_svm(queue.device):
        pytest.skip("the device has none")
    shared = cl.SVM(cl.csvm_empty(queue.context, x.nbytes + skew, "u1", alignment=16)[skew:])
    cl.enqueue_copy(queue, shared, x.reshape(-1).view("u1"))
    return over(shared, x)


@pytest.fixture(params=[over_host_memory, over_a_sub_buffer, over_shared_memory])
def place(request):
    return request.param


# Each takes the function that places its arrays.
CALLS = {
    "copy": lambda p, **out: fo.copy(p(X), **out),
    "transpose": lambda p, **out: fo.copy(p(X).T, **out),
    "slice": lambda p, **out: fo.strided_slice(p(X).reshape(-1), [3], [1027], **out),
    "rows": lambda p, **out: fo.argmax(p(X), 1, **out),
    "columns": lambda p, **out: fo.argmax(p(X), 0, **out),
    "shifted columns": lambda p, **out: fo.argmax(p(X)[:, 3:63], 0, **out),
    "short rows": lambda p, **out: fo.argmax(p(X).reshape(-1, 2), 1, **out),
    "top_k": lambda p: fo.top_k(p(X).reshape(2, -1), 4).indices,
    "one_hot": lambda p, **out: fo.one_hot(p(ROWS), 64, **out),
    "take": lambda p, **out: fo.take(p(X), p(ROWS), 0, **out),
    "find": lambda p, **out: fo.HashTable(p(ROWS)).find(p(BAGS), **out),
    "lookup": lambda p: fo.HashTable(ROWS, p(X)).lookup(p(2 * ROWS), default=p(WEIGHTS)).values,
    "weights": lambda p, **out: fo.HashTable(ROWS, p(X)).lookup_pooled(
        p(BAGS), mode="sum", weights=p(WEIGHTS), **out
    ),
    "offsets": lambda p, **out: fo.HashTable(ROWS, p(X)).lookup_pooled(
        p(ROWS), p(OFFSETS), mode="max", **out
    ),
}


@pytest.mark.parametrize("skew", [1, 4])
@pytest.mark.parametrize("name", CALLS)
def test_misaligned_buffers(place, name, skew):
    call, expected = CALLS[name], CALLS[name](np.asarray)
    assert_same(fo.to_host(call(lambda x: place(x, skew))), expected)
    if name not in ("top_k", "lookup"):
        out = place(np.zeros_like(expected), skew)
        assert_same(fo.to_host(call(fo.to_device, out=out)), expected)


@pytest.mark.long
def test_misaligned_pairs_of_outs(place):
    for call in [
        lambda x, **out: fo.top_k(x, 4, **out),
        lambda x, **out: fo.argmax(x, 0, return_values=True, **out),
        lambda x, **out: fo.HashTable(ROWS, x).lookup(2 * ROWS, **out),
    ]:
        outs = tuple(place(np.zeros_like(result), 4) for result in call(X))
        for actual, expected in zip(call(fo.to_device(X), out=outs), call(X), strict=True):
            assert_same(fo.to_host(actual), expected)


def test_outs_that_overlap_through_sub_buffers():
    whole = cl.Buffer(device.default_queue().context, FLAGS.READ_WRITE, 4096)
    values, indices = fo.top_k(X, 1)
    outs = over(whole, values, offset=2048), over(whole.get_sub_region(2048, 512), indices)
    with pytest.raises(ValueError, match="share memory"):
        fo.top_k(X, 1, out=outs)


def restricted(access):
    flags = access | FLAGS.COPY_HOST_PTR
    return over(cl.Buffer(device.default_queue().context, flags, hostbuf=X), X)


def test_a_read_only_buffer_is_no_out():
    with pytest.raises(ValueError, match=r"copy: out .*READ_ONLY"):
        fo.copy(X, out=restricted(FLAGS.READ_ONLY))


def test_no_kernel_reads_a_write_only_buffer(monkeypatch):
    x, given, set_arguments = restricted(FLAGS.WRITE_ONLY), [], launch.Kernel.set_arguments

    def noting(kernel, arrays, block):
        given.extend(array.base_data for array in arrays if array is not None)
        set_arguments(kernel, arrays, block)

    monkeypatch.setattr(launch.Kernel, "set_arguments", noting)
    assert_same(fo.to_host(fo.argmax(x[3:], 1)), X[3:].argmax(1))
    assert_same(fo.to_host(x.T), X.T)
    assert not any(buffer is x.base_data for buffer in given)
