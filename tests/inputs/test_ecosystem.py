"""Other libraries' arrays go in without a copy, or get a message that says what to do."""

import importlib

import ml_dtypes
import numpy as np
import pytest

import fastops as fo
from fastops.inputs.roles import as_moved

X = np.random.default_rng(0).random(1000, np.float32)


@pytest.mark.parametrize(
    ("library", "wrap", "address"),
    [
        ("torch", lambda torch: torch.from_numpy(X), lambda x: x.data_ptr()),
        (
            "jax",
            lambda jax: jax.device_put(X, jax.devices("cpu")[0]),
            lambda x: x.unsafe_buffer_pointer(),
        ),
        ("pandas", lambda pd: pd.Series(X), lambda x: x.values.ctypes.data),
        ("xarray", lambda xr: xr.DataArray(X), lambda x: x.data.ctypes.data),
        ("pyarrow", lambda pa: pa.array(X), lambda x: x.buffers()[1].address),
    ],
)
def test_no_copy(library, wrap, address):
    x = wrap(pytest.importorskip(library))
    assert as_moved("argmax", "x", x).ctypes.data == address(x)
    assert fo.argmax(x) == X.argmax()


def test_pytorch_tensors():
    torch = pytest.importorskip("torch")
    halves = torch.from_numpy(X).bfloat16()
    assert as_moved("argmax", "x", halves[::2]).ctypes.data == halves.data_ptr()
    assert fo.argmax(halves) == halves.argmax()
    assert fo.take(halves, torch.tensor([3])).dtype == ml_dtypes.bfloat16
    with pytest.raises(TypeError, match=r"argmax: x.*tensor.detach\(\)"):
        fo.argmax(torch.ones(2, requires_grad=True))
    with pytest.raises(TypeError, match=r"one_hot: indices.*tensor.cpu\(\)"):
        fo.one_hot(
            torch.ones(
                2, dtype=torch.int64, device="cuda" if torch.cuda.is_available() else "meta"
            ),
            2,
        )


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_table_over_a_tensor_that_moves_to_shared_memory(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.ones(100_000, 8, dtype=getattr(torch, dtype))
    table = fo.HashTable(np.arange(99_999), tensor[1:])
    tensor.share_memory_()[-1] = 7
    assert table.lookup([0, 99_998]).values.tolist() == [[1] * 8, [7] * 8]


def test_a_tensor_as_out():
    torch = pytest.importorskip("torch")
    indices, lines = torch.zeros(2, dtype=torch.int16), torch.zeros(3, 2, dtype=torch.bfloat16).T
    assert fo.argmax([[1, 2], [4, 3]], 1, out=indices) is indices
    assert fo.one_hot(indices, 3, out=lines) is lines and lines.tolist() == [[0, 1, 0], [1, 0, 0]]
    with pytest.raises(TypeError, match="out needs gradients"):
        fo.copy(X, out=torch.ones(1000, requires_grad=True))
    with pytest.raises(TypeError, match="conjugated"):
        fo.copy([1j], out=torch.ones(1, dtype=torch.complex128).conj())


def test_jax_arrays_are_never_written():
    with pytest.raises(ValueError, match="read-only"):
        jax = pytest.importorskip("jax")
        fo.copy(X, out=jax.device_put(X + 1, jax.devices("cpu")[0]))


def test_a_tensor_that_changes_between_calls():
    k = pytest.importorskip("torch").tensor(1)
    assert fo.top_k(X, k).values.shape == (1,)
    k += 1
    assert fo.top_k(X, k).values.shape == (2,)


def test_xarray_over_dask_stays_lazy():
    xarray, da = pytest.importorskip("xarray"), importlib.import_module("dask.array")
    labels = fo.argmax(xarray.DataArray(da.from_array(X, 100)))
    assert isinstance(labels, da.Array) and labels.compute() == X.argmax()
