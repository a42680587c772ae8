"""Inspect and check this installation of fastops."""

import argparse
import sys

from fastops.commands import check, info, warmup

COMMANDS = {
    "info": (info.main, "print versions, threads, the vector width, devices and the cache folder"),
    "check": (check.main, "run each operator on each usable back end, and compare it with NumPy"),
    "warmup": (warmup.main, "compile every CPU kernel into the cache"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m fastops", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (main, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary).set_defaults(main=main)
    sys.exit(parser.parse_args().main())
