"""take, and a table's lookup."""
