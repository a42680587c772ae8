"""Times each example's steps around its model, beside other forms. Times are in milliseconds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
import torch
from jax import lax
from skimage import data

import fastops as fo
from comparison import timing
from comparison.peers.xla import compiled
from examples import composite, decoding, photograph, recommender

Forms = Iterator[tuple[str, Any]]


def of_photograph() -> Forms:
    photo, own = data.astronaut(), photograph
    scores = own.model(own.with_numpy(photo, own.model)[0])
    yield "fastops", partial(own.with_fastops, photo, lambda planes: scores)
    yield "NumPy", partial(own.with_numpy, photo, lambda planes: scores)

    def after(scores: Any) -> Any:
        labels = scores.argmin(0)
        return jnp.asarray(own.POSTER)[labels], (labels[..., None] == jnp.arange(len(scores))).sum(
            (0, 1)
        )

    first = compiled(lambda photo: photo[own.CROP].transpose(2, 0, 1) * own.SCALE, photo)
    second = compiled(after, scores)
    yield "XLA", lambda: (first(), *second())


def of_decoding() -> Forms:
    own = decoding
    yield "fastops", own.with_fastops
    yield "NumPy", own.with_numpy
    last, allowed, noise = map(torch.from_numpy, (own.last, own.allowed, own.noise))

    def with_torch() -> Any:
        scores, tokens = last.topk(50)
        picks = (scores.float() * own.SHARPNESS + noise).argmax(1, keepdim=True)
        return last.where(allowed, -np.inf).max(1).indices, scores, tokens.gather(1, picks)

    def with_xla(last: Any, allowed: Any, noise: Any) -> Any:
        scores, tokens = lax.top_k(wide := last.astype("f4"), 50)
        picks = (scores * own.SHARPNESS + noise).argmax(1, keepdims=True)
        return (
            jnp.where(allowed, wide, -np.inf).argmax(1),
            scores,
            jnp.take_along_axis(tokens, picks, 1),
        )

    yield "PyTorch", with_torch
    yield "XLA", compiled(with_xla, own.last, own.allowed, own.noise)


def of_recommender() -> Forms:
    own, old, new = recommender, slice(recommender.CATALOGUE), slice(recommender.CATALOGUE, None)
    kinds = (fo.HashTable, old), (fo.MutableHashTable, new)
    tables = [kind(own.item_ids[part], own.embeddings[part]) for kind, part in kinds]
    yield "fastops", lambda: (own.with_fastops(*tables),)
    yield "NumPy", lambda: (own.with_numpy(),)
    index = pd.Index(own.item_ids)
    rows = torch.cat([torch.zeros(1, own.WIDTH), torch.from_numpy(own.embeddings).float()])

    def with_torch() -> Any:
        found = torch.from_numpy(index.get_indexer(own.clicks.ravel()) + 1).view(own.clicks.shape)
        sums = torch.nn.functional.embedding_bag(found, rows, mode="sum")
        return (sums / (found > 0).sum(1, keepdim=True),)

    yield "pandas and PyTorch", with_torch


def of_composite() -> Forms:
    yield "fastops", composite.with_fastops
    yield "NumPy and Dask", composite.with_numpy


if __name__ == "__main__":
    print("| example | fastops | best other form | × that |\n|---|--:|--:|--:|")
    for forms in of_photograph, of_decoding, of_recommender, of_composite:
        calls = dict(forms())
        expected = calls["fastops"]()[:2]  # libraries order top_k's ties as they like
        for name, call in calls.items():
            assert all(map(partial(np.allclose, atol=1e-5), call(), expected)), f"{name} differs"
        times = {name: 1e3 * seconds for name, seconds in timing.race(calls).items()}
        own, other = times.pop("fastops"), min(times, key=times.__getitem__)
        cells = (
            forms.__name__[3:],
            f"{own:.3g}",
            f"{other} {times[other]:.3g}",
            f"{times[other] / own:.1f}",
        )
        print(f"| {' | '.join(cells)} |")
