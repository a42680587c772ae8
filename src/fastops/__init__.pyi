"""Result types for type checkers: host, device or lazy, and one array or a pair."""

# mypy: disable-error-code="overload-overlap"

from collections.abc import Sequence
from os import PathLike
from typing import Any, Generic, Literal, Protocol, Self, SupportsIndex, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import TypeVar

from fastops import infer as infer
from fastops.errors import BackendError as BackendError
from fastops.ops.mutable_table import MutableHashTable as MutableHashTable
from fastops.ops.threads import get_num_threads as get_num_threads
from fastops.ops.threads import set_num_threads as set_num_threads
from fastops.ops.transfer import to_device as to_device
from fastops.ops.transfer import to_host as to_host
from fastops.ops.types import Array, Backend, DeviceArray, Queue
from fastops.ops.types import CodesUniques as CodesUniques
from fastops.ops.types import ValuesHits as ValuesHits
from fastops.ops.types import ValuesIndices as ValuesIndices
from fastops.ops.warmup import warmup as warmup

__version__: str

class _DaskArray(Protocol):
    def __dask_keys__(self) -> Any: ...
    def __index__(self) -> Any: ...

_Lazy = TypeVar("_Lazy", bound=_DaskArray)
_Where = TypeVar("_Where", default=Array)  # where a table's results live
_Data = ArrayLike | DeviceArray
_Host = ArrayLike | Sequence[object]
_Keys = _Host | DeviceArray
_Axes = int | tuple[int, ...] | None
_Depth = int | Sequence[int]
_Entries = Sequence[SupportsIndex] | NDArray[Any]
_Indices = NDArray[np.integer[Any]]
_Pair = ValuesIndices[DeviceArray, DeviceArray]
_Found = ValuesHits[DeviceArray, DeviceArray]

class _Common(TypedDict, total=False):
    out: Any
    backend: Backend

class _Search(_Common, total=False):
    dtype: DTypeLike | None
    ties: Literal["first", "last"]
    where: _Data | _DaskArray | None
    fill_value: int | None

class _Top(_Common, total=False):
    axis: _Axes
    dtype: DTypeLike | None
    mode: Literal["largest", "smallest"]

class _Convert(_Common, total=False):
    dtype: DTypeLike | None
    scale: ArrayLike | None
    offset: ArrayLike | None

class _Masks(_Convert, total=False):
    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int

class _OneHot(_Common, total=False):
    on_value: Any
    off_value: Any
    axis: int
    dtype: DTypeLike | None
    out_of_range: Literal["off", "wrap", "raise"]

class _Count(_Common, total=False):
    dtype: DTypeLike | None
    out_of_range: Literal["off", "wrap", "raise"]

class _Default(_Common, total=False):
    default: Any

class _Lookup(_Default, total=False):
    dtype: DTypeLike | None

class _Pool(_Common, total=False):
    weights: _Data | None
    dtype: DTypeLike | None

# fmt: off
@overload
def argmax(x: _Lazy, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[False] = False, **options: Unpack[_Search]) -> _Lazy: ...
@overload
def argmax(x: _Lazy, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[True], **options: Unpack[_Search]) -> ValuesIndices[_Lazy, _Lazy]: ...
@overload
def argmax(x: ArrayLike, axis: None = None, *, keepdims: Literal[False] = False, return_values: Literal[False] = False, **options: Unpack[_Search]) -> np.integer[Any]: ...
@overload
def argmax(x: ArrayLike, axis: None = None, *, keepdims: Literal[False] = False, return_values: Literal[True], **options: Unpack[_Search]) -> ValuesIndices[np.generic, np.integer[Any]]: ...
@overload
def argmax(x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[False] = False, **options: Unpack[_Search]) -> _Indices: ...
@overload
def argmax(x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[True], **options: Unpack[_Search]) -> ValuesIndices[Array, _Indices]: ...
@overload
def argmax(x: DeviceArray, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[False] = False, **options: Unpack[_Search]) -> DeviceArray: ...
@overload
def argmax(x: DeviceArray, axis: _Axes = None, *, keepdims: bool = False, return_values: Literal[True], **options: Unpack[_Search]) -> _Pair: ...

argmin = argmax
nanargmax = argmax
nanargmin = argmax

@overload
def top_k(x: _Lazy, k: int, **options: Unpack[_Top]) -> ValuesIndices[_Lazy, _Lazy]: ...
@overload
def top_k(x: ArrayLike, k: int, **options: Unpack[_Top]) -> ValuesIndices[Array, _Indices]: ...
@overload
def top_k(x: DeviceArray, k: int, **options: Unpack[_Top]) -> _Pair: ...
@overload
def strided_slice(x: ArrayLike, begin: _Entries, end: _Entries, strides: _Entries | None = None, **options: Unpack[_Masks]) -> Array: ...
@overload
def strided_slice(x: DeviceArray, begin: _Entries, end: _Entries, strides: _Entries | None = None, **options: Unpack[_Masks]) -> DeviceArray: ...
@overload
def copy(x: ArrayLike, **options: Unpack[_Convert]) -> Array: ...
@overload
def copy(x: DeviceArray | Sequence[DeviceArray], **options: Unpack[_Convert]) -> DeviceArray: ...
@overload
def one_hot(indices: _Lazy, depth: _Depth, **options: Unpack[_OneHot]) -> _Lazy: ...
@overload
def one_hot(indices: ArrayLike, depth: _Depth, **options: Unpack[_OneHot]) -> Array: ...
@overload
def one_hot(indices: DeviceArray, depth: _Depth, **options: Unpack[_OneHot]) -> DeviceArray: ...
@overload
def bincount(x: _Lazy | tuple[_Lazy, ...], depth: _Depth, axis: _Axes = None, **options: Unpack[_Count]) -> _Lazy: ...
@overload
def bincount(x: ArrayLike, depth: _Depth, axis: _Axes = None, **options: Unpack[_Count]) -> Array: ...
@overload
def bincount(x: DeviceArray | tuple[_Data, ...], depth: _Depth, axis: _Axes = None, **options: Unpack[_Count]) -> DeviceArray: ...
@overload
def take(x: ArrayLike, indices: _Lazy, axis: int | None = None, **options: Unpack[_Lookup]) -> _Lazy: ...
@overload
def take(x: ArrayLike, indices: ArrayLike, axis: int | None = None, **options: Unpack[_Lookup]) -> Array: ...
@overload
def take(x: _Data, indices: _Data, axis: int | None = None, **options: Unpack[_Lookup]) -> DeviceArray: ...
@overload
def take_along_axis(x: ArrayLike, indices: ArrayLike, axis: int | None = -1, **options: Unpack[_Default]) -> Array: ...
@overload
def take_along_axis(x: _Data, indices: _Data, axis: int | None = -1, **options: Unpack[_Default]) -> DeviceArray: ...
@overload
def hashtable_lookup(lookups: _Host, keys: _Host, values: ArrayLike, **options: Unpack[_Lookup]) -> ValuesHits[Array, NDArray[np.bool_]]: ...
@overload
def hashtable_lookup(lookups: _Keys, keys: _Keys, values: _Data, **options: Unpack[_Lookup]) -> _Found: ...
def factorize(x: _Host, *, dtype: DTypeLike | None = None) -> CodesUniques: ...

class HashTable(Generic[_Where]):
    @overload
    def __init__(self: HashTable[Array], keys: _Host, values: ArrayLike | None = None) -> None: ...
    @overload
    def __init__(self: HashTable[DeviceArray], keys: _Keys, values: _Data | None = None) -> None: ...
    def __len__(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def keys(self) -> Array: ...
    @property
    def values(self) -> Array | None: ...
    def __contains__(self, key: object) -> bool: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self: ...
    def to_device(self, queue: Queue | None = None) -> HashTable[DeviceArray]: ...
    @overload
    def lookup(self, lookups: _Lazy, **options: Unpack[_Lookup]) -> ValuesHits[_Lazy, _Lazy]: ...
    @overload
    def lookup(self, lookups: _Host, **options: Unpack[_Lookup]) -> ValuesHits[_Where, _Where]: ...
    @overload
    def lookup(self, lookups: DeviceArray, **options: Unpack[_Lookup]) -> _Found: ...
    @overload
    def find(self, lookups: _Lazy, *, dtype: DTypeLike | None = None, **options: Unpack[_Common]) -> _Lazy: ...
    @overload
    def find(self, lookups: _Host, *, dtype: DTypeLike | None = None, **options: Unpack[_Common]) -> _Where: ...
    @overload
    def find(self, lookups: DeviceArray, *, dtype: DTypeLike | None = None, **options: Unpack[_Common]) -> DeviceArray: ...
    @overload
    def contains(self, lookups: _Lazy, **options: Unpack[_Common]) -> _Lazy: ...
    @overload
    def contains(self, lookups: _Host, **options: Unpack[_Common]) -> _Where: ...
    @overload
    def contains(self, lookups: DeviceArray, **options: Unpack[_Common]) -> DeviceArray: ...
    @overload
    def lookup_pooled(self, lookups: _Host, offsets: ArrayLike | None = None, *, mode: Literal["sum", "mean", "max"], **options: Unpack[_Pool]) -> _Where: ...
    @overload
    def lookup_pooled(self, lookups: _Keys, offsets: _Data | None = None, *, mode: Literal["sum", "mean", "max"], **options: Unpack[_Pool]) -> DeviceArray: ...
# fmt: on
