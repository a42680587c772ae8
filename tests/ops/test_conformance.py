"""Outside test cases in NNAPI's terms. They run when pytest is given --conformance=FILE."""

import json
from pathlib import Path

import numpy as np

from arrays import assert_same

OPERATORS = {
    "argmax": lambda ops, x, axis: [ops.argmax(x, axis, dtype="int32")],
    "argmin": lambda ops, x, axis: [ops.argmin(x, axis, dtype="int32")],
    "strided_slice": lambda ops, **arguments: [ops.strided_slice(arguments.pop("x"), **arguments)],
    "one_hot": lambda ops, indices, **arguments: [ops.one_hot(indices, **arguments)],
    "top_k": lambda ops, x, k: ops.top_k(x, k),
    "gather": lambda ops, x, indices, axis: [ops.take(x, indices, axis)],
    "embedding_lookup": lambda ops, lookups, values: [ops.take(values, lookups, 0)],
    "hashtable_lookup": lambda ops, lookups, keys, values: ops.hashtable_lookup(
        lookups, keys, values
    ),
}


def pytest_generate_tests(metafunc):
    path = metafunc.config.getoption("--conformance")
    cases = json.loads(Path(path).read_text()) if path else []
    metafunc.parametrize("case", cases, ids=[case["name"] for case in cases])


def tensor(spec):
    return np.array(spec["data"], spec["dtype"]).reshape(spec["shape"])


def test_case(ops, case):
    inputs = {name: tensor(spec) for name, spec in case["inputs"].items()}
    results = OPERATORS[case["op"]](ops, **inputs, **case["attrs"])
    for result, (name, spec) in zip(results, case["expected"].items(), strict=True):
        expected = tensor(spec)
        if case["name"].endswith(("b155662254", "b155660285")):
            expected = expected.reshape(())  # NNAPI has no scalars
        narrowed = {"hits": bool, "indices": np.int64}.get(name, expected.dtype)
        assert_same(result, expected.astype(narrowed))
