"""The CPU back end: a folder for each operator, over `shared`, `runtime` and `compiler`.

In an operator's folder, `routes.py` describes a call to a kernel, and never imports Numba. The
modules that do are imported only to compile. Each has factories, which take a variant and return
the function to compile. All its scalars are int64, addresses included, because mixing in uint64
would make Numba compute in float64. No access assumes alignment.
"""
