"""String keys, which are indexed by their 64-bit hashes."""

import itertools
from functools import cached_property
from typing import Any

import numpy as np

from fastops.dispatch import choice
from fastops.errors import BackendError, BadDataError
from fastops.inputs import text
from fastops.inputs.column import BYTES, TEXT, Column
from fastops.inputs.devices import on_device
from fastops.inputs.roles import read_lookups
from fastops.inputs.text import Run, Text
from fastops.plan.base import INT64, UINT8, Plan
from fastops.plan.table import SEED
from fastops.plan.text import NO_ROW, PIECE_BYTES, Form, plan_find_text, plan_measure, plan_pack
from fastops.tables.keys import IntegerKeys, Lookups, all_missing, check_kind


def _run(plan: Plan, run: Run, *more: Any, out: Any = None) -> list[Any]:
    strings = (run.data,) if run.offsets is None else (run.data, run.offsets)
    try:
        return choice.run(plan, (*strings, *more), out, "cpu")
    except BadDataError:
        raise ValueError(f"{plan.operator}: {text.DAMAGED}") from None


def _joined(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _packed(operator: str, runs: tuple[Run, ...], seed: int) -> tuple[Run, Any]:
    """A copy of the strings, end to end, and their hashes."""
    measured = [_run(plan_measure(operator, run.strings, seed), run) for run in runs]
    sizes, hashes = (_joined([pair[i] for pair in measured]) for i in (0, 1))
    offsets = np.zeros(len(sizes) + 1, INT64)
    np.cumsum(sizes, out=offsets[1:])
    data, first = np.zeros(offsets[-1] + PIECE_BYTES, UINT8), 0
    for run in runs:
        _run(plan_pack(operator, run.strings, len(data)), run, offsets[first:], out=data)
        first += run.strings.length
    return text.of_offsets(data, offsets), hashes


def _trimmed(run: Run) -> Run:
    return run._replace(strings=run.strings._replace(trims=True))


def _is_padded(run: Run) -> bool:
    return run.strings.form == Form.PADDED


class TextKeys:
    """Always a snapshot. Where keys or lookups are an `S` array, trailing NULs do not count."""

    def __init__(self, operator: str, kind: str | None, keys: Text) -> None:
        self.kind, self.padded = kind, kind == BYTES and all(map(_is_padded, keys.runs))
        runs = keys.runs
        if keys.codes is not None:  # each key needs its own bytes
            runs = (_packed(operator, runs, 0)[0].at(keys.codes),)
        # If two different keys share a hash, one of them is not found, and another seed is tried.
        for self.seed in itertools.count(SEED >> 1):
            self.run, hashes = _packed(operator, runs, self.seed)
            integers, runs = IntegerKeys(operator, hashes), (self.run,)  # which cannot change
            self.hashing, self.buckets = integers.hashing, integers.buckets.on(None)
            if (self._probe(operator, self.run) != NO_ROW).all():
                break
        self.nbytes = self.run.data.nbytes + self.run.offsets.nbytes + self.hashing.nbytes

    def snapshot(self, operator: str) -> "TextKeys":
        return self

    def stored(self) -> Any:
        keys = Text((self.run,), (self.hashing.keys,)).objects(self.kind == TEXT).tolist()
        if self.padded or not keys:
            return np.array(keys, str if self.kind == TEXT else bytes)
        return keys

    def to_device(self, queue: Any) -> Any:
        raise BackendError(
            "HashTable.to_device: string keys stay on the CPU; find their rows there"
        )

    def resolve(self, operator: str, lookups: Any, backend: Any, bags: bool = False) -> Lookups:
        if choice.named_backend(operator, backend) == "opencl" or on_device(lookups):
            raise BackendError(
                f"{operator}: string keys run only on the CPU; use host lookups and backend='cpu'"
            )
        column = read_lookups(operator, lookups, int, bags)
        check_kind(operator, lookups, column, self.kind)
        if column.kind is None:
            return all_missing(column)
        return Lookups(self._rows(operator, column), bounds=column.bounds)

    def _rows(self, operator: str, column: Column) -> Any:
        strings = text.encoded(column.values, column.nulls)
        rows = _joined([self._find(operator, run) for run in strings.runs])
        rows = (rows if strings.codes is None else rows[strings.codes.ravel()]).reshape(
            column.shape
        )
        if column.nulls is not None:
            rows[column.nulls] = NO_ROW
        return rows

    def _find(self, operator: str, run: Run) -> Any:
        rows = self._probe(operator, _trimmed(run) if self.padded else run)
        if self.kind == BYTES and _is_padded(run) and self._without_nuls is not None:
            return np.where(rows == NO_ROW, self._without_nuls._probe(operator, run), rows)
        return rows

    def _probe(self, operator: str, run: Run) -> Any:
        plan = plan_find_text(operator, run.strings, self.seed, self.hashing)
        return _run(plan, run, self.run.data, self.run.offsets, self.buckets)[0]

    @cached_property
    def _without_nuls(self) -> "TextKeys | None":
        """The same keys as an `S` array would hold them, if that differs."""
        offsets = self.run.offsets
        if self.run.data[offsets[1:][offsets[1:] > offsets[:-1]] - 1].all():
            return None
        return TextKeys("HashTable", self.kind, Text((_trimmed(self.run),), (self.hashing.keys,)))
