from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from asv_benchmarks.around import Count
from asv_benchmarks.kinds import Call, OneHot


def _plain(work: Any, *data: Any) -> Iterator[Call]:
    yield partial(work.numpy, *data)


argmax = slice = take = topk = convert = along = masked = values = columns = _plain


def count(work: Count, *labels: Any) -> Iterator[Call]:
    yield from _plain(work, *labels)

    def scatter() -> Any:
        result = np.zeros(work.result_shape(), work.dtype)
        np.add.at(result.reshape(-1), work.bins(np, *labels), np.ones((), work.dtype))
        return result

    if work.axis is not None:
        yield scatter


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    yield from _plain(work, labels)
    if work.axis == -1 and work.depth <= 1000:
        lines = np.where(np.eye(work.depth), work.on, work.off).astype(work.dtype)
        yield partial(lines.take, labels, 0)
