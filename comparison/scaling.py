"""Looks for cliffs between neighbouring sizes, and checks growth in time and in memory."""

import tracemalloc
from typing import Any

from numpy import s_

from asv_benchmarks import workloads
from asv_benchmarks.kinds import ArgMax, Lookup, OneHot, Slice, Take, TopK
from comparison import timing
from comparison.host import parts
from fastops.cpu.runtime import recycling

# Each makes a workload with an axis of n, and of about `size` elements in all.
KINDS = {
    "argmax rows float32": lambda n, size: ArgMax((size // n, n), "float32", 1),
    "argmax rows uint8": lambda n, size: ArgMax((size // n, n), "uint8", 1),
    "argmax down n rows": lambda n, size: ArgMax((n, size // n), "float32", 0),
    "argmax down n columns": lambda n, size: ArgMax((size // n, n), "float32", 0),
    "reverse rows": lambda n, size: Slice((size // n, n), "uint8", s_[:, ::-1]),
    "every other row": lambda n, size: Slice((size // n, n), "uint8", s_[::2, :]),
    "transpose": lambda n, size: Slice((size // n, n), "float32", (), (1, 0)),
    "one_hot": lambda n, size: OneHot((size // n,), "int32", n),
    "take": lambda n, size: Take((size // n, n), size // n),
    "top_k": lambda n, size: TopK((size // n, n), 2),
}


def seconds(*works: Any) -> list[float]:
    calls = {f"fastops {i}": work.fastops(*work.data()) for i, work in enumerate(works)}
    for call in calls.values():
        call()
    return [min(timing.median_seconds(call, 0.01) for _ in range(3)) for call in calls.values()]


print("The largest ratio of times among n - 1, n and n + 1, at equal bytes:")
for name, make in KINDS.items():
    ratios = {}
    for n in 8, 16, 32, 64, 128, 256, 1024:
        times = seconds(*(make(m, 2**22) for m in (n - 1, n, n + 1)))
        ratios[n] = max(times) / min(times)
    worst = max(ratios, key=ratios.__getitem__)
    print(f"  {name}: {ratios[worst]:.2f} at {worst}")

recycling.HOLD_SECONDS = 0  # only the smaller result of each pair could be recycled
print("Ten times the work takes this many times as long:")
for name in "argmax rows float32", "argmax down n rows", "transpose", "one_hot", "take":
    small, large = seconds(KINDS[name](100, 3 * 10**7), KINDS[name](100, 3 * 10**8))
    print(f"  {name}: {large / small:.1f}")
small, large = seconds(Lookup(2**22, 2**21, 16), Lookup(2**22, 10 * 2**21, 16))
print(f"  lookup: {large / small:.1f}")

print("Arrays allocated beyond the result, where over 100 kB:")
for work in workloads.CPU:
    data = work.data()
    call = work.fastops(*data)
    call()
    tracemalloc.start()
    result_bytes = sum(part.nbytes for part in parts(call()))
    extra = tracemalloc.get_traced_memory()[1] - result_bytes
    tracemalloc.stop()
    if extra > 10**5:
        share = extra / sum(x.nbytes for x in data)
        print(f"  {work}: {extra / 1e6:.1f} MB, {share:.1%} of the input")
