from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asv_benchmarks.kinds import Call, Lookup
from comparison.peers.pandas import with_zero_row


def lookup(work: Lookup, lookups: Any, keys: Any, values: Any) -> Iterator[Call]:
    wanted, known, padded = pa.array(lookups), pa.array(keys), with_zero_row(values)

    def call() -> Any:
        rows = pc.index_in(wanted, known).fill_null(-1).to_numpy()
        return padded.take(rows, 0), rows >= 0

    yield call


text = lookup
