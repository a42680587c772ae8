"""The OpenCL kernels in a simulator that reports races and accesses out of bounds."""

import os
import shutil
import subprocess
import sys

import pytest

from processes import ROOT, SUPPORT

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        not shutil.which("oclgrind") and "CI" not in os.environ, reason="needs Oclgrind"
    ),
]


def simulate(tmp_path, *arguments):
    """Oclgrind's reports. Its exit status says nothing about them."""
    log = tmp_path / "oclgrind.log"
    command = ["oclgrind", "--data-races", "--log", log, sys.executable, *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYOPENCL_CTX"}
    done = subprocess.run(
        command,
        cwd=SUPPORT,
        env=environment | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Oclgrind" in done.stdout
    return log.read_text()


def test_no_race_and_no_overrun(tmp_path):
    assert simulate(tmp_path, "kernel_tour.py") == ""


@pytest.mark.parametrize(
    ("sound", "planted", "report"),
    [
        ("if (i >= a.length) return;", "if (i > a.length) return;", "Invalid write"),
        ("barrier(CLK_LOCAL_MEM_FENCE);", "", "data race"),
    ],
)
def test_a_planted_fault_is_reported(tmp_path, sound, planted, report):
    code = f"""if True:
        import fastops as fo, kernel_tour
        from fastops.cl.runtime import device, program
        read = program.read_source
        program.read_source = lambda name: read(name).replace({sound!r}, {planted!r})
        kernel_tour.without_recycling()
        fo.HashTable([1, 2]).find([2, 3, 4], backend="opencl")
        fo.take([[1, 2, 3], [4, 5, 6]], [1, 0], 0, backend="opencl")
        print(device.default_device().name)
    """
    assert report in simulate(tmp_path, "-c", code)
