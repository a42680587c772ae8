"""A user's script, for mypy and pyright: results have real types."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray
from pyopencl.array import Array as DeviceArray

import fastops as fo

x = np.zeros((2, 3), np.float32)
there = fo.to_device(x)
table = fo.HashTable(["a", "b"], x)

assert_type(fo.argmax(x), np.integer[Any])
assert_type(fo.nanargmin(x, 1, fill_value=0), NDArray[np.integer[Any]])
assert_type(fo.argmin(x, 1, return_values=True).values, NDArray[Any])
assert_type(fo.argmax(there, 1, return_values=True).indices, DeviceArray)
assert_type(fo.top_k(x, 1).indices, NDArray[np.integer[Any]])
assert_type(fo.copy([x, x], scale=2, dtype="f2"), NDArray[Any])
assert_type(fo.take_along_axis(there, [[0]], default=0), DeviceArray)
assert_type(fo.bincount(([1], [2]), (3, 3)), NDArray[Any])
assert_type(fo.argmax(there, 1, where=x > 0, fill_value=-1), DeviceArray)
assert_type(fo.one_hot([1, 2], 3, axis=0), NDArray[Any])
assert_type(fo.take(x, there, 0), DeviceArray)
assert_type(fo.to_host(fo.strided_slice(there, [0], [1], begin_mask=1)), NDArray[Any])
assert_type(fo.hashtable_lookup([1], [1, 2], x).hits, NDArray[np.bool_])
assert_type(table.lookup(["a", None]).values, NDArray[Any])
assert_type(table.contains(["a"]), NDArray[Any])
assert_type(fo.HashTable([1, 2], x).to_device().find([1]), DeviceArray)
assert_type(fo.infer.top_k((2, 3), 1), tuple[int, ...])
