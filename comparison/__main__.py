"""Compares fastops with every installed peer and the memory wall. Times are in milliseconds."""

import argparse
import importlib
import json
import os
import re
from pathlib import Path

from asv_benchmarks import workloads
from comparison import peers, report
from fastops.cpu.runtime import recycling

parser = argparse.ArgumentParser(prog="python -m comparison", description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="a regex for 'family workload'")
parser.add_argument("--gpu", action="store_true", help="keep data and results on a CUDA GPU")
parser.add_argument("--around", action="store_true", help="converting, gathering, masks and counts")
parser.add_argument("--small", action="store_true", help="time the small calls")
parser.add_argument("--medium", action="store_true", help="time calls of 100 and 256 kB")
parser.add_argument("--fresh", action="store_true", help="recycle no memory, as in a single call")
parser.add_argument("--peers", nargs="+", choices=peers.CPU | peers.GPU)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--json", type=Path, help="write every contender's times here")
parser.add_argument("--chart", type=Path, help="draw the table as an SVG or PNG")
options = parser.parse_args()

if options.fresh:
    recycling.HOLD_SECONDS = 0
os.environ.setdefault("JAX_PLATFORMS", "cuda" if options.gpu else "cpu")
track = importlib.import_module("comparison.device" if options.gpu else "comparison.host")
known = peers.GPU if options.gpu else peers.CPU
# Small calls are measured against the libraries that also have a dispatcher to get through.
chosen = {
    name: known[name]
    for name in options.peers
    or (["PyTorch", "pandas"] if options.small else ["NumPy"] if options.medium else known)
}

rows, usual = [], workloads.GPU if options.gpu else workloads.CPU
if options.around:
    usual = workloads.GPU_AROUND if options.gpu else workloads.AROUND
print(report.HEADER)
for work in workloads.SMALL if options.small else workloads.MEDIUM if options.medium else usual:
    if re.search(options.pattern, f"{work.family} {work}"):
        names = ("small", f"{work.family} {work}") if options.small else (work.family, str(work))
        rows.append(report.Row(*names, track.race(work, options.rounds, chosen)))
        print(report.line(rows[-1]), flush=True)
print("", *report.means(rows), sep="\n")
if options.json:
    options.json.write_text(json.dumps(rows, indent=1))
if options.chart:
    importlib.import_module("comparison.chart").draw(rows, options.chart)
