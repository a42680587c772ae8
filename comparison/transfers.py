"""Times what lies between host and device: transfers, a small call, and the rule of "auto"."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

import fastops as fo
from asv_benchmarks import workloads
from asv_benchmarks.kinds import Lookup
from fastops.cl.runtime.device import default_queue
from fastops.cl.runtime.queues import state_of

QUEUE = default_queue()


def seconds(call: Callable[[], Any], calls: int = 1, repeat: int = 5) -> float:
    def burst() -> None:
        for _ in range(calls):
            call()
        QUEUE.finish()

    burst()
    return float(np.median(timeit.repeat(burst, number=1, repeat=repeat))) / calls


print(QUEUE.device.name)
x = np.ones(10**9, np.uint8)
there = fo.to_device(x)
for name, ours, plain in [
    ("to_device", partial(fo.to_device, x), partial(cl.array.to_device, QUEUE, x)),
    ("to_host", partial(fo.to_host, there), there.get),
]:
    times = [1e3 * seconds(call, 1, 3) for call in (ours, plain)]
    print(f"{name} of 1 GB: {times[0]:.0f} ms, PyOpenCL {times[1]:.0f} ms")

empty = cl.Program(QUEUE.context, "kernel void empty(global int *p) {}").build().empty
launch = seconds(partial(empty, QUEUE, (1,), None, there.base_data), 500)
array = seconds(
    partial(cl.array.Array, QUEUE, (1,), np.int64, allocator=state_of(QUEUE).recycler.buffers), 500
)
print(f"an empty launch: {1e6 * launch:.0f} µs, an Array: {1e6 * array:.0f} µs")
for work in workloads.SMALL:
    call = work.fastops(*map(fo.to_device, work.data()))
    print(f"{work.family} {work}: {1e6 * seconds(call, 500):.0f} µs")

print("keys, threads, then for each count of lookups the ms of cpu/auto for find and for lookup")
most_threads = fo.get_num_threads()
for keys in 2**16, 2**20, 2**22, 2**24:
    lookups, *contents = Lookup(keys, 2**22, 1).data()
    table = fo.HashTable(*contents)
    for threads in 1, 2, most_threads:
        fo.set_num_threads(threads)
        cells = [
            f"{count}: "
            + " ".join(
                "/".join(
                    f"{1e3 * seconds(partial(method, lookups[:count], backend=backend)):.2f}"
                    for backend in ("cpu", "auto")
                )
                for method in (table.find, table.lookup)
            )
            for count in (2**18, 2**20, 2**22)
        ]
        print(keys, threads, *cells, sep=" | ")
