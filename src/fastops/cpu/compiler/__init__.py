"""The language that kernels are written in, on top of Numba."""
