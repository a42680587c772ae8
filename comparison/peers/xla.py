from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from asv_benchmarks.around import Along, Columns, Convert, Count, Masked, Values
from asv_benchmarks.kinds import ArgMax, Call, Lookup, OneHot, Slice, Take, TopK
from comparison.peers import searching

jax.config.update("jax_enable_x64", True)


def compiled(function: Callable[..., Any], *data: Any) -> Call:
    jitted, resident = jax.jit(function), jax.device_put(data)
    if jax.default_backend() == "cpu":
        return lambda: jax.block_until_ready(jitted(*resident))
    return lambda: jitted(*resident)


def argmax(work: ArgMax, x: Any) -> Iterator[Call]:
    yield compiled(lambda x: jnp.argmax(x, work.axis), x)


def slice(work: Slice, x: Any) -> Iterator[Call]:
    yield compiled(work.view, x)


def onehot(work: OneHot, labels: Any) -> Iterator[Call]:
    def expand(labels: Any) -> Any:
        hot = jax.nn.one_hot(labels, work.depth, dtype=bool, axis=work.axis)
        return jnp.where(hot, jnp.array(work.on, work.dtype), jnp.array(work.off, work.dtype))

    yield compiled(expand, labels)


def take(work: Take, x: Any, rows: Any) -> Iterator[Call]:
    yield compiled(lambda x, rows: work.view(x)[rows], x, rows)


def lookup(work: Lookup, *data: Any) -> Iterator[Call]:
    if jax.default_backend() != "cpu":
        search, arguments = searching.lookup(jnp, work, *jax.device_put(data))
        yield compiled(search, *arguments)


def topk(work: TopK, x: Any) -> Iterator[Call]:
    yield compiled(lambda x: tuple(jax.lax.top_k(x, work.k)), x)


def convert(work: Convert, x: Any) -> Iterator[Call]:
    yield compiled(lambda x: work.expression(jnp, x).astype(work.new_dtype), x)


def along(work: Along, *data: Any) -> Iterator[Call]:
    yield compiled(partial(jnp.take_along_axis, axis=work.axis), *data)


def masked(work: Masked | Values, *data: Any) -> Iterator[Call]:
    yield compiled(partial(work.expression, jnp), *data)


values = masked


def columns(work: Columns, codes: Any) -> Iterator[Call]:
    def expand(codes: Any) -> Any:
        return jnp.hstack(
            [jax.nn.one_hot(codes[:, i], n, dtype="f4") for i, n in enumerate(work.depths)]
        )

    yield compiled(expand, codes)


def count(work: Count, *labels: Any) -> Iterator[Call]:
    shape = work.result_shape()

    def scatter(*labels: Any) -> Any:
        zeros = jnp.zeros(shape, "i4" if work.dtype == "int64" else work.dtype).ravel()
        counts = zeros.at[work.bins(jnp, *labels)].add(1, mode="drop")
        return counts.reshape(shape).astype(work.dtype)

    def compare(x: Any) -> Any:
        hot = x[..., None] == jnp.arange(shape[-1], dtype=x.dtype)
        return hot.sum(tuple(range(x.ndim)) if work.axis is None else work.axis, work.dtype)

    yield compiled(scatter, *labels)
    if len(labels) == 1 and labels[0].size * shape[-1] < 2**30:
        yield compiled(compare, *labels)
