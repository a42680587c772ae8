"""Fills the kernel cache."""

import os
import sys

from fastops.dispatch import backends


def main() -> int:
    cpu = backends.cpu()
    try:
        for done, total in cpu.cache_all():
            if sys.stdout.isatty() or done % 20 == 0 or done == total:
                ending = "\r" if sys.stdout.isatty() else "\n"
                print(f"{done} of {total} kernels", end=ending, flush=True)
    except OSError as error:
        print(error, file=sys.stderr)
        return 1
    folders = filter(os.path.isdir, cpu.cache_folders())
    print(f"{total} kernels are cached in {' and '.join(folders)}")
    return 0
