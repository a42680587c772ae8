"""Times each workload's own route against the next best. Times are in milliseconds."""

import argparse
import re
from contextlib import suppress

from asv_benchmarks import workloads
from asv_benchmarks.common import finished, placed
from asv_benchmarks.forcing import DoesNotApplyError, forced, route_names
from comparison.timing import median_seconds

FOLDERS = {"argmax": "argminmax", "slice": "copy", "lookup": "gather"}

parser = argparse.ArgumentParser(prog="python -m comparison.routes", description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="a regex for 'family workload'")
parser.add_argument("--gpu", action="store_true", help="time the OpenCL routes, on device data")
options = parser.parse_args()
backend = "opencl" if options.gpu else "cpu"

for work in (workloads.GPU if options.gpu else workloads.CPU) + workloads.ROUTES:
    folder = FOLDERS.get(work.family, work.family)
    names = [name for name in route_names(backend) if name.startswith(f"{folder}.")]
    if len(names) < 2 or not re.search(options.pattern, f"{work.family} {work}"):
        continue
    call = work.fastops(*placed(backend, work.data()), backend=backend)
    burst = range(10 if options.gpu else 1)  # a route may gain by not waiting for the device

    def milliseconds(call=call, burst=burst):
        def calls():
            for _ in burst:
                result = call()
            finished(result)

        calls()
        return 1e3 * median_seconds(calls, 0.15) / len(burst)

    times, chosen = {}, milliseconds()
    for name in names:
        with suppress(DoesNotApplyError), forced(backend, name):
            times[name] = milliseconds()
    ranked = (f"{name} {times[name]:.3f}" for name in sorted(times, key=times.__getitem__))
    print(f"{work}: chosen {chosen:.3f}", *ranked, sep=" | ", flush=True)
