"""Runs Python in a subprocess, for behaviour that depends on a process's history."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parents[1]
TWO_THREADS = {"NUMBA_NUM_THREADS": 2, "OMP_NUM_THREADS": None}


def start(*arguments, through=(), **environment):
    path = os.pathsep.join(map(str, filter(None, [SUPPORT, ROOT, os.environ.get("PYTHONPATH")])))
    variables = {**os.environ, "PYTHONPATH": path, **environment}
    return subprocess.Popen(
        [*through, sys.executable, *map(str, arguments)],
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    """The output of a process that must succeed. The timeout only turns a hang into a failure."""
    try:
        output, _ = process.communicate(timeout=600)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, 9) if os.name == "posix" else process.kill()
        raise
    assert process.returncode == 0, f"exit status {process.returncode}\n{output}"
    return output


def run(code, **environment):
    return finish(start("-c", textwrap.dedent(code), **environment))
