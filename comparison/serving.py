"""Times calls as a server makes them. `--small` and `--medium` of the comparison are the rest."""

import argparse
from contextlib import nullcontext
from statistics import mean, median

import fastops as fo
from asv_benchmarks import serving

parser = argparse.ArgumentParser(prog="python -m comparison.serving", description=__doc__)
parser.add_argument("part", choices=["shapes", "device", "spaced"])
part = parser.parse_args().part

if part == "spaced":
    print("| host | call | one thread (µs) | median | mean |\n|---|--:|--:|--:|--:|")
    for host, sizes in [("idle", [256, 512, 1024, 2048, 4096, 8192]), ("busy", [8192])]:
        for size in sizes:
            alone: list[float] = []
            shared: list[float] = []
            with serving.busy_host() if host == "busy" else nullcontext():
                for _ in range(6 if host == "busy" else 2):
                    alone += serving.spaced(size << 10, 1, 8)
                    shared += serving.spaced(size << 10, fo.get_num_threads(), 8)
            ratios = (f"{average(shared) / median(alone):.2f}×" for average in (median, mean))
            print("", host, f"{size} kB", f"{1e6 * median(alone):.0f}", *ratios, "", sep=" | ")
else:
    print("| kind | repeated (µs) | a new shape adds: median | mean |\n|---|--:|--:|--:|")
    for kind in serving.KINDS:
        times = serving.new_and_repeated(kind, "opencl" if part == "device" else "cpu")
        added = [new - old for new, old in times]
        figures = median(old for _, old in times), median(added), mean(added)
        print("", kind, *(f"{1e6 * figure:.1f}" for figure in figures), "", sep=" | ")
