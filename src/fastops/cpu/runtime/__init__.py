"""Loads, caches and launches machine code, and gives it threads and memory."""
