"""Inputs are read where they lie."""

import tracemalloc

import numpy as np
import pytest

import fastops as fo


def allocated_by(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, -1],
        lambda x: x.T,
        lambda x: x[..., ::-2],
        lambda x: x.view(x.dtype.newbyteorder()),
    ],
)
def test_strided_and_read_only_data_is_not_copied(view):
    x = np.random.default_rng(0).random((64, 4, 8000), np.float32)
    x.flags.writeable = False
    x = view(x)
    assert allocated_by(lambda: fo.argmax(x)) < x.nbytes / 10
    assert allocated_by(lambda: fo.take(x, [1], 0)) < x.nbytes / 10


def test_a_memory_map_stays_on_disk(tmp_path):
    values = np.arange(2_000_000, dtype=np.float32).reshape(1000, -1)
    np.save(tmp_path / "values.npy", values)
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    keys = np.arange(1000) * 7
    assert np.array_equal(fo.HashTable(keys, mapped).lookup([21]).values, values[3:4])
    assert allocated_by(lambda: fo.HashTable(keys, mapped).lookup([21])) < values.nbytes / 10
