"""Puts logical values, with None for a null, into every container and encoding."""

import array
import tempfile
from collections import deque

import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr


class Speaks:
    """Has one protocol of another object, and nothing else."""

    def __init__(self, inner, *names):
        self.inner = inner
        vars(self).update({name: getattr(inner, name) for name in names})


def speaking(inner, *names):
    return type("Speaks", (Speaks,), dict.fromkeys(names))(inner, *names)


def arrow_type(dtype):
    return {"U": pa.string(), "S": pa.binary()}.get(dtype.kind) or pa.from_numpy_dtype(dtype)


def clean(items, dtype):
    """With a zero for a null."""
    return np.array([np.zeros((), dtype)[()] if x is None else x for x in items], dtype)


def arrow(items, dtype):
    return pa.array(items, arrow_type(dtype))


def sliced(column):
    return pa.concat_arrays([pa.nulls(11, column.type), column, column])[11 : 11 + len(column)]


def in_pieces(encode):
    def make(items, dtype):
        return pa.chunked_array([encode(arrow(p, dtype)) for p in (items[:1], [], items[1:])])

    return make


def long_dictionary(items, dtype):
    """The nulls are in the dictionary, which is longer than the column."""
    codes = pa.array(np.arange(len(items), dtype="u2")[::-1] + len(items))
    return pa.DictionaryArray.from_arrays(codes, sliced(arrow(items + items[::-1], dtype)))


def run_ends(items, dtype):
    return pc.run_end_encode(arrow([None, None, *items], dtype))[2:]


def extension(items, dtype):
    return pa.ExtensionArray.from_storage(
        pa.opaque(arrow_type(dtype), "a", "b"), arrow(items, dtype)
    )


def views(items, dtype):
    kinds = {"U": pa.string_view(), "S": pa.binary_view()}
    return sliced(pa.array(items, kinds.get(dtype.kind) or arrow_type(dtype)))


def nullable(items, dtype):
    nulls = np.array([x is None for x in items], bool)
    if dtype.kind in "US":
        return pd.array(items, "string[python]" if dtype.kind == "U" else object)
    kind = {"b": "Boolean", "f": "Floating"}.get(dtype.kind, "Integer")
    return getattr(pd.arrays, f"{kind}Array")(clean(items, dtype), nulls)


def categorical(items, dtype):
    present = [x for x in dict.fromkeys(items) if x is not None]
    categories = pd.Index(np.array(present, object if dtype.kind in "US" else dtype))
    return pd.Categorical.from_codes(
        [-1 if x is None else present.index(x) for x in items], categories
    )


def scalars(items, dtype):
    return [x if x is None or dtype.kind in "US" else dtype.type(x) for x in items]


def netcdf(values):
    """A variable, whose `__array__` gives a masked array."""
    with tempfile.TemporaryDirectory() as folder:
        file = netCDF4.Dataset(f"{folder}/x.nc", "w", diskless=True)
    axes = [file.createDimension(f"d{i}", n) for i, n in enumerate(values.shape)]
    fill_value = 77 if np.ma.is_masked(values) else False
    variable = file.createVariable("x", values.dtype, axes, fill_value=fill_value)
    variable[...] = values
    variable.set_auto_mask(np.ma.is_masked(values))
    return variable


def masked(items, dtype):
    return np.ma.masked_array(clean(items, dtype), [x is None for x in items])


WITH_NULLS = {
    "list": scalars,
    "deque": lambda *given: deque(scalars(*given)),
    "dict values": lambda *given: dict(enumerate(scalars(*given))).values(),
    "objects": lambda *given: np.array(scalars(*given), object),
    "arrow": arrow,
    "arrow sliced": lambda *given: sliced(arrow(*given)),
    "arrow views": views,
    "arrow chunks": in_pieces(lambda piece: piece),
    "arrow dictionary": lambda *given: sliced(arrow(*given).dictionary_encode()),
    "arrow dictionary chunks": in_pieces(lambda piece: piece.dictionary_encode("encode")),
    "arrow long dictionary": long_dictionary,
    "arrow run ends": run_ends,
    "arrow extension": extension,
    "only a capsule": lambda *given: speaking(arrow(*given), "__arrow_c_array__"),
    "polars": lambda *given: pl.Series(arrow(*given)),
    "polars chunks": lambda *given: pl.from_arrow(in_pieces(lambda x: x)(*given), rechunk=False),
    "polars objects": lambda *given: pl.Series(scalars(*given), dtype=pl.Object),
    "pandas nullable": lambda *given: pd.Series(nullable(*given)),
    "pandas arrow": lambda *given: pd.Index(pd.arrays.ArrowExtensionArray(arrow(*given))),
    "pandas categorical": lambda *given: pd.Series(categorical(*given)),
    "xarray categorical": lambda *given: xr.DataArray(categorical(*given)),
}
MASKED = {"masked": masked, "netCDF": lambda *given: netcdf(masked(*given))}
PLAIN = {
    "swapped": lambda items, dtype: clean(items, dtype.newbyteorder()),
    "pandas": lambda *given: pd.Series(clean(*given)),
    "xarray": lambda *given: xr.DataArray(clean(*given)),
    "only an interface": lambda *given: speaking(clean(*given), "__array_interface__"),
    "only DLPack": lambda *given: speaking(clean(*given), "__dlpack__", "__dlpack_device__"),
    "buffer": lambda items, dtype: array.array(dtype.char, items),
}
FOR_NUMBERS_ONLY = {*MASKED, "only DLPack", "buffer"}
COLUMNS = WITH_NULLS | MASKED | PLAIN


def _names(columns):
    return {f"c{i}": column for i, column in enumerate(columns)}


def _lists(kind):
    return lambda rows, dtype: sliced(pa.array(rows, kind(arrow_type(dtype), len(rows[0]))))


def _of_columns(container, join):
    return lambda rows, dtype: join([container(list(c), dtype) for c in zip(*rows, strict=True)])


MATRICES = {
    "nested lists": lambda rows, dtype: [scalars(row, dtype) for row in rows],
    "list of columns": lambda rows, dtype: [
        (arrow, nullable, long_dictionary)[i % 3](row, dtype) for i, row in enumerate(rows)
    ],
    "pandas frame": _of_columns(nullable, lambda c: pd.DataFrame(_names(c))),
    "pandas categorical frame": _of_columns(categorical, lambda c: pd.DataFrame(_names(c))),
    "polars frame": _of_columns(arrow, lambda c: pl.DataFrame(_names(c))),
    "arrow table": _of_columns(in_pieces(pc.dictionary_encode), lambda c: pa.table(_names(c))),
    "arrow reader": _of_columns(arrow, lambda c: pa.table(_names(c)).to_reader(2)),
    "fixed-size lists": _lists(pa.list_),
    "lists": _lists(lambda item, _: pa.large_list(item)),
    "list views": _lists(lambda item, _: pa.list_view(item)),
    "polars arrays": lambda *given: pl.Series(_lists(pa.list_)(*given)),
    "pandas column of lists": lambda rows, dtype: pd.Series([scalars(row, dtype) for row in rows]),
}
