"""Random calls for the sweep: shapes, axes, dtypes, steps, layouts, options and kinds of data."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fastops as fo
from asv_benchmarks.around import Count
from asv_benchmarks.kinds import Lookup, index_text, random_array

NUMBERS = ["float32", "float32", "float16", "float64", "uint8", "int8", "int16", "int32", "int64"]
WIDTHS = ["uint8", "uint8", "float16", "float32", "float32", "int64"]
SHORT = [2, 3, 4, 5, 7, 8, 9, 10, 15, 16, 17, 21, 31, 32, 33, 63, 64, 65, 100, 127, 128, 129]


class Case(NamedTuple):
    """`fastops` and `plain` each take the arrays. `plain` also takes NumPy, or PyTorch."""

    text: str
    arrays: tuple[Any, ...]
    fastops: Callable[..., Any]
    plain: Callable[..., Any]


def draw_shape(rng: random.Random, elements: int, least_rank: int = 1) -> tuple[int, ...]:
    shape: list[int] = []
    for _ in range(rng.randint(least_rank, 4) - 1):
        left = max(elements // math.prod(shape), 1)
        extent = rng.choice(SHORT) if rng.random() < 0.5 else int(left ** rng.uniform(0.2, 0.7))
        shape.append(max(min(extent, left // 2), 1))
    shape.append(max(elements // math.prod(shape), 1))
    rng.shuffle(shape)
    return tuple(shape)


def draw_index(rng: random.Random, shape: tuple[int, ...]) -> tuple[slice, ...]:
    def part(n: int) -> slice:
        margin = rng.randint(1, n // 4 + 1) if n > 2 else 0
        steps = [slice(None, None, step) for step in (None, None, None, None, 2, -1, 3, -2)]
        return rng.choice([*steps, slice(margin, None), slice(None, n - margin)])

    return tuple(map(part, shape))


def draw_view(rng: random.Random, x: Any) -> tuple[Any, str]:
    layout = rng.choice(["C", "C", "C", "C", "transposed", "sliced"])
    if layout == "transposed" and x.ndim > 1:
        order = tuple(rng.sample(range(x.ndim), x.ndim))
        return x.transpose(order), f".transpose{order}"
    if layout == "sliced":
        index = draw_index(rng, x.shape)
        return x[index], index_text(index)
    return x, ""


def draw_array(
    rng: random.Random, nbytes: int, dtypes: list[str], least_rank: int = 1
) -> tuple[Any, str]:
    dtype = rng.choice(dtypes)
    shape = draw_shape(rng, nbytes // np.dtype(dtype).itemsize, least_rank)
    return random_array(shape, dtype), f"{shape} {dtype}"


def restyle(rng: random.Random, x: Any, styles: list[str]) -> str:
    style, flat = rng.choice(styles), x.reshape(-1)
    if style == "sorted":
        flat[:] = np.linspace(0, 100, flat.size, dtype=np.float32)
    elif style == "constant":
        flat[:] = 1
    elif style == "NaN-heavy" and x.dtype.kind == "f":
        flat[flat > 0.2] = np.nan
    else:
        return "random"
    return style


def argminmax(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, NUMBERS)
    style = restyle(rng, x, ["random"] * 4 + ["sorted", "constant", "NaN-heavy"])
    x, layout = draw_view(rng, x)
    name = rng.choice(["argmax", "argmax", "argmin", "nanargmax", "nanargmin"])
    axes = sorted(rng.sample(range(x.ndim), rng.choice([1, 1, 1, min(2, x.ndim), x.ndim])))
    last, values = rng.random() < 0.2, rng.random() < 0.2
    options: dict[str, Any] = {"ties": "last"} if last else {}
    options |= {"return_values": True} if values else {}
    if name.startswith("nan"):  # what `plain` finds in a row of NaNs
        options["fill_value"] = last * (math.prod(x.shape[i] for i in axes) - 1)
    kept = [i for i in range(x.ndim) if i not in axes]

    def plain(xp: Any, x: Any) -> Any:
        axis, rows = axes[0], x
        if len(axes) > 1:
            axis, rows = -1, xp.moveaxis(x, axes, list(range(len(kept), x.ndim)))
            rows = rows.reshape(*(x.shape[i] for i in kept), -1)
        searched = xp.flip(rows, (axis,)) if last else rows
        if name.startswith("nan") and "float" in str(x.dtype):
            searched = xp.where(
                xp.isnan(searched), math.inf if "min" in name else -math.inf, searched
            )
        found = getattr(xp, name.removeprefix("nan"))(searched, axis=axis, keepdims=True)
        found = rows.shape[axis] - 1 - found if last else found
        along = np.take_along_axis if xp is np else xp.take_along_dim
        return (along(rows, found, axis), found)[1].squeeze(axis) if values else found.squeeze(axis)

    def ours(x: Any) -> Any:
        result = getattr(fo, name)(x, tuple(axes) if len(axes) > 1 else axes[0], **options)
        return result.indices if values else result

    return Case(f"{name} {text}{layout} {style}, axis {axes} {options or ''}", (x,), ours, plain)


def copy(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, WIDTHS)
    index = draw_index(rng, x.shape) if rng.random() < 0.8 else ()
    order = tuple(rng.sample(range(x.ndim), x.ndim)) if rng.random() < 0.4 else None
    view = x[index].transpose(order) if order else x[index]
    text = f"copy {text}{index_text(index)}{f'.transpose{order}' if order else ''}"
    if rng.random() < 0.15:

        def assign(xp: Any, x: Any, out: Any) -> Any:
            out[...] = x
            return out

        return Case(
            f"{text}, out=", (view, view.copy()), lambda x, out: fo.copy(x, out=out), assign
        )
    return Case(
        text,
        (view,),
        fo.copy,
        lambda xp, x: x.copy() if xp is np else x.clone(memory_format=xp.contiguous_format),
    )


def one_hot(rng: random.Random, nbytes: int) -> Case:
    depth, dtype = rng.choice([*SHORT, 256, 1000, 30_000]), rng.choice(WIDTHS)
    index_dtype = rng.choice(["int64", "int32", "uint8" if depth < 256 else "int16"])
    shape = draw_shape(rng, max(nbytes // depth // np.dtype(dtype).itemsize, 1))
    labels = np.random.default_rng(0).integers(0, depth, shape, index_dtype)
    axis, off = rng.choice([-1, rng.randint(0, len(shape))]), rng.choice([0, 0, 2])
    full = fo.infer.one_hot(shape, depth, axis=axis)

    def plain(xp: Any, labels: Any) -> Any:
        if xp is not np:
            return xp.full(full, off, dtype=getattr(xp, dtype)).scatter_(
                axis, labels.long().unsqueeze(axis), 1
            )
        result = np.full(full, off, dtype) if off else np.zeros(full, dtype)
        np.put_along_axis(result, np.expand_dims(labels, axis), 1, axis)
        return result

    text = f"one_hot {shape} {index_dtype}, depth {depth}, axis {axis}, {dtype}, off {off}"
    return Case(
        text,
        (labels,),
        lambda labels: fo.one_hot(labels, depth, axis=axis, dtype=dtype, off_value=off),
        plain,
    )


def take(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, WIDTHS)
    x, layout = draw_view(rng, x)
    axis = rng.randrange(x.ndim)
    count = int(x.shape[axis] * rng.choice([0.25, 0.5, 1, 1.5])) + 1
    indices = np.random.default_rng(0).integers(
        0, x.shape[axis], count, rng.choice(["int64", "int32"])
    )

    def plain(xp: Any, x: Any, indices: Any) -> Any:
        return x.take(indices, axis) if xp is np else x.index_select(axis, indices)

    text = f"take {count} {indices.dtype} of {text}{layout}, axis {axis}"
    return Case(text, (x, indices), lambda x, indices: fo.take(x, indices, axis), plain)


def _table_once() -> Callable[..., Any]:
    """Builds on first use, wherever the arrays then lie, so that timed calls only probe."""
    built: list[Any] = []

    def table(*arrays: Any) -> Any:
        if not built:
            built.append(fo.HashTable(*arrays))
        return built[0]

    return table


def lookup(rng: random.Random, nbytes: int) -> Case:
    method = rng.choice(["lookup", "lookup", "find", "contains"])
    width = rng.choice([1, 2, 3, 8, 20, 64, 300]) if method == "lookup" else 1
    count = max(min(nbytes // (4 * width + 8), 2**21), 1)
    size = int(min(2**21, 2**25 // width) ** rng.uniform(0.2, 1))
    work = Lookup(size, count, width, rng.choice([0.1, 0.5, 1]), rng.choice(["int64", "int32"]))
    lookups, keys, values = work.data()
    order, table = keys.argsort(), _table_once()

    def plain(xp: Any, lookups: Any, keys: Any, values: Any) -> Any:
        rows = xp.searchsorted(keys, lookups).clip(0, len(keys) - 1)
        hits = keys[rows] == lookups
        if method == "lookup":
            return xp.where(hits[:, None], values[rows], 0)
        return xp.where(hits, rows, -1) if method == "find" else hits

    def ours(lookups: Any, keys: Any, values: Any) -> Any:
        result = getattr(table(keys, values), method)(lookups)
        return result.values if method == "lookup" else result

    return Case(f"{method} {work}", (lookups, keys[order], values[order]), ours, plain)


def top_k(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, NUMBERS)
    style = restyle(rng, x, ["random"] * 4 + ["sorted", "constant"])
    axis = rng.choice([x.ndim - 1, x.ndim - 1, rng.randrange(x.ndim)])
    k = int(min(x.shape[axis], 1024) ** rng.random())

    def plain(xp: Any, x: Any) -> Any:
        if xp is not np:
            return x.topk(k, axis).values
        indices = np.argpartition(x, -k, axis).take(range(-k, 0), axis)
        values = np.take_along_axis(x, indices, axis)
        order = np.flip(np.argsort(values, axis), axis)
        return (np.take_along_axis(indices, order, axis), np.take_along_axis(values, order, axis))[
            1
        ]

    return Case(
        f"top_k {text} {style}, k {k}, axis {axis}",
        (x,),
        lambda x: fo.top_k(x, k, axis=axis).values,
        plain,
    )


def pooled(rng: random.Random, nbytes: int) -> Case:
    bag, width, mode = (
        rng.choice(SHORT),
        rng.choice([1, 8, 20, 64, 300]),
        rng.choice(["sum", "max"]),
    )
    work = Lookup(int(2 ** rng.uniform(5, 17)), (nbytes // (4 * width * bag) + 1) * bag, width, 1)
    lookups, keys, values = work.data()
    order, table = keys.argsort(), _table_once()

    def plain(xp: Any, lookups: Any, keys: Any, values: Any) -> Any:
        return (xp.sum if mode == "sum" else xp.amax)(values[xp.searchsorted(keys, lookups)], 1)

    arrays = lookups.reshape(-1, bag), keys[order], np.round(values[order] * 16)  # exact sums
    return Case(
        f"lookup_pooled {work}, bags of {bag}, {mode}",
        arrays,
        lambda ids, *rest: table(*rest).lookup_pooled(ids, mode=mode),
        plain,
    )


def text(rng: random.Random, nbytes: int) -> Case:
    letters, kind = rng.choice([4, 12, 30, 100]), rng.choice("SU")
    words = np.unique(
        random_array((int(10 ** rng.uniform(1, 5)), letters), "uint8") % 26 + 97, axis=0
    )
    keys = words.view(f"S{letters}")[:, 0].astype(kind)
    lookups, table = (
        np.random.default_rng(0).choice(keys, min(nbytes // keys.itemsize + 1, 2**19)),
        _table_once(),
    )
    label = f"find {len(lookups)} of {len(keys)} {keys.dtype} keys"
    return Case(
        label,
        (lookups.view(np.uint8), keys),
        lambda raw, keys: table(keys).find(raw.view(keys.dtype)),
        lambda xp, raw, keys: keys.searchsorted(raw.view(keys.dtype)),
    )


def convert(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, ["uint8", "uint8", "int16", "float16", "float32"])
    x, layout = draw_view(rng, x)
    dtype, scale = rng.choice(["float32", "float16"]), rng.choice([None, 0.25])

    def plain(xp: Any, x: Any) -> Any:
        if xp is np:
            return (np.multiply(x, scale, dtype="f4") if scale else x).astype(dtype, order="C")
        y = x.float() * scale if scale else x
        return y.to(getattr(xp, dtype), copy=True, memory_format=xp.contiguous_format)

    text = f"copy {text}{layout} to {dtype}, scale {scale}"
    return Case(text, (x,), lambda x: fo.copy(x, dtype=dtype, scale=scale), plain)


def along(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, WIDTHS, 2)
    axis = rng.randrange(x.ndim)
    shape = [1 if rng.random() < 0.2 else n for n in x.shape]
    shape[axis] = int(x.shape[axis] ** rng.random())
    indices = np.random.default_rng(0).integers(0, x.shape[axis], shape)
    return Case(
        f"take_along_axis {text} by {indices.shape}, axis {axis}",
        (x, indices),
        lambda x, indices: fo.take_along_axis(x, indices, axis),
        lambda xp, *both: (np.take_along_axis if xp is np else xp.take_along_dim)(*both, axis),
    )


def masked(rng: random.Random, nbytes: int) -> Case:
    x, text = draw_array(rng, nbytes, ["float32", "float32", "float16"])
    axis, shape = rng.randrange(x.ndim), [1 if rng.random() < 0.2 else n for n in x.shape]
    where = random_array(tuple(shape), "uint8") < rng.choice([25, 128, 230])
    return Case(
        f"argmax {text}, mask {where.shape}, axis {axis}",
        (x, where),
        lambda x, where: fo.argmax(x, axis, where=where, fill_value=0),
        lambda xp, x, where: xp.where(where, x, -math.inf).argmax(axis),
    )


def count(rng: random.Random, nbytes: int) -> Case:
    depth = rng.choice([*SHORT, 256, 1000, 30_000])
    dtype = rng.choice(["int64", "int32", "uint8" if depth < 256 else "int16"])
    shape = draw_shape(rng, nbytes // np.dtype(dtype).itemsize)
    axis = rng.choice([None, *(i for i, n in enumerate(shape) if depth <= 2 * n)])
    work = Count(shape, dtype, (depth,), axis)
    return Case(f"bincount {work}", work.data(), lambda x: work.fastops(x)(), work.expression)


WEIGHTS = {argminmax: 3, copy: 3, one_hot: 1.5, take: 1.5, lookup: 0.6, top_k: 1, pooled: 0.3}
WEIGHTS |= {text: 0.2, convert: 1.5, along: 1, masked: 1, count: 1}
FAMILIES = {family.__name__: family for family in WEIGHTS}
