"""The same logical values give the same outcome in every container, encoding and role."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastops as fo

from containers import COLUMNS, FOR_NUMBERS_ONLY, MASKED, MATRICES, WITH_NULLS, clean

B = 2**53
POOLS = {
    "i8": [0, 1, 2, -1, B + 1, B, -(2**63)],
    "u8": [0, 1, 2, B + 1, 2**64 - 1],
    "i1": [0, 1, 2, -3],
    "f8": [0.0, 1.0, 2.0, -1.0, 0.5],
    "f4": [0.0, 1.0, 2.0, -1.0, 0.5],
    "?": [False, True],
    "U": ["", "a", "é€", "twelve bytes", "longer than one view holds" * 2],
    "S": [b"", b"a", b"\xff\0b", b"longer than one view holds"],
}
NUMBER_KEYS = [2, 1, B + 1, -3, 0]


def refused(error, message):
    return pytest.raises(error, match=message)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=False)
    assert np.shape(actual) == np.shape(expected)


def check_data(make, x, nulls, **_):
    kind, filled = x.dtype.kind, np.where(nulls, np.nan, x) if x.dtype.kind == "f" else x
    calls = [
        lambda x: fo.copy(x),
        lambda x: fo.take(x, [-1, 0], 0),
        lambda x: fo.top_k(x, 1, axis=0).values,
        lambda x: fo.nanargmin(x, 0, fill_value=-1),
        lambda x: fo.hashtable_lookup([0, 99], range(len(nulls)), x).values,
    ]
    for call in calls:
        if nulls.all():  # some containers then have no type
            try:
                result = call(make())
                assert call in calls[3:] or np.isnan(result).all()
            except TypeError as error:
                assert "nulls" in str(error)
        elif nulls.any() and kind != "f":
            with refused(TypeError, "nulls.*fill"):
                call(make())
        else:
            result, expected = call(make()), call(filled)
            assert result.dtype.newbyteorder("=") == expected.dtype
            same(result, expected)
    if nulls.any():
        with refused(TypeError, "nanargmax" if kind == "f" and not nulls.all() else "nulls"):
            fo.argmax(make(), 0)
    else:
        same(fo.argmax(make(), 0), x.argmax(0))


def check_indices(make, x, nulls, **_):
    source = np.arange(10, 13)
    if x.dtype.kind not in "iu" and not nulls.all():
        with refused(TypeError, "take: indices.*pass"):
            fo.take(source, make())
    elif nulls.any():
        with refused((ValueError, TypeError), "null" if x.dtype.kind in "iu" else "indices"):
            fo.take(source, make())
    elif all(-3 <= i < 3 for i in x.ravel().tolist()):
        same(fo.take(source, make()), source[x.astype(int)])
    else:
        with refused(IndexError, "allows"):
            fo.take(source, make())


def check_labels_and_keys(make, x, nulls, **_):
    whole = x.dtype.kind != "f" or (x == x.round()).all()
    if nulls.any() or not whole:
        for call in [lambda: fo.one_hot(make(), 3), lambda: fo.HashTable(make())][: 3 - x.ndim]:
            with refused(ValueError, "null|fraction"):
                call()
        return
    items = x.astype(object)
    same(fo.one_hot(make(), 3), items[..., None] == np.arange(3))
    if x.ndim == 1:
        rows = {key: row for row, key in enumerate(items)}
        same(fo.HashTable(make()).find(NUMBER_KEYS), [rows.get(key, -1) for key in NUMBER_KEYS])


def check_lookups(make, x, nulls, pool):
    keys = pool[1:] if x.dtype.kind in "US" else NUMBER_KEYS
    rows = [keys.index(item) if item in keys else -1 for item in x.ravel().tolist()]
    expected = np.where(nulls, -1, np.reshape(rows, x.shape))
    table = fo.HashTable(keys, np.arange(len(keys)) + 1.0)
    same(table.find(make()), expected)
    same(table.lookup_pooled(make(), mode="sum"), (expected + 1).sum(-1))


def check_default(make, x, nulls, **_):
    """Nulls lie where the key is found, so that they are never used."""
    table, lookups = fo.HashTable([1], np.ones(1, x.dtype)), nulls.astype(int)
    same(table.lookup(lookups, default=make()).values, np.where(nulls, np.ones((), x.dtype), x))


def check_strings(make, x, nulls, **_):
    expected = np.where(nulls, None, x.astype(object))
    try:
        table = fo.HashTable(range(len(x)), make())
    except TypeError as error:
        assert nulls.any() and "null" in str(error)
    else:
        for rows in [0], [*range(len(x))] * 2:
            same(table.lookup(rows).values.astype(object), expected[rows])
    if x.ndim == 1 and nulls.any():
        with refused(ValueError, "null"):
            fo.HashTable(make())
    elif x.ndim == 1:
        rows = {key: row for row, key in enumerate(x.tolist())}
        same(fo.HashTable(make()).find(x), [rows[key] for key in x.tolist()])


FOR_NUMBERS = check_data, check_indices, check_labels_and_keys, check_lookups, check_default
FOR_STRINGS = check_strings, check_lookups


def check_roles(make, items, shape, name):
    dtype = np.dtype(name)
    x, nulls = clean(items, dtype).reshape(shape), np.reshape([i is None for i in items], shape)
    for check in FOR_STRINGS if name in "US" else FOR_NUMBERS:
        check(make, x, nulls, pool=POOLS[name])


@pytest.mark.parametrize("container", COLUMNS)
@settings(max_examples=60)
@given(data=st.data())
def test_a_column_in_every_role(container, data):
    left_out = {"U", "S", "?"} if container in FOR_NUMBERS_ONLY else set()
    name = data.draw(st.sampled_from([name for name in POOLS if name not in left_out]))
    has_nulls = container in WITH_NULLS | MASKED and data.draw(st.booleans())
    items = data.draw(st.lists(st.sampled_from(POOLS[name] + [None] * has_nulls), min_size=1))

    def make():
        return COLUMNS[container](items, np.dtype(name))

    if container in MASKED and None in items:
        for call in fo.copy, fo.argmax, fo.HashTable, fo.HashTable([1]).find:
            with refused(TypeError, "masked.*filled"):
                call(make())
        present = [i for i, item in enumerate(items) if item is not None and item == item]
        first = max(present, key=items.__getitem__, default=-1)
        assert name in "US" or fo.nanargmax(make(), fill_value=-1) == first
    else:
        check_roles(make, items, (len(items),), name)


@pytest.mark.parametrize("container", MATRICES)
@settings(max_examples=60)
@given(data=st.data())
def test_a_matrix_in_every_role(container, data):
    name = data.draw(st.sampled_from([*POOLS]))
    shape = data.draw(st.integers(1, 5)), data.draw(st.integers(1, 3))
    item = st.sampled_from(POOLS[name] + [None] * data.draw(st.booleans()))
    rows = [[data.draw(item) for _ in range(shape[1])] for _ in range(shape[0])]
    items = [item for row in rows for item in row]
    check_roles(lambda: MATRICES[container](rows, np.dtype(name)), items, shape, name)
