from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
import torch
from numpy import s_

from asv_benchmarks.around import Along, Columns, Convert, Count, Masked, Values
from asv_benchmarks.kinds import ArgMax, Call, Lookup, OneHot, Pooled, Slice, Take, TopK
from comparison.peers import searching


def tensor(array: Any) -> torch.Tensor:
    return torch.as_tensor(array, device=torch.get_default_device())


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    x = tensor(x)
    yield lambda: x.argmax(work.axis)
    yield lambda: x.max(work.axis).indices


def _viewer(work: Slice | Take, shape: tuple[int, ...]) -> Callable[[Any], torch.Tensor]:
    """PyTorch has no negative steps, so it flips a forward slice."""
    ranges = [range(n)[part] for n, part in zip(shape, work.index, strict=False)]
    flipped = [i for i, r in enumerate(ranges) if r.step < 0]
    index = tuple(s_[min(r[0], r[-1]) : max(r[0], r[-1]) + 1 : abs(r.step)] for r in ranges)

    def view(x: torch.Tensor) -> torch.Tensor:
        part = x[index].flip(flipped) if flipped else x[index]
        return part.permute(work.order) if work.order else part

    return view


def _movable(array: Any) -> torch.Tensor:
    """PyTorch has few operators for uint16."""
    return tensor(array.view("int16") if array.dtype == "uint16" else array)


def slice(work: Slice, x: Any) -> Iterator[Call]:
    view, x, dtype = _viewer(work, x.shape), _movable(x), getattr(torch, work.dtype)
    yield lambda: view(x).contiguous().view(dtype)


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
    x, rows, dtype = _movable(x), tensor(rows), getattr(torch, work.dtype)
    if work.index or work.order:
        view = _viewer(work, (work.count, *x.shape[1:]))
        yield lambda: view(x.index_select(0, rows)).contiguous().view(dtype)
    else:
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


def convert(work: Convert, x: Any) -> Iterator[Call]:
    view, dtype = partial(_viewer(work, x.shape), tensor(x)), getattr(torch, work.new_dtype)
    factors = {name: tensor(f).float() for name, f in work.factors(work.view(x)).items()}

    def call() -> torch.Tensor:
        y = view() * factors["scale"] if factors else view()
        y = y.add_(factors["offset"]) if "offset" in factors else y
        if factors and not dtype.is_floating_point:
            y = y.round_().clamp_(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
        return y.to(dtype, memory_format=torch.contiguous_format).contiguous()

    yield call


def along(work: Along, x: Any, indices: Any) -> Iterator[Call]:
    shape = [
        m if i == work.axis else n for i, (n, m) in enumerate(zip(x.shape, work.picks, strict=True))
    ]
    source, picks = _movable(x), tensor(indices).expand(shape)
    yield lambda: source.gather(work.axis, picks).view(getattr(torch, work.dtype))


def masked(work: Masked, *data: Any) -> Iterator[Call]:
    x, where = map(tensor, data)
    yield lambda: torch.where(where, x, work.lowest).max(work.axis).indices


def values(work: Values, x: Any) -> Iterator[Call]:
    x = tensor(x)
    yield lambda: ((found := x.max(work.axis)).values, found.indices.byte())


def columns(work: Columns, codes: Any) -> Iterator[Call]:
    codes, starts = tensor(codes), tensor(work.starts)
    yield lambda: torch.zeros(work.rows, sum(work.depths)).scatter_(1, codes + starts, 1)


def count(work: Count, *labels: Any) -> Iterator[Call]:
    arrays, dtype = list(map(tensor, labels)), getattr(torch, work.dtype)
    yield lambda: work.expression(torch, *arrays).to(dtype)
    if work.axis == 1:
        ones = torch.ones(work.shape, dtype=dtype)
        yield lambda: torch.zeros(work.result_shape(), dtype=dtype).scatter_add_(1, arrays[0], ones)
