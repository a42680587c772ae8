"""Large calls of every operator, checked against NumPy. Subprocess tests import this."""

import os
import sys
import traceback

import numpy as np

import fastops as fo

rng = np.random.default_rng(0)
X = rng.random((600, 1000), np.float32)
LABELS = rng.integers(0, 600, 50_000)
KEYS = rng.choice(2**60, 600, replace=False)


def everything(table=None, **options):
    table = table or fo.HashTable(KEYS, X[:, :8])
    pairs = [
        (fo.argmax(X, 1, **options), X.argmax(1)),
        (fo.nanargmin(X, **options), X.argmin()),
        (fo.strided_slice(X, [0, 0], [600, 1000], [1, 2], **options), X[:, ::2]),
        (fo.copy(X.T, **options), X.T),
        (fo.one_hot(LABELS, 20, **options), LABELS[:, None] == np.arange(20)),
        (fo.take(X[:, :8], LABELS, 0, **options), X[LABELS, :8]),
        (table.lookup(KEYS[LABELS], **options).values, X[LABELS, :8]),
        (
            table.lookup_pooled(KEYS[LABELS].reshape(-1, 5), mode="max", **options),
            X[LABELS, :8].reshape(-1, 5, 8).max(1),
        ),
        (fo.top_k(X, 2, **options).values, np.sort(X)[:, :-3:-1]),
        (fo.copy(X, scale=3, dtype="f2", **options), np.float16(X * 3)),
        (
            fo.take_along_axis(X, LABELS[:6000].reshape(600, 10), **options),
            np.take_along_axis(X, LABELS[:6000].reshape(600, 10), 1),
        ),
        (fo.argmax(X, 1, where=X < 0.5, **options), np.where(X < 0.5, X, -1).argmax(1)),
        (fo.bincount(LABELS, 600, **options), np.bincount(LABELS)),
    ]
    assert all(np.array_equal(actual, expected) for actual, expected in pairs)
    return "right"


def in_forked_child(function):
    child = os.fork()
    if child == 0:
        try:
            function()
            sys.stdout.flush()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, f"the child ended with status {status}"
