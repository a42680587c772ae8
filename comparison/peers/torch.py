from collections.abc import Iterator
from typing import Any

import pandas as pd
import torch

from asv_benchmarks.kinds import ArgMax, Call, Lookup, OneHot, Pooled, Slice, Take, TopK
from comparison.peers import searching


def tensor(array: Any) -> torch.Tensor:
    return torch.as_tensor(array, device=torch.get_default_device())


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    x = tensor(x)
    yield lambda: x.argmax(work.axis)
    yield lambda: x.max(work.axis).indices


def slice(work: Slice, x: Any) -> Iterator[Call]:
    x = tensor(x)
    flipped = [i for i, part in enumerate(work.index) if part.step == -1]
    index = tuple(type(part)(None) if i in flipped else part for i, part in enumerate(work.index))

    def call() -> torch.Tensor:
        view = x[index].flip(flipped) if flipped else x[index]
        return (view.permute(work.order) if work.order else view).contiguous()

    yield call


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    labels, shape, dtype = tensor(labels), work.result_shape(), getattr(torch, work.dtype)

    def scatter() -> torch.Tensor:
        result = torch.full(shape, work.off, dtype=dtype)
        return result.scatter_(work.axis, labels.long().unsqueeze(work.axis), work.on)

    yield scatter
    if work.axis == -1 and work.depth <= 1000:
        lines = torch.full((work.depth, work.depth), work.off, dtype=dtype).fill_diagonal_(work.on)
        yield lambda: torch.nn.functional.embedding(
            labels.int() if labels.itemsize < 4 else labels, lines
        )


def take(work: Take, x: Any, rows: Any) -> Iterator[Call]:
    x, rows = tensor(x), tensor(rows)
    yield lambda: x.index_select(0, rows)


def lookup(work: Lookup, *data: Any) -> Iterator[Call]:
    if torch.get_default_device().type == "cuda":
        search, arguments = searching.lookup(torch, work, *map(tensor, data))
        yield lambda: search(*arguments)


def topk(work: TopK, x: Any) -> Iterator[Call]:
    x = tensor(x)
    yield lambda: x.topk(work.k)


def pooled(work: Pooled, lookups: Any, keys: Any, values: Any) -> Iterator[Call]:
    """pandas finds the rows. A miss becomes row 0, which is zeros."""
    index = pd.Index(keys)
    rows = torch.cat([torch.zeros(1, work.width), tensor(values)])

    def call() -> torch.Tensor:
        found = tensor(index.get_indexer(lookups.ravel()) + 1).view(lookups.shape)
        return torch.nn.functional.embedding_bag(found, rows, mode="sum")

    yield call
