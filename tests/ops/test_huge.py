"""Arrays past 2**32 elements. These need about 13 GB and run with `--slow -n0`."""

import numpy as np
import pytest

import fastops as fo

N = 2**32 + 64


@pytest.fixture(params=["cpu", "opencl"])
def backend(request):
    if not request.config.getoption("--slow"):
        pytest.skip("needs --slow")
    if request.param == "opencl":
        request.getfixturevalue("opencl")
        if fo.to_device(0).queue.device.max_mem_alloc_size < 4 * N:
            pytest.skip("the device's buffers are too small")
    return request.param


@pytest.fixture
def x(backend):
    x = np.zeros(N, np.uint8)
    x[[2**31 + 8, N - 3]] = 1, 2
    return x


def marks(result):
    flat = result.reshape(-1)
    return {int(i): int(flat[i]) for i in np.flatnonzero(flat)}


def test_argmax(x, backend):
    assert fo.argmax(x[: 2**31 + 9], backend=backend) == 2147483656
    assert fo.argmax(x, return_values=True, backend=backend) == (2, N - 3)
    assert fo.argmin(x[::-1], ties="last", backend=backend) == N - 1
    assert marks(fo.argmax(x.reshape(-1, 2), 1, dtype="u1", backend=backend)) == {N // 2 - 2: 1}
    assert marks(fo.argmax(x.reshape(2, -1), 0, dtype="u1", backend=backend)) == {N // 2 - 3: 1}
    assert fo.argmax(x.reshape(-1, 64), 0, backend=backend)[61] == N // 64 - 1


def test_slices(x, backend):
    assert marks(fo.copy(x[::-1], backend=backend)) == {2: 2, N - 2**31 - 9: 1}
    assert marks(fo.strided_slice(x, [5], [N], backend=backend)) == {2**31 + 3: 1, N - 8: 2}
    assert fo.copy(x.reshape(-1, 64).T, backend=backend)[61, -1] == 2


def test_one_hot(x, backend):
    assert marks(fo.one_hot([N - 2], N, dtype="u1", backend=backend)) == {N - 2: 1}
    result = fo.one_hot(x, 1, on_value=0, off_value=1, dtype="u1", backend=backend)
    assert marks(result) == {2**31 + 8: 1, N - 3: 1}


def test_take_and_lookup(x, backend):
    assert fo.take(x, [N - 3, -3, 2**31 + 8, 2**32], backend=backend).tolist() == [2, 2, 1, 0]
    assert marks(fo.take(np.uint8([0, 5, 6]), x, backend=backend)) == {2**31 + 8: 5, N - 3: 6}
    values, hits = fo.hashtable_lookup(x, [2], np.uint8([9]), backend=backend)
    assert (marks(values), marks(hits)) == ({N - 3: 9}, {N - 3: 1})
