from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from asv_benchmarks.kinds import Call, Lookup


def with_zero_row(values: Any) -> Any:
    """Row -1 is then what a miss gives."""
    return np.concatenate([values, np.zeros_like(values[:1])])


def lookup(work: Lookup, lookups: Any, keys: Any, values: Any) -> Iterator[Call]:
    built, padded = pd.Index(keys), with_zero_row(values)

    def call() -> Any:
        rows = (pd.Index(keys) if work.builds else built).get_indexer(lookups)
        return padded.take(rows, 0), rows >= 0

    yield call


text = lookup
