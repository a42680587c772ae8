"""String keys, which are indexed by their 64-bit hashes."""

from functools import cached_property
from typing import Any

import numpy as np

from fastops.dispatch import backends, choice
from fastops.errors import BackendError
from fastops.inputs import text
from fastops.inputs.column import BYTES, NUMBERS, TEXT, Column
from fastops.inputs.devices import on_device
from fastops.inputs.roles import read_lookups
from fastops.inputs.text import Run, Text
from fastops.plan.copy import plan_copy
from fastops.plan.table import SEED, Hashing, hashing_for, plan_build
from fastops.plan.text import NO_ROW, Form, Stored, plan_find_text
from fastops.tables import strings
from fastops.tables.key_types import KeyType, type_of
from fastops.tables.keys import MANY_LOOKUPS, IntegerKeys, Lookups, all_missing

FIRST_SEED = SEED >> 1
LONG_LIST = 64  # a shorter one is read faster item by item
LOOKUPS_PER_KEY = 16  # that pay for turning the keys into integers


class TextKeys:
    """Where keys or lookups are an `S` array, trailing NULs do not count."""

    def __init__(
        self, key_type: KeyType, run: Run, seed: int, hashing: Hashing, buckets: Any
    ) -> None:
        """`run` is the table's own, with a piece of padding after its data."""
        self.type, self.run, self.count = key_type, run, run.strings.length
        self.seed, self.hashing, self.buckets = seed, hashing, buckets
        self._own = (run.data,) if run.offsets is None else (run.data, run.offsets)
        self.nbytes = sum(array.nbytes for array in self._own) + hashing.nbytes
        form, _, nbytes, width, stride, _ = run.strings
        self._stored = Stored(nbytes, width) if form == Form.FIXED else Stored(nbytes, 0, stride)
        self._as_integers: dict[Any, IntegerKeys] = {}  # by the dtype of the lookups

    def snapshot(self) -> "TextKeys":
        return self

    def array(self) -> Any:
        if not self.type.width:
            return self.type.restored(
                strings.objects("HashTable", self.run, self.type.kind == TEXT)
            )
        raw = (
            self.run.data
            if self.run.offsets is None
            else strings.end_to_end("HashTable", (self.run,)).data
        )
        return self.type.restored(raw.view(f"V{self.type.width}"))

    def stored(self) -> Any:
        keys = self.array()
        if keys.dtype != object:
            return keys
        return keys.tolist() or np.array([], str if self.type.kind == TEXT else bytes)

    def to_device(self, queue: Any) -> Any:
        raise BackendError(
            "HashTable.to_device: string keys stay on the CPU, as do UUIDs and records; "
            "find their rows there"
        )

    def resolve(self, operator: str, lookups: Any, backend: Any, bags: bool = False) -> Lookups:
        if choice.named_backend(operator, backend) == "opencl" or on_device(lookups):
            raise BackendError(
                f"{operator}: string keys run only on the CPU; use host lookups and backend='cpu'"
            )
        is_long_list = type(lookups) is list and len(lookups) >= LONG_LIST
        if is_long_list and self.type.kind == TEXT and (run := text.of_list(lookups)):
            return Lookups(self.probe(operator, run))
        column = self.type.indexed(operator, "lookups", read_lookups(operator, lookups, int, bags))
        if column.kind is None:
            return all_missing(column)
        return self._by_integers(operator, column) or Lookups(
            self._rows(operator, column), bounds=column.bounds
        )

    def _rows(self, operator: str, column: Column) -> Any:
        encoded = text.encoded(column.values, column.nulls)
        rows = strings.joined([self._find(operator, run) for run in encoded.runs])
        rows = rows if encoded.codes is None else rows[encoded.codes.ravel()]
        rows = rows.reshape(column.shape)
        if column.nulls is not None:
            rows[column.nulls] = NO_ROW
        return rows

    def _find(self, operator: str, run: Run) -> Any:
        rows = self.probe(operator, text.trimmed(run) if self.type.is_padded else run)
        if self.type.kind == BYTES and run.strings.form == Form.PADDED and self._without_nuls:
            return np.where(rows == NO_ROW, self._without_nuls.probe(operator, run), rows)
        return rows

    def probe(self, operator: str, run: Run) -> Any:
        plan = plan_find_text(operator, run.strings, self.seed, self.hashing, self._stored)
        return strings.run_on(plan, run, *self._own, self.buckets)[0]

    @cached_property
    def _without_nuls(self) -> "TextKeys | None":
        """The same keys as an `S` array would hold them, if that differs."""
        short = text.trimmed(self.run)
        if self.type.is_padded or np.array_equal(
            *(strings.sizes("HashTable", run) for run in (short, self.run))
        ):
            return None
        return indexed("HashTable", KeyType(BYTES), strings.end_to_end("HashTable", (short,)))

    def _by_integers(self, operator: str, column: Column) -> Lookups | None:
        """Strings of a fixed width of up to eight bytes are integers."""
        array = column.values
        if type(array) is Text or array.dtype.hasobject or not 0 < array.itemsize <= 8:
            return None
        if array.dtype not in self._as_integers:
            exact = array.dtype.kind != "V" or self.type.width == array.itemsize
            if not (
                exact
                and self.count
                and array.size >= max(MANY_LOOKUPS, LOOKUPS_PER_KEY * self.count)
            ):
                return None
            self._as_integers[array.dtype] = self._integer_keys(operator, array.dtype)
        keys = self._as_integers[array.dtype]
        if column.nulls is not None or array.size < MANY_LOOKUPS:
            return None
        return keys.probing(_integers(array), column.bounds)

    def _integer_keys(self, operator: str, dtype: Any) -> IntegerKeys:
        """A row that no lookup of this dtype can find repeats a later one, and so loses to it."""
        items = Text((self.run,), (self.count,)).objects(self.type.kind == TEXT)
        candidates = np.array(items.tolist(), dtype)
        rows = self._find(operator, text.of_fixed_width(candidates))
        (winners,) = (rows == np.arange(self.count)).nonzero()
        chosen = np.repeat(winners, np.diff(winners, prepend=-1))
        return IntegerKeys(KeyType(NUMBERS), _integers(candidates[chosen]))


def _integers(array: Any) -> Any:
    size = array.itemsize
    width = 1 << (size - 1).bit_length()
    if width == size:
        return array.view(f"u{size}")
    integers = np.zeros(array.shape, f"u{width}")
    raw = np.dtype(f"V{size}")
    backends.cpu().run(
        plan_copy(array.shape, array.strides, raw, integers.strides), (array,), [integers]
    )
    return integers


def indexed(
    operator: str, key_type: KeyType, run: Run, seed: int | None = None, index_seed: int = SEED
) -> TextKeys:
    """`run` is packed. If two different keys share a hash, the next seed is tried."""
    hashing = hashing_for(run.strings.length, True, index_seed)
    seed = FIRST_SEED if seed is None else seed
    while True:
        hashes = strings.hashes(operator, (run,), seed)
        build = plan_build(operator, hashes.shape, hashes.strides, hashes.dtype, hashing, True)
        buckets, repeats = backends.cpu().run(build, (hashes,))
        keys = TextKeys(key_type, run, seed, hashing, buckets)
        if not repeats or (keys.probe(operator, run) != NO_ROW).all():
            return keys
        seed += 1


def keys_of(operator: str, column: Column) -> IntegerKeys | TextKeys:
    """Strings are copied at once. Integers are not, until a `snapshot`."""
    key_type = type_of(column)
    keys = key_type.indexed(operator, "keys", column).values
    if not key_type.is_text:
        return IntegerKeys(key_type, keys, operator=operator)
    return indexed(operator, key_type, strings.packed(operator, text.encoded(keys, None)))
