"""The pieces of kernels, and of their arguments, that several operators use."""
