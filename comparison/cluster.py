"""Times a channel-first argmax on persisted chunks, on two Dask workers."""

import time

import dask.array as da
from distributed import Client, LocalCluster, wait

import fastops as fo
from comparison import timing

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

    planes = (
        da.random.default_rng(0)
        .integers(0, 9999, (48, 1024, 1024), "i2", chunks=(1, -1, -1))
        .persist()
    )
    times = timing.race({"fastops": fo.argmax(planes, 0).compute, "Dask": planes.argmax(0).compute})
    print(
        "In chunks of one plane, on threads:", *(f"{name} {s:.3f} s" for name, s in times.items())
    )
