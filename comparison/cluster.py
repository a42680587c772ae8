"""Times a channel-first argmax on persisted chunks, on two Dask workers."""

import time

import dask.array as da
from distributed import Client, LocalCluster, wait

import fastops as fo

if __name__ == "__main__":
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster):
        shape, chunks = (21, 4096, 4096), (21, 512, 4096)
        scores = da.random.default_rng(0).random(shape, "float32", chunks=chunks).persist()
        assert (fo.argmax(scores, 0) == da.argmax(scores, 0)).all().compute()
        for name, argmax in 3 * [("fastops", fo.argmax), ("Dask", da.argmax)]:
            start = time.perf_counter()
            wait(argmax(scores, 0).persist())
            print(f"{name}: {time.perf_counter() - start:.2f} s")
