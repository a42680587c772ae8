"""Builds the index of a table."""
