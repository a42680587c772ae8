"""Fills the kernel cache."""

import sys

from fastops import cpu
from fastops.cpu import store


def main() -> int:
    for done, total in cpu.load_all():
        if sys.stdout.isatty() or done % 20 == 0 or done == total:
            print(
                f"{done} of {total} kernels", end="\r" if sys.stdout.isatty() else "\n", flush=True
            )
    folders = [folder for folder in store.FOLDERS if folder.is_dir()]
    if sum(len(list(folder.iterdir())) for folder in folders) < total:
        print("Nothing was saved: set NUMBA_CACHE_DIR to a writable folder.", file=sys.stderr)
        return 1
    print(f"{total} kernels are cached in {' and '.join(map(str, folders))}")
    return 0
