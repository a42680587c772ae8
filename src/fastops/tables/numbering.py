"""Numbers distinct keys in their order of first appearance.

Each chunk is first looked up in parallel. One thread then enters the misses in order, so the result
does not depend on the number of threads.
"""

from typing import Any

import numpy as np

from fastops.dispatch import backends, transfers
from fastops.errors import BadDataError
from fastops.inputs import text
from fastops.inputs.column import Column
from fastops.inputs.text import Text
from fastops.plan import arguments
from fastops.plan.base import INT64, DType
from fastops.plan.text import NO_ROW
from fastops.tables import strings, text_keys
from fastops.tables.growing import NO_COLUMN, GrowingIndex
from fastops.tables.key_types import KeyType, type_of

OPERATOR = "factorize"
FIRST_CHUNK, LONGEST_CHUNK = 1 << 12, 1 << 18  # short enough that most keys of a chunk are known
SETTLED_CHUNK = 1 << 20  # while no new key comes
GROWTH = 4
MOSTLY_NEW = 0.8  # after a chunk with this share of new keys, looking up first is wasted


def _with_misses(index: GrowingIndex, keys: Any, tags: Any, rows: Any, most: int) -> GrowingIndex:
    while True:
        try:
            index.enter(keys, tags, rows=rows)
            return index
        except BadDataError:
            index = index.resized(min(GROWTH * index.capacity, most))


def _numbered(keys: Any, codes: Any, positions: bool = False) -> GrowingIndex:
    """Fills `codes` for 1-D integers. With `positions`, each key's tag is its first."""
    no_keys = np.empty(0, INT64)
    index = GrowingIndex(
        OPERATOR, min(len(keys), FIRST_CHUNK), no_keys, no_keys if positions else NO_COLUMN
    )
    start, length, mostly_new = 0, FIRST_CHUNK, True
    while start < len(keys):
        chunk, own, known = keys[start : start + length], codes[start : start + length], len(index)
        chunk = chunk.view(INT64) if chunk.dtype == np.uint64 else np.asarray(chunk, INT64)
        rows = own if own.dtype == INT64 else np.empty(len(own), INT64)
        if mostly_new:
            rows.fill(-1)
        if mostly_new or not index.finds_all(chunk, rows):
            tags = np.arange(start, start + len(own)) if positions else NO_COLUMN
            index = _with_misses(index, chunk, tags, rows, most=known + len(keys) - start)
        if rows is not own:
            arguments.check_index_dtype(OPERATOR, codes.dtype, len(index) - 1)
            own[...] = rows
        mostly_new = len(index) - known > MOSTLY_NEW * len(own)
        start, length = (
            start + length,
            min(2 * length, LONGEST_CHUNK if len(index) > known else SETTLED_CHUNK),
        )
    return index


def _of_integers(key_type: KeyType, keys: Any, codes: Any) -> Any:
    if keys.dtype == np.dtype(">u8") or not keys.flags.c_contiguous:
        keys = transfers.copied(keys).astype(keys.dtype.newbyteorder("="), copy=False)
    index = _numbered(keys.reshape(-1), codes)
    uniques = index.keys[: len(index)].astype(keys.dtype)
    return key_type.restored(uniques)


def _of_strings(key_type: KeyType, encoded: Text, codes: Any) -> Any:
    """By their hashes. If different strings share one, the next seed is tried."""
    places, seed = None if encoded.codes is None else encoded.codes.ravel(), text_keys.FIRST_SEED
    while True:
        hashes = strings.hashes(OPERATOR, encoded.runs, seed)
        index = _numbered(hashes if places is None else hashes[places], codes, positions=True)
        firsts = index.tags[: len(index)]
        own = Text(encoded.runs, firsts.shape, firsts if places is None else places[firsts])
        uniques = text_keys.indexed(OPERATOR, key_type, strings.packed(OPERATOR, own), seed)
        found = strings.joined([uniques.probe(OPERATOR, run) for run in encoded.runs])
        if ((found if places is None else found[places]) != NO_ROW).all():
            return uniques.array()
        seed += 1


def factorized(column: Column, dtype: DType) -> tuple[Any, Any]:
    key_type, nulls = type_of(column), column.nulls
    arguments.check_index_dtype(OPERATOR, dtype, 0, misses=nulls is not None)
    present = key_type.indexed(OPERATOR, "x", column)
    if key_type.is_text:
        present = present._replace(values=text.encoded(present.values, nulls))
    if nulls is not None:
        present = present.rearranged(lambda x: x[~nulls])
    codes = backends.cpu().new_array(present.shape, dtype)
    number = _of_strings if key_type.is_text else _of_integers
    uniques = number(key_type, present.values, codes.reshape(-1))
    if nulls is None:
        return codes, uniques
    whole = np.full(column.shape, -1, dtype)
    whole[~nulls] = codes
    return whole, uniques
