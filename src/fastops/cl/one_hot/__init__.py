"""one_hot."""
