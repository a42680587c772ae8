"""fastops' own threads, beside other pools and at every stage of a process's life."""

import textwrap
from importlib.util import find_spec

import pytest

from processes import TWO_THREADS, finish, run, start

pytestmark = pytest.mark.linux

PRELUDE = """
import ctypes, os, sys, time, numpy as np, fastops as fo
from fastops.cpu.runtime import pool
x = np.arange(2**22)
def large_call():
    if fo.argmax(x) != 2**22 - 1:
        raise SystemExit("wrong")
def tasks():
    while (listed := os.listdir("/proc/self/task")) != os.listdir("/proc/self/task"):
        pass  # a listing can skip a thread while another exits
    return set(listed)
def until(condition):
    while not condition():  # `finish` turns a hang into a failure
        time.sleep(0.01)
def helpers(wanted):
    "Makes large calls until that many threads have joined, and gives them."
    before = tasks()
    until(lambda: large_call() or len(tasks() - before) >= wanted)
    return tasks() - before
def load():
    "Leaves the kernels loaded and no thread running."
    large_call()
    until(lambda: presence(1).value == pool.GONE)
    time.sleep(0.05)
def presence(member):
    return ctypes.c_int64.from_address(pool.ADDRESS + pool.SEATS + member * pool.SEAT_BYTES + pool.PRESENCE)
"""
USERS_LOOP = """
import numba
users_loop = numba.njit(parallel=True)(lambda x: x.sum())
"""


def program(*parts):
    return PRELUDE + "".join(map(textwrap.dedent, parts))


def output_of(*parts, **environment):
    return run(program(*parts), PYTHONWARNINGS="ignore", **TWO_THREADS | environment).split()


@pytest.mark.long
def test_no_other_pool_starts_from_a_cold_cache_or_a_warm_one(tmp_path):
    code = """
        import re
        print(len(helpers(1)) > 0, "numba" in sys.modules)
        print(re.findall(r"lib[gi]?omp|omppool|tbb|workqueue", open("/proc/self/maps").read()))
    """
    afterwards = USERS_LOOP, "print(users_loop(np.ones(99)))"
    for imports_numba in "True", "False":
        printed = output_of(code, *afterwards, NUMBA_CACHE_DIR=tmp_path)
        assert printed == ["True", imports_numba, "[]", "99.0"]


@pytest.mark.long
def test_compiling_leaves_a_started_pool_of_numbas_alone(tmp_path):
    code = """
        users_loop(x)
        large_call()
        print(users_loop(np.ones(99)), numba.threading_layer())
    """
    printed = output_of(USERS_LOOP, code, NUMBA_CACHE_DIR=tmp_path, NUMBA_THREADING_LAYER="omp")
    assert printed == ["99.0", "omp"]


@pytest.mark.parametrize("library", ["numba", "torch"])
def test_a_forked_worker_can_use_another_librarys_threads(library):
    pytest.importorskip(library)
    setup = {"numba": USERS_LOOP, "torch": "import torch\n"}[library]
    work = {"numba": "users_loop(np.ones(99))", "torch": "torch.ones(4_000_000).exp().sum()"}
    code = f"""
        import multiprocessing
        def work(_):
            large_call()
            return float({work[library]}) > 0
        helpers(1)
        with multiprocessing.get_context("fork").Pool(1) as workers:
            print(*workers.map(work, [0]))
    """
    assert output_of(setup, code) == ["True"]


def test_the_users_workqueue_runs_at_the_same_time():
    code = """
        import threading
        users_loop(x), large_call()
        thread = threading.Thread(target=lambda: [users_loop(x) for _ in range(200)])
        thread.start()
        while thread.is_alive():
            large_call()
        print(numba.threading_layer())
    """
    assert output_of(USERS_LOOP, code, NUMBA_THREADING_LAYER="workqueue") == ["workqueue"]


def test_numbas_choice_of_layer_does_not_matter():
    code = """
        import exercise
        helpers(1)
        exercise.in_forked_child(lambda: print(len(helpers(1))))
    """
    assert output_of(code, NUMBA_THREADING_LAYER="tbb") == ["1"]


def test_a_forked_child_has_threads_of_its_own_within_its_affinity():
    code = """
        import exercise
        def child(cores):
            os.sched_getaffinity = lambda _: range(cores)
            print(len(helpers(min(cores, 4) - 1)), fo.get_num_threads())
        large_call()
        for cores in 1, 7:
            exercise.in_forked_child(lambda: child(cores))
    """
    limited = "from fastops.system import cores; cores.cpu_quotas = lambda root: [4]\n"
    assert output_of(limited, code, NUMBA_NUM_THREADS=None) == ["0", "1", "3", "4"]


@pytest.mark.long
def test_the_setting_holds_in_every_thread():
    code = """
        import threading
        load()
        for count in 1, 3, 9:
            fo.set_num_threads(count)
            def call():
                before = tasks()
                helpers({1: 0, 3: 2, 9: 6}[count])
                print(len(tasks() - before))
            thread = threading.Thread(target=call)
            thread.start()
            thread.join()
    """
    assert output_of(code) == ["0", "2", "6"]


def test_idle_threads_sleep_and_then_exit():
    code = """
        load()
        (helper,) = helpers(1)
        until(lambda: open(f"/proc/self/task/{helper}/stat").read().rpartition(")")[2].split()[0] == "S")
        until(lambda: helper not in tasks())
        print(len(helpers(1)))
    """
    assert output_of(code) == ["1"]


def test_a_call_does_not_wait_for_a_thread_that_never_begins():
    code = """
        load()
        presence(1).value = pool.AWAKE
        before = tasks()
        for _ in range(100):
            large_call()
        print(len(tasks() - before))
    """
    assert output_of(code) == ["0"]


def test_interrupts_cost_no_thread():
    code = """
        import signal
        load()
        armed = False
        def interrupt(*_):
            global armed
            if armed:
                armed = False
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        for _ in range(500):
            try:
                armed = True
                while True:
                    fo.argmax(x[: 2**17])
            except KeyboardInterrupt:
                pass
        signal.setitimer(signal.ITIMER_REAL, 0)
        load()
        print(len(helpers(1)))
    """
    assert output_of(code) == ["1"]


def test_calls_run_where_no_thread_can_start():
    code = """
        import resource, threading
        load()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20), -1))
        hog, never = [], threading.Event()
        try:
            while True:  # uses up the stacks that the C library keeps for reuse, too
                hog.append(threading.Thread(target=never.wait, daemon=True).start())
        except RuntimeError:
            before = tasks()
        for _ in range(3):
            large_call()
        print(len(tasks() - before))
    """
    assert output_of(code) == ["0"]


def test_a_first_large_call_at_exit():
    assert output_of("import atexit; atexit.register(lambda: print(large_call()))") == ["None"]


def test_large_results_while_python_exits():
    code = """
        class Last:
            def __del__(self, copy=fo.copy, block=np.ones(40 << 20, "u1"), write=os.write):
                write(1, b"%d" % sum(copy(block)[-1] for _ in range(3)))
        last = Last()
        for _ in range(2):
            fo.copy(np.ones(40 << 20, "u1"))
        time.sleep(0.4)
    """
    assert output_of(code) == ["3"]


def test_the_spare_block_is_freed_under_gevent():
    if not find_spec("gevent"):
        pytest.skip("gevent has no wheel for some Pythons")
    code = """
        from fastops.cpu.runtime import recycling
        block = np.ones(40 << 20, "u1")
        def copies():
            until(lambda: fo.copy(block).any() and recycling.spare_bytes())
        gevent.get_hub().threadpool.apply(copies)
        until(lambda: not recycling.spare_bytes())
        print("freed")
    """
    patched = "import gevent.monkey; gevent.monkey.patch_all()\n" + program(code)
    assert run(patched, PYTHONWARNINGS="ignore", **TWO_THREADS).split() == ["freed"]


@pytest.mark.parametrize("delay", [0, 0.0001, 0.003, 0.02])
def test_exit_is_clean_at_any_moment(delay):
    code = f"""
        import threading
        fo.set_num_threads(4)
        table = fo.HashTable([1], np.ones((1, 64)))
        def calls():
            while True:
                large_call(), table.lookup(x[:9999])
        large_call(), table.lookup(x[:9999])
        threading.Thread(target=calls, daemon=True).start()
        time.sleep({delay})
    """
    assert finish(start("-c", program(code), **TWO_THREADS)) == ""


@pytest.mark.long
def test_many_short_calls_and_forks_on_more_threads_than_cores():
    code = """
        import threading, exercise
        fo.set_num_threads(6)
        rows = np.random.default_rng(0).random((800, 256), "f4")
        expected, wrong = rows.argmax(1), []
        def calls():
            wrong.append(sum((fo.argmax(rows, 1) != expected).any() for _ in range(10_000)))
        fo.argmax(rows, 1), large_call()
        threads = [threading.Thread(target=calls) for _ in range(3)]
        for thread in threads:
            thread.start()
        for _ in range(50):
            exercise.in_forked_child(large_call)
        for thread in threads:
            thread.join()
        print(*wrong)
    """
    assert output_of(code) == ["0"] * 3
