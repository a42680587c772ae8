"""Saves a table, maps it again, and lets other processes do so. This is format 2."""

import os
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

import numpy as np

from fastops.dispatch import transfers
from fastops.inputs import text
from fastops.inputs.column import BYTES, DURATIONS, NUMBERS, RECORDS, TEXT, TIMES, Column
from fastops.inputs.text import Run, Text
from fastops.plan.base import INT64, UINT8
from fastops.plan.table import BUCKET_BYTES, MAX_KEYS, Hashing, hashing_for
from fastops.system.files import opened
from fastops.tables import container, strings, text_keys
from fastops.tables.container import DamageError
from fastops.tables.key_types import KeyType
from fastops.tables.keys import IntegerKeys
from fastops.tables.text_keys import TextKeys
from fastops.tables.values import ArrayValues, StringValues

OPERATOR = "HashTable.load"
LAYOUT = 1  # of the index and of both hashes. A file with another has its index built anew.
DTYPE_KINDS = {
    None: "biufV",
    NUMBERS: "biufV",
    TIMES: "M",
    DURATIONS: "m",
    TEXT: "U",
    BYTES: "SV",
    RECORDS: "V",
}

Keys = IntegerKeys | TextKeys
Values = ArrayValues | StringValues | None


def _new_seed() -> int:
    """A file shows its seeds, so they must not be the process's own."""
    return int.from_bytes(os.urandom(8), signed=True) >> 1


def _string_sections(name: str, run: Run) -> dict[str, Any]:
    return (
        {name: run.data}
        if run.offsets is None
        else {name: run.data, f"{name}_offsets": run.offsets}
    )


def save(path: Any, keys: Keys, values: Values) -> None:
    index = {"layout": LAYOUT, "seed": _new_seed()}
    if isinstance(keys, TextKeys):
        keys = text_keys.indexed("HashTable.save", keys.type, keys.run, _new_seed(), index["seed"])
        index["string_seed"], sections, buckets = (
            keys.seed,
            _string_sections("keys", keys.run),
            keys.buckets,
        )
    else:
        sections = {"keys": transfers.on_host(keys.keys)}
        hashing = hashing_for(keys.count, keys.hashing.signed, index["seed"])
        keys = IntegerKeys(keys.type, sections["keys"], hashing)
        buckets = keys.buckets.on(None)
    start = -buckets.ctypes.data % BUCKET_BYTES
    sections["index"] = buckets[start : start + keys.hashing.nbytes].reshape(-1, BUCKET_BYTES)
    kind, dtype, uuids = keys.type
    header: dict[str, Any] = {
        "identity": os.urandom(16).hex(),
        "keys": {
            "kind": kind,
            "dtype": None if dtype is None else container.described(dtype),
            "uuids": uuids,
        },
        "index": index,
    }
    if isinstance(values, StringValues):
        sections |= _of_string_values(values, header)
    elif values:
        sections["values"] = values.stored()
    container.write(path, header, sections)


def _of_string_values(values: StringValues, header: dict[str, Any]) -> dict[str, Any]:
    objects = values.stored()
    nulls = np.equal(objects, None).astype(bool)  # type: ignore[call-overload]
    (run,) = text.encoded(objects, nulls).runs
    kinds = {TEXT if isinstance(item, str) else BYTES for item in objects[~nulls][:1]}
    header["string_values"] = kinds.pop() if kinds else values.column.kind
    return _string_sections("values", run) | {"values_nulls": nulls}


def _expect(condition: object, what: str) -> None:
    if not condition:
        raise DamageError(f"has impossible {what}")


def _run_in(sections: dict[str, Any], name: str) -> Run:
    data, offsets = sections[name], sections.get(f"{name}_offsets")
    if offsets is None:
        _expect(data.ndim == 1 and data.dtype == np.dtype(f"V{data.itemsize or 1}"), name)
        return text.of_fixed_width(data)
    _expect(data.ndim == offsets.ndim == 1 and len(offsets), name)
    _expect(data.dtype == UINT8 and offsets.dtype == INT64, name)
    return text.of_offsets(data, offsets)


def _keys_in(header: dict[str, Any], sections: dict[str, Any]) -> Keys:
    kind, dtype, uuids = (header["keys"][field] for field in KeyType._fields)
    key_type = KeyType(kind, None if dtype is None else container.dtype_from(dtype), bool(uuids))
    known = key_type.dtype.kind in DTYPE_KINDS[kind] if dtype else kind in (TEXT, BYTES)  # type: ignore[union-attr]
    _expect(known, "keys")
    index, hashing, buckets = header["index"], None, sections.get("index")
    run = _run_in(sections, "keys") if key_type.is_text else None
    count = run.strings.length if run else len(sections["keys"])
    _expect(count <= MAX_KEYS, "keys")
    if index["layout"] == LAYOUT:
        size, seeds = len(buckets), [index["seed"], index.get("string_seed", 0)]  # type: ignore[arg-type]
        _expect(all(type(seed) is int and -(2**63) <= seed < 2**63 for seed in seeds), "seeds")
        _expect(
            sections["index"].dtype == UINT8 and sections["index"].shape[1:] == (BUCKET_BYTES,),
            "buckets",
        )
        _expect(size == hashing_for(count, True).buckets, "buckets")
        hashing = Hashing(size, count, bool(run) or sections["keys"].dtype.kind == "i", seeds[0])
    if run is None:
        _expect(sections["keys"].ndim == 1 and sections["keys"].dtype.kind in "biu", "keys")
        return IntegerKeys(key_type, sections["keys"], hashing, hashing and buckets)
    _expect(key_type.width in (0, strings.common_width((run,))) or not count, "keys")
    if hashing is None:
        return text_keys.indexed(OPERATOR, key_type, run)
    return TextKeys(key_type, run, index["string_seed"], hashing, buckets)


def _values_in(header: dict[str, Any], sections: dict[str, Any]) -> Values:
    if "string_values" not in header:
        return ArrayValues(OPERATOR, sections["values"]) if "values" in sections else None
    run, nulls = _run_in(sections, "values"), sections["values_nulls"]
    _expect(header["string_values"] in (TEXT, BYTES, None), "values")
    _expect(nulls.dtype == bool and nulls.size == run.strings.length, "values")
    return StringValues(Column(header["string_values"], Text((run,), nulls.shape), nulls))


def load(path: Any) -> tuple[Keys, Values, tuple[str, str]]:
    """With what `reopened` takes. Only the header is checked: kernels bear any content."""
    name = os.path.realpath(os.fsdecode(path))
    try:
        header, sections = container.read(name)
        keys, values = _keys_in(header, sections), _values_in(header, sections)
        _expect(values is None or values.shape[0] == keys.count, "values")
        return keys, values, (name, str(header["identity"]))
    except DamageError as damage:
        raise ValueError(f"{OPERATOR}: {name} {damage}") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{OPERATOR}: {name} has a damaged header ({error!r})") from None


def _identity_at(path: str) -> object:
    with suppress(OSError, DamageError, ValueError), opened(path) as file:
        return container.read_header(file).get("identity")
    return None


def _reduced(table: Any) -> Any:
    if table._file and _identity_at(table._file[0]) == table._file[1]:
        return table._reopen, table._file, table._attributes()
    return table.__reduce__()


def send_by_reference(table_class: type) -> None:
    ForkingPickler.register(table_class, _reduced)


class _Replaced:
    """Raises when it is used. An error while unpickling would hang a `multiprocessing.Pool`."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> NoReturn:
        raise ValueError(
            f"HashTable: {self._path} was replaced while its table was on the way to this process; "
            "load the new file, or send the table again"
        )


def reopened(table_class: Any, path: str, identity: str) -> Any:
    with suppress(OSError, ValueError):
        table = table_class._of(*load(path))
        if table._file[1] == identity:
            send_by_reference(table_class)
            return table
    return table_class._of(_Replaced(path), _Replaced(path))
