"""Saved tables."""

import json
import multiprocessing
import os
import pickle
import struct
import zlib
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest

import fastops as fo
from fastops.tables import files

import reference
from arrays import assert_same
from key_kinds import KINDS, PADDED_RECORD, as_list, keys_of
from processes import finish, run, start

STORED = Path(__file__).with_name("format_2")
KNOWN, ASKED = np.array([5, 9, 5, 0, 46]), np.arange(50)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a tablé"


def saved(table, path):
    table.save(path)
    return fo.HashTable.load(path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 5])
@pytest.mark.parametrize("layout", [1, 0])
def test_every_kind_of_key(path, kind, count, layout, monkeypatch):
    table = fo.HashTable(keys_of(kind, KNOWN[:count]), KNOWN[:count] / 2)
    with monkeypatch.context() as patch:
        patch.setattr(files, "LAYOUT", layout)
        table.save(path)
    loaded = saved(fo.HashTable.load(path), path)
    for one in fo.HashTable.load(path), loaded, pickle.loads(pickle.dumps(loaded)):
        assert_same(one.find(keys_of(kind, ASKED)), reference.find(KNOWN[:count], ASKED))
        assert as_list(one.keys) == as_list(table.keys)
        assert_same(one.values, table.values)
    assert loaded.keys.dtype == table.keys.dtype


@pytest.mark.parametrize(
    "values",
    [
        None,
        np.arange(12, dtype=">f4").reshape(2, 2, 3).T,
        np.ones((3, 0)),
        np.ones(3, ml_dtypes.bfloat16),
        np.array([(1, 2)] * 3, PADDED_RECORD),
        np.ones(3, [("a", "f2", (2,)), ("b", [("c", "M8[s]")])]),
        ["a", "bé", ""],
        pa.array(["a\0", None, "é"]),
        np.array([[b"a", None], [b"", b"b"], [None, None]], object),
        np.array([None] * 3),
    ],
)
def test_every_kind_of_value(ops, path, values):
    table = fo.HashTable([4, 5, 6], values)
    loaded = saved(table, path)
    if values is None:
        assert loaded.values is None
        assert ops.call(loaded.find, [6, 7]).tolist() == [2, -1]
        return
    for actual, expected in (
        (loaded.values, table.values),
        (ops.call(loaded.lookup, [6, 7, 4]).values, table.lookup([6, 7, 4]).values),
    ):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert (actual == expected).all()


def test_tables_on_a_device(opencl, path):
    loaded = saved(fo.HashTable([4, 5], [1.5, 2.5]).to_device(), path)
    assert fo.to_host(loaded.to_device().lookup([5]).values).tolist() == [2.5]


def test_files_of_format_2_open():
    """Written by the first release that saves. Every later one must open them."""
    numbers, words = (fo.HashTable.load(STORED / name) for name in ("numbers", "words"))
    assert_same(numbers.keys, np.int32([30, -10, 20]))
    assert_same(numbers.lookup([20, 99, -10]).values, np.float32([[4, 5], [0, 0], [2, 3]]))
    assert words.keys.tolist() == ["cat", "", "é"]
    assert words.lookup(["é", "dog", "", "cat"], default="?").values.tolist() == [
        None,
        "?",
        "",
        "meow",
    ]


def test_a_reader_written_from_the_manual(path):
    fo.HashTable(np.arange(40_000) ** 2, np.arange(40_000, dtype="f4")).save(path)
    raw = path.read_bytes()
    magic, version, size, checksum = struct.unpack_from("<8sIII", raw)
    assert (magic, version, checksum) == (b"\x93FASTOPS", 2, zlib.crc32(raw[20 : 20 + size]))
    header, first = json.loads(raw[20 : 20 + size]), -(-(20 + size) // 64) * 64 + 64
    values, index = (
        np.ndarray(s["shape"], s["dtype"], raw, first + s["start"])
        for s in map(header["sections"].get, ["values", "index"])
    )

    def row_of(key):
        h = (key ^ header["index"]["seed"]) * 0x9E3779B97F4A7C15 % 2**64
        for _ in range(2):
            h = (h ^ h >> 32) * 0xD6E8FEB86659FD93 % 2**64
        bucket, group = (h >> 32) * len(index) >> 32, min(len(index), 1024)
        while True:
            *slots, overflow = struct.unpack("<5Q6I", index[bucket])
            if h in slots[:5]:
                return slots[5 + slots.index(h)] - 1
            if not overflow >> h % 32 & 1:
                return -1
            bucket += (bucket + 1) % group - bucket % group

    assert [values[row_of(n * n)] for n in range(0, 40_000, 7)] == [*range(0, 40_000, 7)]
    assert row_of(2) == -1


@pytest.mark.linux
def test_saving_again_leaves_open_tables_and_permissions(path):
    old = saved(fo.HashTable([1], [1.5]), path)
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    assert saved(fo.HashTable([1], [2.5]), link).lookup([1]).values == 2.5
    assert old.lookup([1]).values == 1.5
    assert path.stat().st_mode & 0o777 == 0o640 and link.is_symlink()
    assert len(os.listdir(path.parent)) == 2


@pytest.mark.parametrize("fate", ["killed", "out of space"])
@pytest.mark.linux
def test_a_save_that_fails_leaves_the_old_file(path, fate):
    fo.HashTable([1], [1.5]).save(path)
    before = path.read_bytes()
    code = f"""if True:
        import resource, signal, numpy as np, fastops as fo
        table = fo.HashTable(np.arange(100_000), np.ones(100_000))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {fate == "killed"} else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        table.save({str(path)!r})
    """
    process = start("-c", code)
    output, _ = process.communicate()
    assert process.returncode < 0 if fate == "killed" else "File too large" in output
    assert path.read_bytes() == before
    assert fate == "killed" or os.listdir(path.parent) == [path.name]


def test_files_that_are_refused(path):
    whole = (STORED / "numbers").read_bytes()
    for content, message in [
        (b"", "not a saved table"),
        (pickle.dumps(fo.HashTable([1])), "not a saved table"),
        (whole[:8] + b"\3" + whole[9:], "format 3.*upgrade"),
        (whole[:40], "truncated"),
        (whole[:30] + b"?" + whole[31:], "damaged"),
        (whole[:-1], "bytes, and its header says"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"HashTable.load: .*{path.name} .*{message}"):
            fo.HashTable.load(path)
    with pytest.raises(FileNotFoundError):
        fo.HashTable.load(path.with_name("none"))


@pytest.mark.linux
def test_damaged_files_never_crash_or_hang(tmp_path, request):
    rounds = 15 * request.config.examples(None)
    output = finish(start(Path(__file__).with_name("fuzz_files.py"), tmp_path, rounds))
    refused, used = map(int, output.split())
    assert min(refused, used) > rounds / 10


def found_in(table):
    return table.lookup([7]).values.tolist(), table._file is not None, type(table).__name__


class Named(fo.HashTable):
    pass


@pytest.mark.linux
def test_a_loaded_table_travels_as_a_reference(path):
    fo.HashTable(np.arange(9000), np.arange(9000)).save(path)
    table = Named.load(path)
    table.note = "kept"
    message = ForkingPickler.dumps(table)
    assert len(message) < 1000 < 100_000 < len(pickle.dumps(table))
    assert pickle.loads(message).note == "kept"
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(found_in, [table]) == ([7], True, "Named")
        fo.HashTable([7], [0]).save(path)
        assert pool.apply(found_in, [table]) == ([7], False, "Named")
    with pytest.raises(ValueError, match="was replaced"):
        found_in(pickle.loads(message))


@pytest.mark.linux
def test_eight_workers_share_the_pages(path):
    fo.HashTable(np.arange(500_000), np.ones((500_000, 4))).save(path)
    code = f"""
        import multiprocessing, re, numpy as np, fastops as fo
        def work(_):
            table = fo.HashTable.load({str(path)!r})
            table.lookup(np.arange(500_000)[::-1] * 1)
            barrier.wait()
            mapping = open("/proc/self/smaps").read().partition({path.name!r})[2]
            sizes = [int(re.search(name + r": +(\\d+)", mapping)[1]) for name in ("Rss", "Pss")]
            barrier.wait()
            return sizes
        context = multiprocessing.get_context("fork")
        barrier = context.Barrier(8)
        with context.Pool(8) as pool:
            print(*np.sum(pool.map(work, range(8), 1), 0))
    """
    resident, proportional = map(int, run(code, PYTHONWARNINGS="ignore").split())
    assert resident > 6 * proportional and 1024 * proportional <= 1.01 * path.stat().st_size
