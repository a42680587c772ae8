"""Reads Arrow's layouts. Only the rows that are asked for are touched, at any depth."""

import json
from functools import partial
from typing import Any

import numpy as np

from fastops.inputs import capsules, text
from fastops.inputs.capsules import Node
from fastops.inputs.column import (
    BYTES,
    NUMBERS,
    TEXT,
    Column,
    Parts,
    Rows,
    blank,
    concatenated,
    decoded,
    if_any,
    null_lists,
    ragged_error,
    rectangular,
)
from fastops.inputs.refusal import RefusalError
from fastops.inputs.text import Text

UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
DTYPES = {
    **dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), strict=True)),  # noqa: SIM905
    **{f"ts{letter}": f"M8[{unit}]" for letter, unit in UNITS.items()},
    **{f"tD{letter}": f"m8[{unit}]" for letter, unit in UNITS.items()},
    "tdm": "M8[ms]",
}
OFFSET_TYPES = {"u": "i4", "z": "i4", "U": "i8", "Z": "i8", "+l": "i4", "+L": "i8"}
VIEW_OFFSET_TYPES = {"+vl": "i4", "+vL": "i8"}
UNREAD = {"d": "decimal", "tt": "time of day", "ti": "interval", "+m": "map", "+u": "union"}


def read(value: Any, parts: Parts) -> Column:
    return concatenated([_decode(c, parts, slice(0, c.length)) for c in capsules.chunks(value)])


def _count(rows: Rows) -> int:
    return int(rows.stop - rows.start if isinstance(rows, slice) else len(rows))


def _positions(rows: Rows) -> Any:
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


def _elements(node: Node, number: int, dtype: Any, extra: int = 0) -> Any:
    return node.buffer(number, dtype, node.offset + node.length + extra)


def _bits(node: Node, number: int, rows: Rows) -> Any:
    packed = node.buffer(number, np.uint8, -(-(node.offset + node.length) // 8))
    if not isinstance(rows, slice):
        return packed[rows >> 3] >> (rows & 7) & 1 != 0
    some = np.unpackbits(packed[rows.start >> 3 : -(-rows.stop // 8)], bitorder="little")
    return some[rows.start & 7 :][: _count(rows)].view(bool)


def _decode(node: Node, parts: Parts, rows: Rows) -> Column:
    if isinstance(rows, slice):
        inside = 0 <= rows.start <= rows.stop <= node.length
        rows = slice(rows.start + node.offset, rows.stop + node.offset)
    else:
        inside = not len(rows) or 0 <= rows.min() <= rows.max() < node.length
        rows = rows + node.offset
    if not inside:
        raise RefusalError(ValueError, "has Arrow offsets that point outside its data")
    nulls = if_any(~_bits(node, 0, rows)) if node.has_nulls else None
    if (dictionary := node.dictionary()) is not None:
        entries, codes = partial(_decode, dictionary, parts), _numbers(node, rows)
        column = decoded(entries, dictionary.length, codes, nulls)
        if node.schema.flags & capsules.ORDERED and column.kind == NUMBERS:
            return column._replace(orders=(entries(slice(0, dictionary.length)).values,))
        return column
    if node.format in OFFSET_TYPES.keys() | VIEW_OFFSET_TYPES.keys() and node.format[0] == "+":
        return _lists(node, parts, rows, nulls)
    return _extended(node, _storage(node, parts, rows, nulls)).with_nulls(nulls)


def _storage(node: Node, parts: Parts, rows: Rows, nulls: Any) -> Column:
    name, _, parameter = node.format.partition(":")
    if name == "n":
        return blank((_count(rows),), null=True)
    if name == "+s":
        columns = [rectangular(_decode(child, parts, rows)) for child in node.children()]
        return parts.stack(columns, 1) if columns else blank((_count(rows), 0))
    if name == "+w":
        return _fixed_size_lists(node, parts, rows, int(parameter))
    if name == "+r":
        ends, values = node.children()
        codes = np.searchsorted(_numbers(ends, slice(ends.offset, None)), _positions(rows), "right")
        return decoded(partial(_decode, values, parts), values.length, codes, None)
    if name in ("u", "U", "z", "Z", "vu", "vz", "w"):
        run = _strings(node, rows, nulls, int(parameter or 0))
        return Column(TEXT if name[-1] in "uU" else BYTES, Text((run,), (_count(rows),)))
    return Column(NUMBERS, _numbers(node, rows))


def _numbers(node: Node, rows: Rows) -> Any:
    name = node.format.partition(":")[0]
    if name == "b":
        return _bits(node, 1, rows)
    if name == "tdD":
        return _elements(node, 1, np.int32)[rows].astype("M8[D]")
    if name not in DTYPES:
        known = (word for start, word in UNREAD.items() if name.startswith(start))
        raise RefusalError(
            TypeError,
            f"has the Arrow type {next(known, repr(name))}; "
            "cast it to integers of up to 64 bits, floats or strings first",
        )
    return _elements(node, 1, DTYPES[name])[rows]


def _strings(node: Node, rows: Rows, nulls: Any, width: int) -> text.Run:
    if node.format[0] == "v":
        views = _elements(node, 1, text.VIEW)[rows]
        if nulls is not None:  # whose views may point anywhere
            views = np.where(nulls, np.zeros((), "V16"), views.view("V16")).view(text.VIEW)
        return text.of_views(views, node.variadic_buffers(), node.owner)
    if node.format[0] == "w":
        data = node.buffer(1, np.uint8, (node.offset + node.length) * width)
        fixed = data.view(f"V{width}") if width else np.zeros(node.offset + node.length, "S1")
        return text.of_fixed_width(fixed[rows])
    if not _count(rows):  # then the offsets may be missing
        return text.of_offsets(np.zeros(0, np.uint8), np.zeros(1, np.int64))
    offsets = _elements(node, 1, OFFSET_TYPES[node.format], 1)
    data = node.buffer(2, np.uint8, max(int(offsets[-1]), 0))
    if isinstance(rows, slice):
        return text.of_offsets(data, offsets[rows.start : rows.stop + 1])
    return text.of_offsets(data, offsets).at(rows)


def _items(node: Node, parts: Parts, rows: Rows) -> Column:
    items = rectangular(_decode(node.children()[0], parts, rows))
    if items.bounds is not None:
        raise ragged_error()
    return items


def _fixed_size_lists(node: Node, parts: Parts, rows: Rows, size: int) -> Column:
    if isinstance(rows, slice):
        items = _items(node, parts, slice(rows.start * size, rows.stop * size))
    else:
        items = _items(node, parts, np.add.outer(rows * size, np.arange(size)).reshape(-1))
    return items.reshaped((_count(rows), size, *items.shape[1:]))


def _lists(node: Node, parts: Parts, rows: Rows, nulls: Any) -> Column:
    """A null list is an empty one."""
    starts = sizes = np.zeros(0, np.int64)
    if node.format in VIEW_OFFSET_TYPES:
        starts, sizes = (_elements(node, i, VIEW_OFFSET_TYPES[node.format])[rows] for i in (1, 2))
    elif _count(rows):
        offsets = _elements(node, 1, OFFSET_TYPES[node.format], 1)
        starts, sizes = offsets[:-1][rows], offsets[1:][rows] - offsets[:-1][rows]
    sizes = sizes if nulls is None else np.where(nulls, 0, sizes)
    if (sizes < 0).any():
        raise RefusalError(ValueError, "has Arrow offsets that decrease")
    if nulls is not None and not sizes.any():
        return null_lists(len(sizes))
    bounds = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    shifts = (starts - bounds[:-1])[sizes > 0]
    first = int(shifts[0]) if len(shifts) else 0
    if (shifts == first).all():
        inner: Rows = slice(first, first + int(bounds[-1]))
    else:
        inner = np.repeat(shifts, sizes[sizes > 0]) + np.arange(bounds[-1])
    return _items(node, parts, inner)._replace(bounds=bounds)


def _extended(node: Node, column: Column) -> Column:
    """An extension type stands for its storage, except these."""
    metadata = node.metadata()
    name = metadata.get(b"ARROW:extension:name")
    if name == b"arrow.bool8":
        return column._replace(values=column.values != 0)
    if name == b"arrow.fixed_shape_tensor":
        layout = json.loads(metadata[b"ARROW:extension:metadata"])
        order = layout.get("permutation") or range(len(layout["shape"]))
        tensors = column.reshaped((column.shape[0], *layout["shape"]))
        return tensors.rearranged(lambda x: x.transpose(0, *(axis + 1 for axis in order)))
    return column
