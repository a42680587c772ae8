"""How many threads are used."""

import os

import numpy as np
import pytest

import fastops as fo
from fastops.cpu.runtime import pool
from fastops.system import cores

from processes import run

UNSET = {"NUMBA_NUM_THREADS": None, "OMP_NUM_THREADS": None}
COUNT = "import fastops; print(fastops.get_num_threads())"


@pytest.mark.parametrize("setting", [{"NUMBA_NUM_THREADS": 1}, {"OMP_NUM_THREADS": "1,4"}])
def test_the_environment_limits_the_default(setting):
    assert run(COUNT, **UNSET | setting).strip() == "1"


@pytest.mark.linux
def test_affinity_limits_the_default():
    cpu = min(os.sched_getaffinity(0))
    assert run(f"import os; os.sched_setaffinity(0, [{cpu}]); {COUNT}", **UNSET).strip() == "1"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, None),
        ({"pod/box/cpu.max": "max 100000", "pod/cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_container_quota_limits_the_default(tmp_path, files, expected):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**tree, "proc/self/cgroup": "3:cpu,cpuacct:/pod/box\n0::/pod/box"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(cores.cpu_quotas(str(tmp_path)), default=None) == expected
    code = f"""
        import os
        from fastops.system import cores
        os.sched_getaffinity = lambda _: range(64)
        cores.ROOT = {str(tmp_path)!r}
        print(cores.limit())
    """
    assert int(run(code, **UNSET)) == (expected or 64)


def test_a_repeated_call_is_divided_anew_for_more_threads(monkeypatch):
    row, drivers, before = np.arange(1_000_003), [], cores.limit()
    driver = pool.driver
    monkeypatch.setattr(pool, "driver", lambda: drivers.append(1) or driver())
    try:
        for count, is_shared in (1, False), (2, True):
            cores.set_limit(count)
            for _ in range(3):
                assert fo.argmax(row, backend="cpu") == 1_000_002
            assert bool(drivers) == is_shared
    finally:
        cores.set_limit(before)
