"""Start-up and the kernel cache."""

import ast
import compileall
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from llvmlite import binding as llvm

import fastops
from fastops.cpu import engine
from fastops.cpu.runtime import identity, pool

from processes import SUPPORT, TWO_THREADS, finish, run, start

LOGGED = "import logging; logging.basicConfig(); logging.getLogger('fastops').setLevel('DEBUG'); "
EVERYTHING = LOGGED + "import exercise; print(exercise.everything())"
SMALL_CALL = LOGGED + "import fastops as fo; print(fo.copy([1, 2]))"
NO_WRITES = ["prlimit", "--fsize=0"]


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def copy_package(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(fastops.__file__).parent, folder / "fastops", ignore=ignored)


def test_importing_loads_no_back_end():
    code = "import sys, fastops; print({'numba', 'llvmlite', 'pyopencl'} & set(sys.modules))"
    assert run(code).strip() == "set()"


def test_a_warm_small_call_needs_no_numba(tmp_path):
    code = SMALL_CALL + "; import sys; print('numba' in sys.modules)"
    assert run(code, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\nTrue\n")
    assert run(code, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\nFalse\n")


@pytest.mark.long
def test_warmup_leaves_nothing_to_compile(tmp_path):
    total = sum(len(kernel.variants) for kernel in engine.kernels())
    assert f"{total} kernels are cached" in finish(
        start("-m", "fastops", "warmup", NUMBA_CACHE_DIR=tmp_path)
    )
    warm = listing(tmp_path)
    assert len(warm) == total
    assert "compiling" not in run(EVERYTHING + "; exercise.fo.warmup()", NUMBA_CACHE_DIR=tmp_path)
    assert listing(tmp_path) == warm

    assert "are cached" in finish(
        start("-m", "fastops", "warmup", through=NO_WRITES, NUMBA_CACHE_DIR=tmp_path)
    )
    code = (
        f"import fastops as fo, shutil; fo.warmup(); shutil.rmtree({str(tmp_path)!r}); fo.warmup()"
    )
    run(code, NUMBA_CACHE_DIR=tmp_path)
    assert listing(tmp_path).keys() == warm.keys()


@pytest.mark.parametrize(
    "command", [("-m", "fastops", "warmup"), ("-c", "import fastops; fastops.warmup()")]
)
@pytest.mark.long
def test_warmup_fails_if_it_cannot_save(tmp_path, command):
    process = start(*command, through=NO_WRITES, NUMBA_CACHE_DIR=tmp_path)
    output, _ = process.communicate()
    assert process.returncode == 1
    assert "File too large" in output and "NUMBA_CACHE_DIR" in output
    assert not listing(tmp_path)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.long
def test_a_read_only_install_with_no_home(tmp_path, warm):
    copy_package(tmp_path)
    places = {
        "PYTHONPATH": f"{tmp_path}:{SUPPORT}",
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


@pytest.mark.long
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


@pytest.mark.long
def test_a_damaged_cache_is_mended(tmp_path):
    run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path)
    for path in listing(tmp_path):
        path.write_bytes(path.read_bytes()[:200])
    assert run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path).endswith("[1 2]\n")
    assert "compiling" not in run(SMALL_CALL, NUMBA_CACHE_DIR=tmp_path)


@pytest.mark.long
def test_another_version_or_processor_keeps_its_own_kernels(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": None}
    other = "import fastops; fastops.version.__version__ = '0'; "
    for code, setting in [
        (SMALL_CALL, {"NUMBA_CPU_NAME": None}),
        (SMALL_CALL, generic),
        (other + SMALL_CALL, generic),
    ]:
        output = run(code, NUMBA_CACHE_DIR=tmp_path, **setting)
        assert "compiling" in output and output.endswith("[1 2]\n")


@pytest.mark.parametrize("form", ["zipped", "sourceless", "zipped and sourceless"])
@pytest.mark.long
def test_two_builds_keep_their_own_kernels(tmp_path, form):
    def build(name, added):
        package = copy_package(tmp_path / name)
        kernel = package / "cpu/argminmax/winners.py"
        kernel.write_text(
            kernel.read_text().replace(
                "store(target + i * stride, word(words, i))",
                f"store(target + i * stride, word(words, i) + {added})",
            )
        )
        if "sourceless" in form:
            compileall.compile_dir(package, quiet=1, legacy=True)
            for source in package.rglob("*.py"):
                source.unlink()
        root = package.parent
        return shutil.make_archive(root, "zip", root) if "zipped" in form else root

    code = LOGGED + "import fastops as fo; print(fo.argmax([1, 3, 2]))"
    home = {"NUMBA_CACHE_DIR": tmp_path / "cache"}
    for name, added, compiles in ("a", 0, True), ("b", 5, True), ("a again", 0, False):
        path = build(name, added)
        output = run(code, PYTHONPATH=path, **home)
        assert output.split()[-1] == str(1 + added) and ("compiling" in output) == compiles
    assert "cache folder" in finish(start("-m", "fastops", "info", PYTHONPATH=path, **home))


@pytest.mark.parametrize(
    "change",
    [
        "identity.EXTENSION_SUFFIXES[0] += 't'",
        "sys.implementation.cache_tag += 'x'",
        "identity.SMALL_PAGE_BYTES *= 4",
        "llvmlite.__version__ = '0'",
        "sys.path.insert(0, other_numba)",
    ],
)
def test_another_platform_has_another_identity(tmp_path, change):
    (tmp_path / "numba").mkdir()
    for name in "__init__.py", "_version.py":
        (tmp_path / "numba" / name).write_text("version = '0'")
    code = f"""
        import llvmlite, sys
        from fastops.cpu.runtime import identity
        before, other_numba = identity.digest(), {str(tmp_path)!r}
        {change}
        print(before != identity.digest())
    """
    assert run(code).strip() == "True"


def test_kernels_take_nothing_from_outside_their_identity():
    modules = [path.read_text() for path in Path(engine.__file__).parent.rglob("*.py")]
    compiled = [text for text in modules if "fastops.cpu.compiler.intrinsics import" in text]
    assert len(compiled) > 20
    for module in compiled:
        for node in ast.walk(ast.parse(module)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fastops"):
                assert node.module.startswith(identity.PACKAGES), module


def test_a_freezer_is_shown_every_kernel():
    listed = Path(engine.__file__).with_name("catalog.py").read_text()
    modules = {f"fastops.cpu.{kernel.name.rpartition('.')[0]}" for kernel in engine.kernels()}
    assert set(re.findall(r"(?m)^import (.*)", listed)) == modules


def test_code_that_changed_after_loading_is_not_cached(tmp_path):
    kernel = copy_package(tmp_path) / "cpu/argminmax/winners.py"
    code = (
        f"import fastops.cpu.engine; print('# new', file=open({str(kernel)!r}, 'a')); " + SMALL_CALL
    )
    output = run(code, PYTHONPATH=tmp_path, NUMBA_CACHE_DIR=tmp_path / "cache")
    assert output.endswith("[1 2]\n") and not listing(tmp_path / "cache")


@pytest.mark.long
def test_numbas_settings_do_not_reach_the_kernels(tmp_path):
    code = """
        import numba, numpy as np, fastops as fo
        fo.argmax(np.arange(2**20))
        print(numba.config.DEBUG_JIT)
    """
    names = "DEBUG_JIT", "BOUNDSCHECK", "DEBUGINFO", "DEBUG_ARRAY_OPT_RUNTIME", "DEBUG_NRT"
    settings = {f"NUMBA_{name}": 1 for name in names} | {"NUMBA_OPT": 0}
    kernels = []
    for folder, chosen in (tmp_path / "usual", {}), (tmp_path / "debugging", settings):
        assert int(run(code, NUMBA_CACHE_DIR=folder, **chosen, **TWO_THREADS)) == bool(chosen)
        kernels.append({path.name: path.read_bytes() for path in listing(folder)})
        del kernels[-1][
            "runtime.driver.team"
        ]  # its symbols' names hold addresses, but it would print too
    assert kernels[0] == kernels[1]


@pytest.mark.long
def test_a_generic_processor_with_the_jit_switched_off():
    setting = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": None, "NUMBA_DISABLE_JIT": 1}
    assert run(EVERYTHING, **setting).endswith("right\n")


@pytest.mark.parametrize(
    "kernel", [k for k in engine.kernels() if k not in pool.KERNELS], ids=lambda k: k.name
)
@pytest.mark.long
def test_kernels_compile_for_arm(kernel):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = kernel.optimised("kernel", kernel.variants[-1])
    assert "llvm.x86" not in str(module)
    arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    module.triple, module.data_layout = arm.triple, str(arm.target_data)
    assert "ret" in arm.emit_assembly(module)
