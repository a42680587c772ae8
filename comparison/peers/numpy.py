from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from asv_benchmarks.kinds import Call, OneHot


def _plain(work: Any, *data: Any) -> Iterator[Call]:
    yield partial(work.numpy, *data)


argmax = slice = take = topk = _plain


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    yield from _plain(work, labels)
    if work.axis == -1 and work.depth <= 1000:
        lines = np.where(np.eye(work.depth), work.on, work.off).astype(work.dtype)
        yield partial(lines.take, labels, 0)
