"""take, and a table's lookup, find and contains."""
