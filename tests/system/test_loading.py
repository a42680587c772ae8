"""The first call of a process: what may interrupt it, and what the system may refuse."""

import ctypes
import signal

import pytest

from fastops.system import signals

from processes import TWO_THREADS, finish, run, start

NO_THREADS = """
        import threading
        def refuse(thread):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
"""


def signalling(name):
    """Code that raises a signal at every tenth import, and as a kernel is compiled or read."""
    return f"""
        import itertools, signal, sys, numpy as np, fastops as fo
        seen, events = set(), itertools.count()
        def disturb(event, details):
            if event == "import" or (event == "open" and "/kernels-here/" in str(details[0])):
                subject = str(details[0]).rpartition(".")[0] if event == "open" else details[0]
                if subject not in seen:
                    seen.add(subject)
                    if event == "open" or next(events) % 10 == 0:
                        signal.raise_signal(signal.{name})
        sys.addaudithook(disturb)
        x = np.arange(2**20)
    """


@pytest.fixture(params=["cpu", "cpu without threads", "opencl"])
def first_call(request, tmp_path):
    """Runs code with a cold cache, and with `backend` set."""
    backend = request.param.split()[0]
    if backend == "opencl":
        request.getfixturevalue("opencl")
    prelude = f"\n        backend = {backend!r}" + NO_THREADS * ("without" in request.param)
    return lambda code: run(
        prelude + code, NUMBA_CACHE_DIR=tmp_path / "kernels-here", **TWO_THREADS
    )


@pytest.mark.long
def test_interrupts_leave_the_library_usable(first_call):
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for interrupts in itertools.count():
            try:
                print(fo.argmax(x, backend=backend), interrupts > 0)
                break
            except KeyboardInterrupt:
                pass
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    assert first_call(signalling("SIGINT") + code).split() == [str(2**20 - 1), "True", "True"]


@pytest.mark.long
@pytest.mark.linux
def test_a_signal_handler_may_call_during_the_first_load(first_call):
    code = """
        answers = []
        signal.signal(signal.SIGUSR1, lambda *_: answers.append(fo.argmax(x, backend=backend)))
        print(fo.argmax(x, backend=backend), *set(answers))
    """
    assert first_call(signalling("SIGUSR1") + code).split() == [str(2**20 - 1)] * 2


@pytest.mark.linux
def test_every_deferred_handler_runs_though_one_raises():
    ran = []

    def handler(number, frame):
        ran.append(number)
        raise InterruptedError

    numbers = [signal.SIGUSR2, signal.SIGUSR1]
    former = [signal.signal(number, handler) for number in numbers]
    try:
        with pytest.raises(InterruptedError), signals.deferred():
            for number in numbers:
                signal.raise_signal(number)
            ran.append("block")
        assert ran == ["block", *numbers]
        assert all(signal.getsignal(number) is handler for number in numbers)
    finally:
        list(map(signal.signal, numbers, former))


@pytest.mark.linux
def test_loading_keeps_a_handler_that_a_c_library_installed():
    code = """
        import faulthandler, signal, fastops as fo
        signal.signal(signal.SIGUSR1, lambda *_: print("Python's"))
        faulthandler.register(signal.SIGUSR1, chain=True)
        fo.copy([1])
        signal.raise_signal(signal.SIGUSR1)
    """
    output = run(code)
    assert "most recent call first" in output and output.endswith("Python's\n")


@pytest.mark.long
def test_a_first_call_at_exit(tmp_path):
    code = """
        import atexit, threading, fastops as fo
        atexit.register(lambda: print(fo.argmax([1, 3, 2])))
        def outlive_main():
            threading.main_thread().join()
            print(fo.copy([7]))
        threading.Thread(target=outlive_main).start()
    """
    assert run(code, NUMBA_CACHE_DIR=tmp_path).split() == ["[7]", "1"]


@pytest.mark.parametrize("flag", ["-O", "-OO"])
def test_parallel_calls_without_asserts(flag):
    code = "import numpy as np, fastops as fo; print(fo.argmax(np.arange(2**20)))"
    for _cache in "perhaps cold", "warm":
        assert int(finish(start(flag, "-c", code, **TWO_THREADS))) == 2**20 - 1


@pytest.mark.linux
def test_denied_executable_memory():
    set_mdwe, get_mdwe, refuse_exec_gain = 65, 66, 1
    if ctypes.CDLL(None).prctl(get_mdwe, *[ctypes.c_ulong(0)] * 4) < 0:
        pytest.skip("this system cannot deny executable memory with prctl")
    code = f"""
        import ctypes, pytest, fastops as fo
        fo.copy([1])
        ctypes.CDLL(None).prctl({set_mdwe}, *map(ctypes.c_ulong, [{refuse_exec_gain}, 0, 0, 0]))
        for _ in range(2):
            with pytest.raises(PermissionError, match="executable memory.*MemoryDenyWriteExecute"):
                fo.argmax([1])
    """
    run(code)


@pytest.mark.parametrize(
    ("operator", "make", "call"),
    [
        ("HashTable.find", "np.zeros(n, 'U20000000')", "table.find(x)"),
        ("top_k", "np.zeros((n, 2**22))", "fo.top_k(x, 2**22, out=out)"),
    ],
)
@pytest.mark.linux
def test_a_kernel_without_memory(operator, make, call):
    """One row stays on the calling thread, and two are shared out."""
    code = f"""
        import resource, numpy as np, pytest, fastops as fo
        table = fo.HashTable(["a"])
        for n in 1, 2:
            x, out = {make}, (np.empty((n, 2**22)), np.empty((n, 2**22), int))
            {call}
            limits = resource.getrlimit(resource.RLIMIT_AS)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), limits[1]))
            with pytest.raises(MemoryError, match="{operator}: no memory"):
                {call}
            resource.setrlimit(resource.RLIMIT_AS, limits)
    """
    run(code, **TWO_THREADS)
