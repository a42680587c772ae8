"""Builds and changes the index of a table, and hashes strings for it."""
