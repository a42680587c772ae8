"""Forks and threads, each in a process of its own."""

import pytest

from processes import run

LAYERS = pytest.mark.parametrize("layer", ["omp", "workqueue"])
TWO_THREADS = {"NUMBA_NUM_THREADS": 2, "OMP_NUM_THREADS": None}


@LAYERS
def test_fork_after_a_parallel_call(layer):
    code = """
        import numba, exercise
        exercise.everything()
        print(numba.threading_layer(), flush=True)
        exercise.in_forked_child(lambda: exercise.in_forked_child(exercise.everything))
        exercise.everything()
    """
    assert run(code, NUMBA_THREADING_LAYER=layer, **TWO_THREADS).split()[0] == layer


@LAYERS
def test_sixteen_threads_from_a_cold_cache(layer, tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import fastops as fo, exercise
        table = fo.HashTable(exercise.KEYS, exercise.X[:, :8])
        with ThreadPoolExecutor(16) as pool:
            print(*set(pool.map(exercise.everything, [table] * 160)))
        import numba
        print(numba.threading_layer())
    """
    output = run(code, NUMBA_THREADING_LAYER=layer, NUMBA_CACHE_DIR=tmp_path, **TWO_THREADS)
    assert output.split() == ["right", layer]
