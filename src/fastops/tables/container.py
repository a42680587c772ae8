"""A file of named sections with a JSON header, as docs/tables.md describes it."""

import json
import mmap
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from fastops.plan.base import DType
from fastops.system.files import opened, replacing

MAGIC, VERSION = b"\x93FASTOPS", 2
PREAMBLE = struct.Struct("<8sIII")  # the magic, the version, the header's size and its CRC-32
ALIGNMENT = 64  # of each section, which is followed by at least as many zeros
MAX_HEADER_BYTES = 1 << 20
PIECE_BYTES = 16 << 20  # written at a time, so that a view or a map is never copied whole


class DamageError(Exception):
    """What is wrong with a file, to follow its name in a message."""


def described(dtype: DType) -> Any:
    if dtype.subdtype:
        return {"base": described(dtype.base), "shape": dtype.shape}
    if dtype.names is not None:
        fields = [[name, described(dtype[name]), dtype.fields[name][1]] for name in dtype.names]  # type: ignore[index]
        return {"fields": fields, "itemsize": dtype.itemsize}
    return {"ml_dtypes": dtype.name} if dtype.type.__module__ == "ml_dtypes" else dtype.str


def dtype_from(description: Any) -> DType:
    if type(description) is str:
        dtype = np.dtype(description)
    elif "ml_dtypes" in description:
        import ml_dtypes

        dtype = np.dtype(getattr(ml_dtypes, description["ml_dtypes"]))
    elif "base" in description:
        dtype = np.dtype((dtype_from(description["base"]), tuple(description["shape"])))
    else:
        names, types, offsets = zip(*description["fields"], strict=True)
        formats, itemsize = list(map(dtype_from, types)), description["itemsize"]
        dtype = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize}
        )
    if dtype.hasobject:
        raise DamageError("has a dtype that holds pointers")
    return dtype


def _padded(size: int) -> int:
    return size + -size % ALIGNMENT + ALIGNMENT


def _pieces(array: Any) -> Iterator[Any]:
    rows = max(PIECE_BYTES * len(array) // max(array.nbytes, 1), 1)
    for start in range(0, len(array) if array.nbytes else 0, rows):
        yield np.ascontiguousarray(array[start : start + rows].view(f"V{array.itemsize}")).view(
            np.uint8
        )


def write(path: Any, header: dict[str, Any], sections: dict[str, Any]) -> None:
    places, end = {}, 0
    for name, array in sections.items():
        places[name] = {"start": end, "dtype": described(array.dtype), "shape": array.shape}
        end += _padded(array.nbytes)
    text = json.dumps(header | {"sections": places, "size": end}).encode()
    with replacing(path) as file:
        file.write(PREAMBLE.pack(MAGIC, VERSION, len(text), zlib.crc32(text)) + text)
        for array in None, *sections.values():
            file.writelines(() if array is None else _pieces(array))
            file.write(bytes(_padded(file.tell()) - file.tell()))


def read_header(file: BinaryIO) -> dict[str, Any]:
    preamble = file.read(PREAMBLE.size)
    if not preamble.startswith(MAGIC) or len(preamble) < PREAMBLE.size:
        raise DamageError("is not a saved table")
    _, version, size, checksum = PREAMBLE.unpack(preamble)
    if version != VERSION:
        raise DamageError(
            f"has format {version}, and this release reads {VERSION}; upgrade fastops"
        )
    text = file.read(min(size, MAX_HEADER_BYTES))
    if len(text) != size or zlib.crc32(text) != checksum:
        raise DamageError("is truncated, or its header is damaged")
    return dict(json.loads(text))


def read(path: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header, and a read-only view of each section. Zeros can be read after each."""
    with opened(path) as file:
        header, first = read_header(file), _padded(file.tell())
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if len(memory) != first + header["size"]:
        raise DamageError(f"has {len(memory)} bytes, and its header says {first + header['size']}")
    sections, whole = {}, np.frombuffer(memory, np.uint8)[first:]
    for name, place in header["sections"].items():
        start, shape, dtype = place["start"], tuple(place["shape"]), dtype_from(place["dtype"])
        if start < 0 or start % ALIGNMENT or min(shape) < 0 or dtype.subdtype:
            raise DamageError(f"has an impossible section, {name!r}")
        sections[name] = array = np.ndarray(shape, dtype, whole, start)
        if start + _padded(array.nbytes) > len(whole):
            raise DamageError(f"ends inside its section {name!r}")
    return header, sections
