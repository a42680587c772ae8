"""The disk cache of compiled kernels: one immutable file of machine code for each variant.

Numba's own cache is not used. Its shared index files can be poisoned by processes that compile
at once, it misses edits to helpers in other files, it refuses a warm folder that is read-only,
and reading it means importing Numba.
"""

import contextlib
import hashlib
import os
import sys
from pathlib import Path

from fastops.cpu.compiler import target
from fastops.cpu.runtime import identity
from fastops.system import files

PACKAGE = Path(__file__).parents[2]
CHECKSUM_BYTES = hashlib.sha256().digest_size
IDENTITY = identity.digest()


def _folders() -> list[Path]:
    """Where this source and processor keep their kernels. All are read; one is written."""
    name = f"{target.CPU_NAME}-{IDENTITY}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fastops", name)]
    # A frozen program may be unpacked into a new folder for each run.
    beside = [] if getattr(sys, "frozen", False) else [PACKAGE / "__pycache__" / name]
    return [*beside, Path(files.cache_home(), "fastops", name)]


FOLDERS = _folders()


def read(name: str) -> bytes | None:
    for folder in FOLDERS:
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            code = stored[CHECKSUM_BYTES:]
            # Linking damaged code would crash the process.
            if stored[:CHECKSUM_BYTES] == hashlib.sha256(code).digest():
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Raises OSError if no folder takes the code."""
    if identity.digest() != IDENTITY:
        raise OSError(f"kernel {name} is not cached: fastops or Numba changed after it was loaded")
    refusals = []
    for folder in FOLDERS:
        try:
            return _write_whole(folder / name, hashlib.sha256(code).digest() + code)
        except OSError as error:
            refusals.append(f"{folder}: {error.strerror}")
    raise OSError(
        f"kernel {name} is not cached ({'; '.join(refusals)}); "
        "set NUMBA_CACHE_DIR to a writable folder"
    )


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
