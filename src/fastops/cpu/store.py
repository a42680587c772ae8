"""The disk cache of compiled kernels: one immutable file of machine code for each variant.

Numba's own cache is not used. Its shared index files can be poisoned by processes that compile
at once, it misses edits to helpers in other files, it refuses a warm folder that is read-only,
and reading it means importing Numba.
"""

import contextlib
import hashlib
import logging
import os
from pathlib import Path

from fastops import __version__
from fastops.cpu import target

log = logging.getLogger("fastops")
PACKAGE = Path(__file__).parent.parent
CHECKSUM_BYTES = hashlib.sha256().digest_size


def _folders() -> list[Path]:
    """Where this source and processor keep their kernels. All are read; one is written."""
    sources = sorted([*PACKAGE.glob("cpu/**/*.py"), *PACKAGE.glob("plan/*.py")])
    identity = hashlib.sha256(f"{__version__} {target.machine().triple} {target.FEATURES}".encode())
    for source in sources:
        identity.update(source.read_bytes())
    name = f"{target.CPU_NAME}-{identity.hexdigest()[:16]}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fastops", name)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [PACKAGE / "__pycache__" / name, Path(home, "fastops", name)]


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
    for folder in FOLDERS:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / f".{name}.{os.urandom(8).hex()}"
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(folder / name)
            return
    log.info("kernel %s is not cached: set NUMBA_CACHE_DIR to a writable folder", name)
