"""Benchmarks for asv. `comparison` times the same workloads against other libraries."""
