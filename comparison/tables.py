"""Times whole jobs with tables against their peers. Times are in milliseconds."""

import argparse
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import fastops as fo
from asv_benchmarks import jobs
from comparison import timing

# Each gives a peer's name and call. One that is not installed ends the list.
Peers = Iterator[tuple[str, Any]]


def recode(volume: Any, table: Any) -> Peers:
    yield "NumPy", partial(table.take, volume)
    import cv2

    yield "cv2.LUT", lambda: cv2.LUT(volume.reshape(4096, -1), table).reshape(volume.shape)


def classes(pixels: Any, keys: Any, values: Any) -> Peers:
    table = np.zeros(keys.max() + 1, values.dtype)
    table[keys] = values
    yield "np.take", partial(table.take, pixels)


def relabel(volume: Any, keys: Any, values: Any) -> Peers:
    import fastremap

    yield (
        "fastremap",
        partial(fastremap.remap, volume, dict(zip(keys.tolist(), values.tolist(), strict=True))),
    )


def membership(lookups: Any, keys: Any) -> Peers:
    yield "NumPy", partial(np.isin, lookups, keys)
    import polars as pl

    yield "Polars", partial(pl.Series(lookups).is_in, pl.Series(keys).implode())


def strings(lookups: Any, keys: list[str]) -> Peers:
    if type(lookups) is list:
        rows = {key: row for row, key in enumerate(keys)}
        yield (
            "a dict",
            lambda: np.fromiter(map(rows.get, lookups, [-1] * len(lookups)), int, len(lookups)),
        )
    else:
        column, known = pa.array(lookups.to_list()), pa.array(keys)
        yield "Arrow", lambda: pc.index_in(column, known).fill_null(-1)


def categorical(table: Any, words: list[str]) -> Peers:
    yield "fastops on a list", partial(table.find, words)


def wide_keys(lookups: Any, keys: Any) -> Peers:
    import polars as pl

    asked, known = (pl.DataFrame(x.view("u8").reshape(-1, 2), ["a", "b"]) for x in (lookups, keys))
    known = known.with_row_index()
    yield (
        "Polars join",
        lambda: asked.join(known, ["a", "b"], "left", maintain_order="left")["index"],
    )


def pooled(lookups: Any, keys: Any, values: Any) -> Peers:
    import torch

    table = fo.HashTable(keys)
    bag = partial(torch.nn.functional.embedding_bag, weight=torch.from_numpy(values), mode="sum")

    def call() -> Any:
        rows = torch.from_numpy(table.find(lookups))
        return bag(rows.clamp(0), per_sample_weights=(rows >= 0).float())

    yield "find, embedding_bag", call


def factorize(x: Any) -> Peers:
    if isinstance(x, pa.Array):
        yield "dictionary_encode", lambda: x.dictionary_encode().indices
    elif x.ndim == 1:
        yield "pandas", lambda: pd.factorize(x)[0]
    else:
        import fastremap

        yield "fastremap.renumber", lambda: fastremap.renumber(x, 0, preserve_zero=False)[0]


@numba.njit
def typed_dict(keys: Any, values: Any) -> Any:
    return {keys[i]: values[i] for i in range(len(keys))}


@numba.njit
def insert_and_remove(table: Any, keys: Any) -> Any:
    for key in keys:
        table[key] = key
    return np.array([table.pop(key, -1) >= 0 for key in keys])


@numba.njit
def sum_of_rows(table: Any, keys: Any) -> int:
    rows = 0
    for key in keys:
        rows += table[key]
    return rows


def churn(keys: Any, new: Any) -> Peers:
    yield "numba.typed.Dict", partial(insert_and_remove, typed_dict(keys, keys), new)


def scalar_finds(lookups: Any, keys: Any) -> Peers:
    yield "numba.typed.Dict", partial(sum_of_rows, typed_dict(keys, np.arange(len(keys))), lookups)


def open_and_ask(lookups: Any, keys: Any, path: Any) -> Peers:
    order = keys.argsort()
    np.save(mapped := path.with_name("sorted.npy"), keys[order])
    yield "searchsorted", lambda: order[np.load(mapped, "r").searchsorted(lookups)]


def selection(volume: Any, keys: Any) -> Peers:
    import fastremap

    yield "fastremap", lambda: fastremap.mask_except(volume, keys.tolist()) != 0


letters = classes


def first(result: Any) -> Any:
    return np.asarray(result[0] if isinstance(result, tuple) else result)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m comparison.tables", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for the job")
    pattern = parser.parse_args().pattern
    print("| job | fastops | fastest peer | × peer |\n|---|--:|--:|--:|")
    for name, make in jobs.JOBS.items():
        with suppress(ImportError):
            if not re.search(pattern, name):
                continue
            ours, data = make()
            contenders = {"fastops": ours}
            with suppress(ImportError):
                peers = globals()[make.func.__name__]  # type: ignore[attr-defined]
                for peer, call in peers(*data if type(data) is tuple else [data]):
                    assert np.allclose(first(call()), first(ours()), 0, 1e-4), (
                        f"{peer} differs on {name}"
                    )
                    contenders[peer] = call
            times = {peer: 1e3 * seconds for peer, seconds in timing.race(contenders).items()}
            own = times.pop("fastops")
            peer = min(times, key=times.__getitem__, default=None)
            against = (
                [f"{peer} {times[peer]:.3g}", f"{times[peer] / own:.2f}"] if peer else ["", ""]
            )
            print(f"| {name} | {own:.3g} | {' | '.join(against)} |", flush=True)
