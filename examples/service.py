"""Serve a ranking model under gunicorn: `python examples/service.py [PORT]`.

POST the int64 ids of any number of candidate items. The answer has the ten best, each with its
likeliest action. The table is built once, before the workers are forked.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import fastops as fo

ITEMS, WIDTH, CATEGORIES, ACTIONS = 200_000, 32, 24, 8

rng = np.random.default_rng(0)
item_ids = rng.choice(2**62, ITEMS, replace=False)
embeddings = rng.random((ITEMS, WIDTH), np.float32)
categories = rng.integers(0, CATEGORIES, ITEMS, np.uint8)
weights = rng.standard_normal((WIDTH + CATEGORIES, ACTIONS), np.float32)


def model(features, one_hots):
    return features @ weights[:WIDTH] + one_hots @ weights[WIDTH:]


def with_fastops():
    items, kinds = fo.HashTable(item_ids, embeddings), fo.HashTable(item_ids, categories)

    def rank(ids):
        one_hots = fo.one_hot(kinds.lookup(ids, default=CATEGORIES).values, CATEGORIES)
        logits = model(items.lookup(ids).values, one_hots)
        scores, actions = fo.argmax(logits, 1, return_values=True)
        best = fo.top_k(scores, min(len(ids), 10)).indices
        return fo.take(ids, best), fo.take(actions, best)

    return rank


def with_pandas():
    import pandas as pd

    index, lines = pd.Index(item_ids), np.eye(CATEGORIES + 1, CATEGORIES, dtype=np.float32)
    # A miss is row -1, so each array ends in what a miss should give.
    features = np.vstack([embeddings, np.zeros(WIDTH, np.float32)])
    kinds = np.append(categories, CATEGORIES)

    def rank(ids):
        rows = index.get_indexer(ids)
        logits = model(features.take(rows, 0), lines.take(kinds.take(rows), 0))
        actions = logits.argmax(1)
        scores = -logits[np.arange(len(ids)), actions]
        best = np.argpartition(scores, min(len(ids), 10) - 1)[:10]
        best = best[scores[best].argsort()]
        return ids[best], actions[best]

    return rank


def application(library="fastops"):
    rank = {"fastops": with_fastops, "pandas": with_pandas}[library]()
    for length in 1, 100, 5000:  # so that the workers inherit loaded kernels
        rank(item_ids[:length])

    def respond(environ, start_response):
        body = environ["wsgi.input"].read()
        if not body or len(body) % 8:
            start_response("400 Bad Request", [])
            return [b"The body must be one or more int64 ids.\n"]
        start = time.perf_counter()
        answer = np.array(rank(np.frombuffer(body, "<i8")), "<i8").tobytes()
        timing = f"rank;dur={1e3 * (time.perf_counter() - start):.4f}"
        start_response("200 OK", [("Content-Length", str(len(answer))), ("Server-Timing", timing)])
        return [answer]

    return respond


if __name__ == "__main__":
    port, library = [*sys.argv[1:], *["8000", "fastops"][len(sys.argv) - 1 :]]
    options = f"--preload --workers 4 --bind 127.0.0.1:{port}".split()
    place = "--chdir", Path(__file__).parent, f"service:application({library!r})"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers already share the cores
    os.execv(sys.executable, [sys.executable, "-m", "gunicorn", *options, *place])
