"""Loads and uses damaged files, under a cap on memory and time. Prints how many were refused, and used."""

import json
import resource
import signal
import struct
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np

import fastops as fo
from fastops.tables import container

from guards import guarded_copy
from key_kinds import keys_of

ODD = [-1, 0, 1, 3, 64, 2**31, 2**63, 2**70, -(2**63), 0.5, True, None, [], {}, [0], [2**40], [1, 1], "O", "<U0", "|V0", "<i8", "|u1", ">i2", "<f8", "|V16", "T", "text", "bytes", "records", "times"]  # fmt: skip
rng = np.random.default_rng(0)
find_each = numba.njit(lambda table, keys: [table.find(key) for key in keys])


def with_an_odd_field(value):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return ODD[rng.integers(len(ODD))]
    place = rng.choice(list(value)) if isinstance(value, dict) else rng.integers(len(value))
    value[place] = with_an_odd_field(value[place])
    return value


def damaged(raw):
    (size,) = struct.unpack_from("<I", raw, 12)
    first = container._padded(20 + size)
    header, body = json.loads(raw[20 : 20 + size]), np.frombuffer(raw[first:], "u1").copy()
    how = rng.integers(5)
    if how < 2:
        header = with_an_odd_field(header)
    elif how == 2:
        body[rng.integers(0, len(body), 200)] = rng.choice([0, 127, 128, 255], 200)
    elif how == 3:  # every filter overflows, and the hashes still match
        body.view("u4").reshape(-1, 16)[:, rng.integers(10, 16) :] = rng.choice(
            [2**32 - 1, 2**31, 301]
        )
    else:
        start = rng.integers(len(body))
        body[start : start + 3000] = rng.integers(256)
    text = json.dumps(header).encode()
    head = container.PREAMBLE.pack(container.MAGIC, 2, len(text), zlib.crc32(text)) + text
    return head.ljust(container._padded(len(head)), b"\0") + body.tobytes()


def use(table, lookups):
    answers = [lambda: table.find(lookups)]
    if isinstance(lookups, np.ndarray) and lookups.dtype == np.int64:
        answers += [
            lambda: np.array(find_each(table, lookups)),
            lambda: table.find(np.resize(lookups, 20_000)),
        ]
    for answer in answers:
        with suppress(TypeError, ValueError, numba.TypingError):
            rows = answer()
            assert rows.min() >= -1 and rows.max() < len(table)
    for call in (
        lambda: table.keys,
        lambda: table.values,
        lambda: table.lookup(lookups),
        lambda: table.lookup_pooled(lookups, mode="sum"),
    ):
        with suppress(TypeError, ValueError):
            call()


def main(folder, rounds):
    samples, numbers = [], np.arange(300)
    for kind in "int64", "int16", "times", "str", "UUID", "records":
        values = np.array(keys_of("str", numbers), object) if kind == "str" else np.ones((300, 2))
        fo.HashTable(keys_of(kind, numbers), values).save(folder / kind)
        samples.append(((folder / kind).read_bytes(), keys_of(kind, numbers + 100)))
        use(fo.HashTable.load(folder / kind), samples[-1][1])
    # The file then ends at an unreadable page.
    mapped = container.mmap.mmap
    container.mmap = type(
        "Guarded",
        (),
        {
            "ACCESS_READ": 0,
            "mmap": lambda number, *_, **__: guarded_copy(
                np.frombuffer(mapped(number, 0, access=1), "u1"), True
            ),
        },
    )
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used_bytes + (1 << 30), -1))
    refused = 0
    for turn in range(rounds):
        raw, lookups = samples[turn % len(samples)]
        (folder / "damaged").write_bytes(damaged(raw))
        signal.alarm(60)
        try:
            table = fo.HashTable.load(folder / "damaged")
        except ValueError:
            refused += 1
        else:
            use(table, lookups)
    print(refused, rounds - refused)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
