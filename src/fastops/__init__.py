"""Fast indexing operators for NumPy arrays."""

from fastops import infer
from fastops.errors import BackendError
from fastops.ops.argminmax import argmax, argmin, nanargmax, nanargmin
from fastops.ops.bincount import bincount
from fastops.ops.copy import copy, strided_slice
from fastops.ops.factorize import factorize
from fastops.ops.mutable_table import MutableHashTable
from fastops.ops.one_hot import one_hot
from fastops.ops.table import HashTable, hashtable_lookup
from fastops.ops.take import take, take_along_axis
from fastops.ops.threads import get_num_threads, set_num_threads
from fastops.ops.top_k import top_k
from fastops.ops.transfer import to_device, to_host
from fastops.ops.types import CodesUniques, ValuesHits, ValuesIndices
from fastops.ops.warmup import warmup
from fastops.version import __version__ as __version__

__all__ = [
    "BackendError",
    "CodesUniques",
    "HashTable",
    "MutableHashTable",
    "ValuesHits",
    "ValuesIndices",
    "argmax",
    "argmin",
    "bincount",
    "copy",
    "factorize",
    "get_num_threads",
    "hashtable_lookup",
    "infer",
    "nanargmax",
    "nanargmin",
    "one_hot",
    "set_num_threads",
    "strided_slice",
    "take",
    "take_along_axis",
    "to_device",
    "to_host",
    "top_k",
    "warmup",
]
