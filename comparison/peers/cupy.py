from collections.abc import Iterator
from typing import Any

import cupy as cp

from asv_benchmarks.around import Along, Convert, Count, Masked
from asv_benchmarks.kinds import ArgMax, Call, Lookup, OneHot, Slice, Take
from comparison.peers import searching


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    x = cp.asarray(x)
    yield lambda: x.argmax(work.axis)


def slice(work: Slice, x: Any) -> Iterator[Call]:
    view = work.view(cp.asarray(x))
    yield view.copy


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    labels, shape = cp.expand_dims(cp.asarray(labels), work.axis), work.result_shape()
    along = [-1 if i == work.axis % len(shape) else 1 for i in range(len(shape))]
    classes = cp.arange(work.depth, dtype=labels.dtype).reshape(along)
    if (work.on, work.off) == (1, 0):
        yield lambda: cp.equal(labels, classes, cp.empty(shape, work.dtype), casting="unsafe")


def take(work: Take, x: Any, rows: Any) -> Iterator[Call]:
    x, rows = work.view(cp.asarray(x)), cp.asarray(rows)
    yield lambda: x.take(rows, 0)


def lookup(work: Lookup, *data: Any) -> Iterator[Call]:
    search, arguments = searching.lookup(cp, work, *map(cp.asarray, data))
    yield lambda: search(*arguments)


def convert(work: Convert, x: Any) -> Iterator[Call]:
    x = cp.asarray(x)
    yield lambda: work.expression(cp, x).astype(work.new_dtype, order="C", copy=False)


def along(work: Along, *data: Any) -> Iterator[Call]:
    x, indices = map(cp.asarray, data)
    yield lambda: cp.take_along_axis(x, indices, work.axis)


def masked(work: Masked | Count, *data: Any) -> Iterator[Call]:
    arrays = list(map(cp.asarray, data))
    yield lambda: work.expression(cp, *arrays)


count = masked
