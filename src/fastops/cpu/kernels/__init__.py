"""The Numba source of the CPU kernels, imported only when one has to be compiled.

Each public function is a factory that takes a variant from `fastops.cpu.variants` and returns
the function to compile. All scalars are int64, addresses included, because mixing in uint64
would make Numba compute in float64. No access assumes alignment.
"""
