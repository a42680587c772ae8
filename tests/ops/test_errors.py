"""Bad arguments: the kind of error, and a message with the operator, argument and value."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import fastops as fo

X = np.zeros((3, 4), np.float32)
READ_ONLY = np.broadcast_to(np.int64(0), (3,))
BOTH = np.zeros(3, np.int64)
MASKED = np.ma.masked_array([1, 2], [True, False])

# fmt: off
BAD = [
    ("argmax", (X, 2), {}, AxisError, r"\[-2, 1\].*axis 2"),
    ("argmax", (X, 1.0), {}, TypeError, "axis.*1.0"),
    ("argmax", (X, True), {}, TypeError, "axis.*True"),
    ("argmax", (X, [0, 1]), {}, TypeError, r"axis.*\[0, 1\]"),
    ("argmax", (X, (0, -2)), {}, ValueError, "repeats"),
    ("argmax", (np.zeros((0, 5)), 0), {}, ValueError, "axis=0.*empty"),
    ("argmin", ([],), {}, ValueError, "empty"),
    ("argmax", (X.astype(complex),), {}, TypeError, "x has dtype complex128"),
    ("argmax", (np.array(["a"]),), {}, TypeError, "x has dtype <U1"),
    ("argmax", (["a"],), {}, TypeError, "x holds text.*codes"),
    ("argmax", ([[1], [1, 2]],), {}, ValueError, "x is not a host array.*unequal lengths"),
    ("argmax", (MASKED,), {}, TypeError, "masked.*filled"),
    ("argmax", (np.arange(400),), {"dtype": "uint8"}, ValueError, "uint8.*399"),
    ("argmax", (X,), {"dtype": float}, TypeError, "integer.*float64"),
    ("argmax", (X,), {"dtype": "nonsense"}, TypeError, "dtype.*nonsense"),
    ("argmax", (X,), {"ties": "any"}, ValueError, "ties.*'first', 'last'.*'any'"),
    ("argmax", (X,), {"keepdims": []}, TypeError, r"keepdims.*\[\]"),
    ("argmax", (X, 1), {"out": [0, 0, 0]}, TypeError, "out.*list"),
    ("argmax", (X, 1), {"out": np.zeros(4, int)}, ValueError, r"out has shape \(4,\).*\(3,\)"),
    ("argmax", (X, 1), {"out": BOTH, "dtype": "i4"}, TypeError, "out has dtype int64.*int32"),
    ("argmax", (X, 1), {"out": READ_ONLY}, ValueError, "out is read-only"),
    ("argmax", (X, 1), {"out": BOTH, "return_values": True}, TypeError, "out must be a tuple"),
    ("argmax", (X.astype(int), 1), {"out": (BOTH, BOTH), "return_values": True}, ValueError, "share memory"),
    ("nanargmax", (X,), {"fill_value": -1, "dtype": "u1"}, ValueError, "fill_value=-1.*uint8"),
    ("nanargmax", (X,), {"fill_value": 0.5}, ValueError, "fill_value=0.5"),
    ("top_k", (X, 5), {}, ValueError, "k is 5.*4"),
    ("top_k", (X, -1), {}, ValueError, "k is -1"),
    ("top_k", (X, 1), {"mode": "max"}, ValueError, "mode.*'max'"),
    ("top_k", (1.0, 1), {}, AxisError, "no axis"),
    ("strided_slice", (X, [0], [1, 1]), {}, ValueError, "equal lengths"),
    ("strided_slice", (X, [0], [1], [0]), {}, ValueError, r"strides\[0\] is 0"),
    ("strided_slice", (X, [0] * 3, [1] * 3), {}, IndexError, "3 axes.*only 2"),
    ("strided_slice", (X, [0.0], [1]), {}, TypeError, r"begin.*\[0.0\]"),
    ("strided_slice", (X, 0, 1), {}, TypeError, "begin.*sequence"),
    ("strided_slice", (X, [0, 0], [1, 1]), {"ellipsis_mask": 3}, ValueError, "ellipsis_mask=0b11"),
    ("strided_slice", (X, [3], [4]), {"shrink_axis_mask": 1}, IndexError, r"begin\[0\] is 3"),
    ("strided_slice", (X, [1], [0], [-1]), {"shrink_axis_mask": 1}, ValueError, "positive stride"),
    ("strided_slice", (X, [0], [1]), {"end_mask": [1]}, TypeError, r"end_mask.*\[1\]"),
    ("strided_slice", (X, [0] * 70, [1] * 70), {"new_axis_mask": -1}, ValueError, "72 axes"),
    ("copy", (np.array([None]),), {}, TypeError, "x holds only nulls"),
    ("copy", (np.array(["a"], "T"),), {}, TypeError, "StringDType"),
    ("one_hot", ([0.5], 2), {}, ValueError, "indices holds the fraction 0.5"),
    ("one_hot", ([0], -1), {}, ValueError, "depth.*-1"),
    ("one_hot", ([0], 2.0), {}, TypeError, "depth.*2.0"),
    ("one_hot", ([0], 2**70), {}, ValueError, "too large"),
    ("one_hot", ([0], 2), {"axis": 2}, AxisError, "axis 2"),
    ("one_hot", ([0], 2), {"out_of_range": "clip"}, ValueError, "out_of_range.*'clip'"),
    ("one_hot", ([0], 2), {"dtype": object}, TypeError, "dtype object"),
    ("one_hot", ([0], 2), {"on_value": 0.9, "dtype": "u1"}, ValueError, "on_value=0.9.*uint8"),
    ("one_hot", ([0], 2), {"on_value": 300, "dtype": "u1"}, ValueError, "on_value=300"),
    ("one_hot", ([0], 2), {"on_value": 2, "dtype": bool}, ValueError, "on_value=2"),
    ("one_hot", ([0], 2), {"on_value": 2.0**63, "dtype": "i8"}, ValueError, "on_value"),
    ("one_hot", ([0], 2), {"on_value": 2**63, "dtype": "i8"}, ValueError, "on_value"),
    ("one_hot", ([0], 2), {"on_value": 1j}, ValueError, "on_value=1j"),
    ("one_hot", ([0], 2), {"on_value": "1"}, ValueError, "on_value='1'"),
    ("one_hot", ([0], 2), {"on_value": None}, ValueError, "on_value=None"),
    ("one_hot", ([0], 2), {"on_value": [1, 2]}, ValueError, "on_value must be a scalar"),
    ("one_hot", ([0], 2), {"off_value": -1e9, "dtype": "f2"}, ValueError, "off_value.*float16"),
    ("one_hot", ([0], 2), {"off_value": np.nan, "dtype": "i4"}, ValueError, "off_value=nan"),
    ("take", (X, [0]), {}, ValueError, r"axis.*1-D.*\(3, 4\)"),
    ("take", (X, [0], 2), {}, AxisError, "axis 2"),
    ("take", (X, [True], 0), {}, TypeError, "indices has dtype bool"),
    ("take", (X, MASKED, 0), {}, TypeError, "indices is a masked array"),
    ("take", (X[:0], [0], 0), {}, IndexError, "empty"),
    ("hashtable_lookup", ([1], [1, 2, 3], X[:2]), {}, ValueError, r"\(2, 4\).*3 keys"),
    ("hashtable_lookup", ([1], [[1]], [1]), {}, ValueError, "keys must be 1-D"),
    ("hashtable_lookup", ([1], [1], 5), {}, ValueError, r"values has shape \(\)"),
    ("hashtable_lookup", ([1], np.ones(1, complex), [1]), {}, TypeError, "keys has dtype complex128"),
    ("hashtable_lookup", (np.ones(1, complex), [1], [1]), {}, TypeError, "lookups has dtype complex128"),
    ("hashtable_lookup", ([1], [-1, 2**63], [1, 2]), {}, ValueError, "keys runs from -1"),
    ("hashtable_lookup", ([1], [1], [None]), {}, TypeError, "values holds only nulls"),
    ("hashtable_lookup", ([1], [1], ["abc"]), {"default": 12345}, ValueError, "default=12345.*U3"),
    ("hashtable_lookup", ([2], [1], np.uint8([1])), {"default": [300]}, ValueError, "default.*uint8"),
    ("hashtable_lookup", ([1], [1, 2, 3], X), {"default": [0, 0]}, ValueError, r"default has shape \(2,\)"),
]
# fmt: on


@pytest.mark.parametrize(("name", "arguments", "options", "error", "message"), BAD)
def test_bad_argument(ops, name, arguments, options, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        getattr(ops, name)(*arguments, **options)


def test_a_cached_plan_does_not_excuse_an_equal_value_of_the_wrong_type():
    fo.argmax(X, (0, 1))
    with pytest.raises(TypeError):
        fo.argmax(X, (0, 1.0))
    fo.one_hot([0], 2)
    with pytest.raises(TypeError):
        fo.one_hot([0], 2.0)


def test_other_errors():
    with pytest.raises(ValueError, match=r"copy: backend.*'cuda'"):
        fo.copy(X, backend="cuda")
    with pytest.raises(ValueError, match="no values"):
        fo.HashTable([1]).lookup([1])
    with pytest.raises(ValueError, match=r"set_num_threads: n.*0"):
        fo.set_num_threads(0)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("argmax", ((3, 4), 2), AxisError),
        ("nanargmin", ((0, 4), 0), ValueError),
        ("copy", ((-1,),), ValueError),
        ("copy", ((1.5,),), TypeError),
        ("strided_slice", ((3,), [0], [1], [0]), ValueError),
        ("one_hot", ((3,), -1), ValueError),
        ("take", ((3, 4), (2,)), ValueError),
        ("hashtable_lookup", ((1,), (3,), (2, 4)), ValueError),
    ],
)
def test_inference_raises_the_same_errors(name, arguments, error):
    with pytest.raises(error, match=f"{name}: "):
        getattr(fo.infer, name)(*arguments)
