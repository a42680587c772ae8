"""Inspect and check this installation of fastops."""

import argparse
import importlib
import sys

COMMANDS = {
    "info": "print versions, threads, the vector width, devices and the cache folder",
    "check": "run each operator on each usable back end, and compare it with NumPy",
    "warmup": "compile every CPU kernel into the cache",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m fastops", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    sys.exit(importlib.import_module(f"fastops.commands.{parser.parse_args().command}").main())
