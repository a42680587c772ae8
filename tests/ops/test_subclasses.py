"""A subclass of HashTable keeps its class and its state."""

import copy
import pickle

import dask.array as da
import numpy as np
import pytest

import fastops as fo

CLONES = [copy.copy, copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))]


class Shifted(fo.HashTable):
    def __init__(self, shift):
        super().__init__([5, 6], [1.5, 2.5])
        self.shift = shift

    def find(self, lookups):
        return super().find(lookups) + self.shift


class Slotted(Shifted):
    __slots__ = ("shift",)


class WithOwnState(Shifted):
    def __getstate__(self):
        return {**vars(self), "shift": str(self.shift)}

    def __setstate__(self, state):
        vars(self).update(state, shift=int(state["shift"]))


@pytest.mark.parametrize("kind", [Shifted, Slotted, WithOwnState])
@pytest.mark.parametrize("clone", CLONES)
def test_clones(kind, clone):
    table = clone(kind(10))
    assert type(table) is kind
    assert table.find([6]).tolist() == [11] and table.lookup([6]).values.tolist() == [2.5]
    assert b"fastops." not in pickle.dumps(table), "a pickle must not name the package's insides"


@pytest.mark.parametrize("kind", [Shifted, Slotted])
def test_on_a_device(opencl, kind):
    table = kind(10).to_device()
    assert type(table) is kind and fo.to_host(table.find([6])).tolist() == [11]


def test_tables_that_differ_in_an_attribute_are_different_work():
    lazy = da.from_array(np.array([5, 6]), 1)
    by_blocks = [lazy.map_blocks(Shifted(n).find, dtype=int) for n in (10, 20)]
    whole = [Shifted(n).find(lazy) for n in (10, 20)]
    results = da.compute(*by_blocks, *whole, scheduler="synchronous")
    assert np.array(results).tolist() == [[10, 11], [20, 21]] * 2
