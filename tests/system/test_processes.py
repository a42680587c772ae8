"""Forks and threads, each in a process of its own."""

import multiprocessing

import pytest

from processes import TWO_THREADS, run


@pytest.mark.linux
def test_fork_after_a_parallel_call():
    code = """
        import exercise
        exercise.everything()
        exercise.in_forked_child(lambda: exercise.in_forked_child(exercise.everything))
        print(exercise.everything())
    """
    assert run(code, **TWO_THREADS).split()[-1] == "right"


@pytest.mark.long
def test_sixteen_threads_from_a_cold_cache(tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import fastops as fo, exercise
        table = fo.HashTable(exercise.KEYS, exercise.X[:, :8])
        with ThreadPoolExecutor(16) as pool:
            print(*set(pool.map(exercise.everything, [table] * 160)))
    """
    output = run(code, NUMBA_CACHE_DIR=tmp_path, **TWO_THREADS)
    assert output.split() == ["right"]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing_after_a_parallel_call(method):
    code = f"""
        import multiprocessing, exercise
        exercise.everything()
        multiprocessing.set_start_method({method!r})  # fails if anything has fixed it already
        with multiprocessing.Pool(2) as pool:
            print(*pool.map(exercise.everything, [None] * 3))
    """
    assert (
        run(code, PYTHONWARNINGS="ignore::DeprecationWarning", **TWO_THREADS).split()
        == ["right"] * 3
    )


@pytest.mark.long
@pytest.mark.linux
def test_fork_while_another_thread_compiles_and_calls(tmp_path):
    code = """
        import threading, time, exercise
        done = threading.Event()
        def keep_calling():
            while not done.is_set():
                exercise.everything()
        thread = threading.Thread(target=keep_calling)
        thread.start()
        try:
            for pause in [0.01, 0.3, 0.1] + [0.002] * 20:
                time.sleep(pause)
                exercise.in_forked_child(exercise.everything)
        finally:
            done.set()
    """
    assert "Traceback" not in run(code, NUMBA_CACHE_DIR=tmp_path, **TWO_THREADS)


@pytest.mark.linux
def test_fork_while_loading_meets_other_fork_hooks():
    code = """
        import threading, time, fastops, logging, exercise
        holding = threading.Event()
        def load():
            with fastops.system.forks.LOADING:
                holding.set()
                time.sleep(0.5)
                logging.getLogger("a module that is being imported")
                import concurrent.futures.thread  # as Numba does, through SciPy
        threading.Thread(target=load).start()
        holding.wait()
        exercise.in_forked_child(lambda: print("forked"))
    """
    output = run(code)
    assert output.split()[-1] == "forked" and "Traceback" not in output


@pytest.mark.parametrize("imported", ["import fastops", "pass"])
@pytest.mark.linux
def test_fork_after_another_library_used_openmp(imported):
    """PyTorch does this to GNU OpenMP. An OpenMP loop in the child would wait forever."""
    code = f"""
        import ctypes, os
        {imported}
        openmp = ctypes.CDLL("libgomp.so.1")
        openmp.GOMP_parallel(ctypes.CDLL(None).sched_yield, None, 2, 0)
        if os.fork():
            os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        import exercise
        print(exercise.everything())
    """
    assert run(code, **TWO_THREADS).split()[-1] == "right"


@pytest.mark.parametrize(
    "start",
    [
        "there = fo.to_device([1])",
        "import pyopencl.array; there = pyopencl.array.zeros(pyopencl.CommandQueue(pyopencl.create_some_context(False)), 0, 'f4')",
    ],
)
@pytest.mark.linux
def test_fork_after_opencl_started(opencl, start):
    code = f"""
        import pytest, fastops as fo, exercise
        from fastops.dispatch import choice
        {start}
        def child():
            choice.OFFLOAD_INDEX_BYTES = choice.OFFLOAD_LOOKUPS = 0
            fo.set_num_threads(1)
            print(exercise.everything())
            for call in lambda: fo.copy(there), lambda: fo.copy([1], backend="opencl"):
                with pytest.raises(fo.BackendError, match="forked"):
                    call()
        exercise.in_forked_child(child)
    """
    assert run(code).split()[-1] == "right"


@pytest.mark.linux
def test_pytorch_keeps_its_threads_and_its_workers_get_right_results():
    pytest.importorskip("torch")
    code = """
        import torch, exercise
        torch.set_num_threads(3)
        torch.ones(10**7).sum()
        def load():
            options = dict(batch_size=None, num_workers=2, collate_fn=lambda _: exercise.everything())
            print(*torch.utils.data.DataLoader(range(3), **options))
        load()
        exercise.everything()
        load()
        print(torch.get_num_threads())
    """
    assert run(code, PYTHONWARNINGS="ignore", **TWO_THREADS).split() == ["right"] * 6 + ["3"]


def test_kernels_release_the_gil():
    """The kernel's own output, half written, is seen from Python while the call runs."""
    code = """
        import threading, numpy as np, fastops as fo
        fo.set_num_threads(1)
        x, out = np.ones(2**25, np.uint8), np.zeros(2**25, np.uint8)
        fo.copy(x[::-1], out=out)  # compiling beside a busy thread is slow
        for attempt in range(5000):
            out[:] = 0
            thread = threading.Thread(target=fo.copy, args=[x[::-1]], kwargs={"out": out})
            thread.start()
            while thread.is_alive():
                if out[0] and not out[-1]:
                    print("seen")
                    raise SystemExit
    """
    assert run(code).strip() == "seen"
