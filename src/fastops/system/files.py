"""Where caches go, and how a file is replaced while others read or map it."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO


def cache_home() -> str:
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA", "~")
    else:
        usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual)


@contextlib.contextmanager
def replacing(path: Any) -> Iterator[BinaryIO]:
    """The old file stays whole until the new one is on disk, and after that for whoever maps it."""
    folder, name = os.path.split(target := os.path.realpath(os.fsdecode(path)))
    stem = os.path.join(folder, f".{name[:64]}.")
    draft = f"{stem}{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, target, stem)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


if sys.platform == "win32":
    import ctypes
    import glob
    import msvcrt

    GENERIC_READ, SHARE_ALL, OPEN_EXISTING = 0x8000_0000, 7, 3
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = ctypes.c_ssize_t

    def opened(path: str) -> BinaryIO:
        """Python's own `open` would keep others from renaming the file."""
        handle = _create_file(
            path, ctypes.c_uint32(GENERIC_READ), SHARE_ALL, None, OPEN_EXISTING, 0, None
        )
        if handle == -1:
            raise OSError(0, ctypes.FormatError(code := ctypes.get_last_error()), path, code)
        return open(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT), "rb")

    def _replace(draft: str, target: str, stem: str) -> None:
        """A mapped file cannot be replaced or deleted, but it can move aside until a later save."""
        try:
            os.replace(draft, target)
        except PermissionError:
            if not (os.path.isfile(target) and os.access(target, os.W_OK)):
                raise
            os.rename(target, aside := draft.removesuffix("tmp") + "old")
            try:
                os.rename(draft, target)
            except BaseException:
                os.rename(aside, target)
                raise
        for unused in glob.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.old"):
            with contextlib.suppress(OSError):
                os.unlink(unused)

else:

    def opened(path: str) -> BinaryIO:
        return open(path, "rb")

    def _replace(draft: str, target: str, stem: str) -> None:
        os.replace(draft, target)
