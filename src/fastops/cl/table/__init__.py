"""A table's build, find and contains."""
