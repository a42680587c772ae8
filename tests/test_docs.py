"""The examples in docstrings. pytest itself collects those in the README and in docs/."""

import doctest
import inspect

import pytest

import fastops as fo

PUBLIC = {name: getattr(fo, name) for name in fo.__all__}
PUBLIC |= {
    f"HashTable.{name}": f
    for name, f in vars(fo.HashTable).items()
    if inspect.isfunction(f) and name[0] != "_"
}
# `load` shows `save`, and warmup has a test of its own.
PUBLIC["HashTable.load"] = fo.HashTable.load
NOT_RUN = {
    "BackendError",
    "CodesUniques",
    "HashTable.save",
    "ValuesHits",
    "ValuesIndices",
    "warmup",
}


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - NOT_RUN))
def test_docstring_has_a_working_example(name, request):
    if "to_" in name:
        request.getfixturevalue("opencl")
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
