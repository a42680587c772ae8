"""Compares fastops with every installed peer and the memory wall. Times are in milliseconds."""

import argparse
import json
import re
from pathlib import Path

from asv_benchmarks import workloads
from comparison import host, peers, report

parser = argparse.ArgumentParser(prog="python -m comparison", description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="a regex for 'family workload'")
parser.add_argument("--small", action="store_true", help="time the small calls")
parser.add_argument("--peers", nargs="+", choices=peers.CPU, default=peers.CPU)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--json", type=Path, help="write every contender's times here")
parser.add_argument("--chart", type=Path, help="draw the table as an SVG or PNG")
options = parser.parse_args()

rows = []
print(report.HEADER)
for work in workloads.SMALL if options.small else workloads.CPU:
    if re.search(options.pattern, f"{work.family} {work}"):
        chosen = {name: peers.CPU[name] for name in options.peers}
        rows.append(report.Row(work.family, str(work), host.race(work, options.rounds, chosen)))
        print(report.line(rows[-1]), flush=True)
print("", *report.means(rows), sep="\n")
if options.json:
    options.json.write_text(json.dumps(rows, indent=1))
if options.chart:
    from comparison import chart

    chart.draw(rows, options.chart)
