"""Calls the operators on a chosen back end."""

from functools import partial

import fastops as fo

BACKENDS = ["cpu"]


class Ops:
    def __init__(self, backend):
        self.backend = backend

    def __getattr__(self, name):
        return partial(self.call, getattr(fo, name))

    def call(self, function, *args, **options):
        return function(*args, backend=self.backend, **options)

    def HashTable(self, *args):
        return Table(self, fo.HashTable(*args))


class Table:
    def __init__(self, ops, table):
        self.ops, self.table = ops, table

    def __getattr__(self, name):
        return partial(self.ops.call, getattr(self.table, name))
