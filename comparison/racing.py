"""What the commands that race workloads share: their options, and the run."""

import argparse
import importlib
import json
import os
import re
from pathlib import Path
from typing import Any

from comparison import peers, report
from fastops.cpu.runtime import recycling


def parser_for(command: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {command}", description=description)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for 'family workload'")
    parser.add_argument("--gpu", action="store_true", help="keep data and results on a CUDA GPU")
    parser.add_argument("--fresh", action="store_true", help="recycle no memory, as in one call")
    parser.add_argument("--peers", nargs="+", choices=peers.CPU | peers.GPU)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="write every contender's times here")
    parser.add_argument("--chart", type=Path, help="draw the results as an SVG or PNG")
    return parser


def race_all(works: list[Any], options: argparse.Namespace) -> None:
    if options.fresh:
        recycling.HOLD_SECONDS = 0
    os.environ.setdefault("JAX_PLATFORMS", "cuda" if options.gpu else "cpu")
    track = importlib.import_module("comparison.device" if options.gpu else "comparison.host")
    known = peers.GPU if options.gpu else peers.CPU
    chosen, rows = {name: known[name] for name in options.peers or known}, []
    print(report.HEADER)
    for work in works:
        if re.search(options.pattern, f"{work.family} {work}"):
            rows.append(
                report.Row(work.family, str(work), track.race(work, options.rounds, chosen))
            )
            print(report.line(rows[-1]), flush=True)
    print("", *report.means(rows), sep="\n")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    if options.chart:
        importlib.import_module("comparison.chart").draw(rows, options.chart)
