import os
from collections.abc import Iterator
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from asv_benchmarks.kinds import ArgMax, Call, OneHot, Slice, Take


def _make(kind: str, **fields: Any) -> Any:
    return getattr(schema, f"{kind}T")(**fields)


def model(
    operator: str,
    options: tuple[str, dict[str, Any]],
    inputs: list[Any],
    constants: list[Any],
    result: Any,
) -> Iterator[Call]:
    """One operator, with its inputs already in place. Nothing if LiteRT refuses the dtypes."""
    arrays = [*inputs, *constants, result]
    buffers = [_make("Buffer") for _ in range(len(arrays) + 1)]
    for i, constant in enumerate(constants, len(inputs) + 1):
        buffers[i].data = np.frombuffer(constant.tobytes(), np.uint8)
    tensors = [
        _make(
            "Tensor",
            shape=list(x.shape),
            type=getattr(schema.TensorType, x.dtype.name.upper()),
            buffer=i,
        )
        for i, x in enumerate(arrays, 1)
    ]
    last, code = len(arrays) - 1, getattr(schema.BuiltinOperator, operator)
    node = _make("Operator", inputs=list(range(last)), outputs=[last])
    node.builtinOptionsType = getattr(schema.BuiltinOptions, options[0])
    node.builtinOptions = _make(options[0], **options[1])
    graph = _make(
        "SubGraph",
        tensors=tensors,
        inputs=list(range(len(inputs))),
        outputs=[last],
        operators=[node],
    )
    codes = [_make("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)]
    builder = flatbuffers.Builder()
    builder.Finish(
        _make("Model", version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers).Pack(
            builder
        ),
        b"TFL3",
    )
    try:
        interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=os.cpu_count())
        interpreter.allocate_tensors()
        for i, x in enumerate(inputs):
            interpreter.set_tensor(i, x)
        interpreter.invoke()
    except RuntimeError:
        return

    def call() -> Any:
        interpreter.invoke()
        return interpreter.get_tensor(last)

    yield call


def _like(shape: Any, dtype: Any) -> Any:
    return np.broadcast_to(np.zeros((), dtype), shape)


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    options = "ArgMaxOptions", {"outputType": schema.TensorType.INT64}
    result = _like(np.delete(x.shape, work.axis), np.int64)
    yield from model("ARG_MAX", options, [x], [np.int32([work.axis])], result)


def slice(work: Slice, x: Any) -> Iterator[Call]:
    if not work.order:
        entries = list(map(np.int32, work.entries()))
        yield from model("STRIDED_SLICE", ("StridedSliceOptions", {}), [x], entries, work.view(x))
    elif not work.index:
        yield from model(
            "TRANSPOSE", ("TransposeOptions", {}), [x], [np.int32(work.order)], work.view(x)
        )


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    constants = [
        np.int32(work.depth),
        np.array(work.on, work.dtype),
        np.array(work.off, work.dtype),
    ]
    options, result = ("OneHotOptions", {"axis": work.axis}), _like(work.result_shape(), work.dtype)
    yield from model("ONE_HOT", options, [labels.astype(np.int32)], constants, result)


def take(work: Take, x: Any, rows: Any) -> Iterator[Call]:
    result = _like(rows.shape + x.shape[1:], x.dtype)
    if work.view(x) is x:
        yield from model("GATHER", ("GatherOptions", {}), [x, rows], [], result)
