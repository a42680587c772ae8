"""Start-up and the kernel cache."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from llvmlite import binding as llvm

import fastops
from fastops.cpu.kernels import compiler
from fastops.cpu.variants import VARIANTS

from processes import TESTS, finish, run, start

LOGGED = "import logging; logging.basicConfig(); logging.getLogger('fastops').setLevel('DEBUG'); "
EVERYTHING = LOGGED + "import exercise; print(exercise.everything())"
SMALL_CALL = LOGGED + "import fastops as fo; print(fo.copy([1, 2]))"


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def test_importing_loads_no_back_end():
    code = "import sys, fastops; print({'numba', 'llvmlite', 'pyopencl'} & set(sys.modules))"
    assert run(code).strip() == "set()"


def test_a_warm_small_call_needs_no_numba(tmp_path):
    code = SMALL_CALL + "; import sys; print('numba' in sys.modules)"
    assert run(code, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\nTrue\n")
    assert run(code, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\nFalse\n")


def test_warmup_leaves_nothing_to_compile(tmp_path):
    total = sum(map(len, VARIANTS.values()))
    assert f"{total} kernels are cached" in finish(
        start("-m", "fastops", "warmup", NUMBA_CACHE_DIR=tmp_path)
    )
    warm = listing(tmp_path)
    assert len(warm) == total
    assert "compiling" not in run(EVERYTHING + "; exercise.fo.warmup()", NUMBA_CACHE_DIR=tmp_path)
    assert listing(tmp_path) == warm


@pytest.mark.parametrize("warm", [False, True])
def test_a_read_only_install_with_no_home(tmp_path, warm):
    shutil.copytree(
        Path(fastops.__file__).parent,
        tmp_path / "fastops",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    places = {
        "PYTHONPATH": f"{tmp_path}:{TESTS}",
        "HOME": tmp_path,
        "XDG_CACHE_HOME": None,
        "NUMBA_CACHE_DIR": None,
    }
    if warm:
        run(EVERYTHING, **places)
    before = listing(tmp_path)
    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    # Root ignores permissions unless it gives that capability up.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    try:
        output = finish(start("-c", EVERYTHING, through=limited, **places))
        assert listing(tmp_path) == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
    assert output.endswith("right\n")
    assert ("compiling" in output) != warm
    assert all(path.stat().st_mode & 0o004 for path in before), "other users must be able to read"


def test_opencl_with_no_writable_cache(opencl):
    code = "import fastops as fo; print(fo.argmax([1, 3, 2], backend='opencl'))"
    assert run(code, HOME="/proc/nowhere", XDG_CACHE_HOME=None, POCL_CACHE_DIR=None).strip() == "1"


def test_eight_processes_fill_one_cache(tmp_path):
    code = (
        LOGGED
        + "import numpy as np, fastops as fo; x = np.arange(3000).astype({!r}) % 100; print(fo.argmin(x[1:]), fo.argmax(x.reshape(30, 100), 0).sum())"
    )
    programs = [code.format(dtype) for dtype in ("u1", "i2", "i4", "i8", "f2", "f4", "f8", "i1")]
    for process in [start("-c", program, NUMBA_CACHE_DIR=tmp_path) for program in programs]:
        finish(process)
    for program in programs:
        output = run(program, NUMBA_CACHE_DIR=tmp_path)
        assert "compiling" not in output
        assert output.split()[-2] == "99"


def test_a_damaged_cache_is_mended(tmp_path):
    run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path)
    for path in listing(tmp_path):
        path.write_bytes(path.read_bytes()[:200])
    assert run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\n")
    assert "compiling" not in run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path)


def test_another_version_or_processor_keeps_its_own_kernels(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": None}
    other = "import fastops; fastops.__version__ = '0'; "
    for code, setting in [
        (SMALL_CALL, {"NUMBA_CPU_NAME": None}),
        (SMALL_CALL, generic),
        (other + SMALL_CALL, generic),
    ]:
        output = run(code, NUMBA_CACHE_DIR=tmp_path, **setting)
        assert "compiling" in output and output.endswith("[1 2]\n")


def test_a_generic_processor_with_the_jit_switched_off():
    setting = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": None, "NUMBA_DISABLE_JIT": 1}
    assert run(EVERYTHING, **setting).endswith("right\n")


@pytest.mark.parametrize("kernel", [name for name in VARIANTS if name != "driver.team"])
def test_kernels_compile_for_arm(kernel):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = compiler.optimised("kernel", kernel, VARIANTS[kernel][-1])
    assert "llvm.x86" not in str(module)
    arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    module.triple, module.data_layout = arm.triple, str(arm.target_data)
    assert "ret" in arm.emit_assembly(module)
