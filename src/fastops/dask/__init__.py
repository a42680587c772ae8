"""The operators on Dask arrays: each block runs the ordinary operator, and nothing is computed."""

from fastops.dask.labels import bincount, one_hot
from fastops.dask.searches import search, top_k
from fastops.dask.tables import find, lookup
from fastops.dask.take import take

__all__ = ["bincount", "find", "lookup", "one_hot", "search", "take", "top_k"]
