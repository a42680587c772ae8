"""What differs between platforms. As a script, this is a tour that skips the named tests."""

import multiprocessing
import os
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "support"))

import numpy as np  # noqa: E402

import fastops as fo  # noqa: E402

import exercise  # noqa: E402


def test_many_threads_share_one_table():
    table, live = fo.HashTable(exercise.KEYS, exercise.X[:, :8]), fo.MutableHashTable([])

    def work(number):
        own = np.arange(number, 40_000, 8)
        live.insert(own)
        assert live.contains(own).all() and fo.factorize(own).codes[-1] == len(own) - 1
        return exercise.everything(table, backend="cpu")

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(8))) == ["right"] * 8
    assert len(live) == 40_000
    if sysconfig.get_config_var("Py_GIL_DISABLED") and "pytest" not in sys.modules:
        assert not sys._is_gil_enabled()


def test_files_from_another_platform():
    for name in "numbers", "words":
        table = fo.HashTable.load(TESTS / "tables/format_2" / name)
        rows = fo.HashTable(table.keys).find(table.keys)
        assert len(table) and table.find(table.keys).tolist() == rows.tolist()


def test_a_mapped_file_with_an_awkward_name_is_replaced():
    with tempfile.TemporaryDirectory(" é 表") as folder:
        path, tables = Path(folder, "my tablé"), []
        for value in range(3):
            fo.HashTable([7], [value]).save(path)
            tables.append(fo.HashTable.load(path))
        assert [table.values[0] for table in tables] == [0, 1, 2]
        tables.clear()
        fo.HashTable([7]).save(path)
        assert os.listdir(folder) == [path.name]


def test_a_spawned_worker_gets_a_loaded_table():
    table = fo.HashTable.load(TESTS / "tables/format_2/numbers")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(fo.HashTable.find, (table, table.keys))
    assert found.tolist() == table.find(table.keys).tolist()


if __name__ == "__main__":
    fo.set_num_threads(4)
    for name, test in list(globals().items()):
        if name.startswith("test_") and not any(word in name for word in sys.argv[1:]):
            test()
            print("passed:", name)
