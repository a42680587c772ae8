from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp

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
    yield compiled(lambda x, rows: x[rows], x, rows)


def lookup(work: Lookup, *data: Any) -> Iterator[Call]:
    if jax.default_backend() != "cpu":
        search, arguments = searching.lookup(jnp, work, *jax.device_put(data))
        yield compiled(search, *arguments)


def topk(work: TopK, x: Any) -> Iterator[Call]:
    yield compiled(lambda x: tuple(jax.lax.top_k(x, work.k)), x)
