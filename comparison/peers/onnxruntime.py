from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from asv_benchmarks.kinds import ArgMax, Call, OneHot, Slice, Take, TopK

onnxruntime.set_default_logger_severity(4)


def session(
    nodes: list[Any], inputs: dict[str, Any], constants: dict[str, Any], outputs: str = "y"
) -> Iterator[Call]:
    """Nothing is yielded if ONNX Runtime has no kernel for these dtypes."""
    graph = helper.make_graph(
        nodes,
        "workload",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    try:
        runner = onnxruntime.InferenceSession(
            model.SerializeToString(), providers=["CPUExecutionProvider"]
        )
    except errors.NotImplemented:
        return
    yield lambda: tuple(runner.run(None, inputs))


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    yield from session(
        [helper.make_node("ArgMax", ["x"], ["y"], axis=work.axis, keepdims=0)], {"x": x}, {}
    )


def slice(work: Slice, x: Any) -> Iterator[Call]:
    begin, end, steps = work.entries()
    constants = {"b": begin, "e": end, "a": range(len(begin)), "s": steps} if begin else {}
    nodes = (
        [helper.make_node("Slice", ["x", *constants], ["t" if work.order else "y"])]
        if begin
        else []
    )
    if work.order:
        nodes.append(helper.make_node("Transpose", ["t" if begin else "x"], ["y"], perm=work.order))
    yield from session(nodes, {"x": x}, constants)


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    node = helper.make_node("OneHot", ["x", "depth", "values"], ["y"], axis=work.axis)
    constants = {"depth": work.depth, "values": np.array([work.off, work.on], work.dtype)}
    yield from session([node], {"x": labels.astype(np.int64)}, constants)


def take(work: Take, x: Any, rows: Any) -> Iterator[Call]:
    if work.view(x) is x:
        node = helper.make_node("Gather", ["x", "rows"], ["y"])
        yield from session([node], {"x": x, "rows": rows}, {})


def topk(work: TopK, x: Any) -> Iterator[Call]:
    yield from session(
        [helper.make_node("TopK", ["x", "k"], ["v", "i"])], {"x": x}, {"k": [work.k]}, "vi"
    )
