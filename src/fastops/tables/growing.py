"""An index that changes in place, over rows that stay dense."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastops.dispatch import backends
from fastops.errors import BadDataError
from fastops.plan.base import INT64, cached
from fastops.plan.gather import FindPlan, plan_find
from fastops.plan.table import MAX_KEYS, Hashing, hashing_for, plan_build, plan_change

NO_COLUMN = np.empty((0, 0), np.uint8)


def _row_bytes(column: Any) -> int:
    return int(column.itemsize) * math.prod(column.shape[1:])


class GrowingIndex:
    """Has room for so many int64 keys, each with a tag and a value as `ChangePlan` says."""

    def __init__(
        self,
        operator: str,
        capacity: int,
        keys: Any,
        tags: Any = NO_COLUMN,
        values: Any = NO_COLUMN,
    ) -> None:
        """Starts with copies of these rows, whose keys are distinct."""
        if capacity > MAX_KEYS:
            raise ValueError(f"{operator}: a table holds at most {MAX_KEYS} keys")
        self.operator, self.hashing = operator, hashing_for(capacity, True)
        self.keys, self.tags, self.values = (
            _with_room(rows, capacity) for rows in (keys, tags, values)
        )
        self._filled, self._sizes = np.array([len(keys)]), (_row_bytes(tags), _row_bytes(values))
        own = self.keys[: len(keys)]
        build = plan_build(operator, own.shape, own.strides, INT64, self.hashing)
        (self.buckets,) = backends.cpu().run(build, (own,))

    def __len__(self) -> int:
        return int(self._filled[0])

    @property
    def capacity(self) -> int:
        return len(self.keys)

    def resized(self, capacity: int) -> "GrowingIndex":
        columns = self.keys, self.tags, self.values
        return GrowingIndex(self.operator, capacity, *(rows[: len(self)] for rows in columns))

    def retagged(self, tags: Any) -> "GrowingIndex":
        """It shares all else with this one, which must not be used after it has changed."""
        twin = copy.copy(self)
        twin.tags = _with_room(tags, self.capacity)
        return twin

    def enter(
        self, keys: Any, tags: Any = NO_COLUMN, values: Any = NO_COLUMN, rows: Any = None
    ) -> None:
        """All are contiguous, and `values` gets the old ones. Raises BadDataError if it fills."""
        self._change("" if rows is None else "rows", keys, (tags, values), [rows])

    def finds_all(self, keys: Any, rows: Any) -> bool:
        """Fills `rows` in parallel, with -1 for a miss."""
        try:
            backends.cpu().run(_plan_find(len(keys), self.hashing), (keys, self.buckets), [rows])
        except BadDataError:
            return False
        return True

    def remove(self, keys: Any) -> Any:
        return self._change("hits", keys, (), None)[0]

    def _change(self, answer: str, keys: Any, new: tuple[Any, ...], outs: Any) -> list[Any]:
        plan = plan_change(self.operator, len(keys), self.hashing, *self._sizes, answer)
        state = self.buckets, self._filled, self.keys, self.tags, self.values
        return backends.cpu().run(plan, (keys, *state, *new), outs)


@cached
def _plan_find(length: int, hashing: Hashing) -> FindPlan:
    plan = plan_find((length,), (8,), INT64, "find", hashing, 0, INT64)
    return replace(plan, checks_data=True)


def _with_room(rows: Any, capacity: int) -> Any:
    roomy = np.empty((capacity, *rows.shape[1:]), rows.dtype)
    roomy[: len(rows)] = rows
    return roomy
