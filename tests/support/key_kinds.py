"""Every kind of key, made from small numbers: equal numbers give equal keys."""

import uuid

import numpy as np
import pyarrow as pa

PADDED_RECORD = np.dtype(
    {"names": ["user", "item"], "formats": ["u1", ">i8"], "offsets": [0, 8], "itemsize": 24}
)


def _records(numbers):
    records = (
        np.random.default_rng().integers(0, 256, (len(numbers), 24), "u1").view(PADDED_RECORD)[:, 0]
    )
    records["user"], records["item"] = numbers % 3, numbers // 3 - 5
    return records


def _words(numbers):
    return [f"{n}é" * (n % 23) + "x" * (n > 0 and n % 23 == 0) * n for n in numbers.tolist()]


def _raw(numbers):
    return [n.to_bytes(3, "little") + bytes(13) for n in numbers.tolist()]


KINDS = {
    "int64": lambda n: (n - 50) * 2**40,
    "int16": lambda n: n.astype(">i2"),
    "uint64": lambda n: n.astype("u8") + np.uint64(2**63 - 40),
    "floats": lambda n: n.astype("f4"),
    "times": lambda n: (n * 1000).astype("M8[ms]"),
    "durations": lambda n: (n - 7).astype("m8[h]"),
    "str": _words,
    "U": lambda n: n.astype("U6"),
    "S": lambda n: n.astype("S6"),
    "bytes": lambda n: [raw[: 3 + raw[0] % 5] for raw in _raw(n)],
    "Arrow": lambda n: pa.array(_words(n), pa.string()),
    "V": lambda n: np.array(_raw(n), "V16"),
    "fixed binary": lambda n: pa.array(_raw(n), pa.binary(16)),
    "UUID": lambda n: [uuid.UUID(bytes=raw) for raw in _raw(n)],
    "records": _records,
}


def keys_of(kind, numbers):
    return KINDS[kind](np.asarray(numbers, np.int64))


def as_list(keys):
    return (
        keys.to_pylist()
        if hasattr(keys, "to_pylist")
        else keys
        if type(keys) is list
        else keys.tolist()
    )
