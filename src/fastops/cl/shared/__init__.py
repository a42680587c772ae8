"""What the kernels of several operators use."""
