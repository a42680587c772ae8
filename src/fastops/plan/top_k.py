"""Plans for top_k."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fastops.plan import arguments
from fastops.plan.argminmax import Axes, sorted_axes
from fastops.plan.base import INT64, SMALL_BYTES, DType, Plan, Result, Shape, checked_rank, planner
from fastops.plan.ordering import Ordering, ordering
from fastops.plan.window import Axis, Window, c_strides, collapse, outline, size, window_of

OPERATOR = "top_k"


@dataclass(frozen=True, eq=False)
class TopKPlan(Plan):
    """Takes x and maybe origins; gives values and indices. Of equal scores the lower index wins.

    With several `parts`, each piece of a row gives its own best k, one piece after the other.
    With `origins`, which is laid out like x, an element's index is read from there.
    """

    ordering: Ordering
    k: int
    rows: Window  # source: bytes of x; target: elements of a result
    run: Axis  # along a row, likewise
    parts: int = 1

    def _likeness(self) -> object:
        window = *self.rows, self.run
        small = size(window) * self.ordering.width <= SMALL_BYTES
        return (self.ordering, self.k, outline(window)) if small else None

    def split(self, parts: int) -> tuple["TopKPlan", "TopKPlan"]:
        """The best of each part, and then the best of those. Parts need k elements each.

        The first step leaves equal values in index order, so the second keeps the tie rule.
        """
        extents, length = tuple(axis.extent for axis in self.rows), parts * self.k
        shape, width = (size(self.rows), length), self.ordering.width
        packed = c_strides(extents, length)
        first = replace(
            self,
            results=tuple(result._replace(shape=shape) for result in self.results),
            rows=tuple(a._replace(target=t) for a, t in zip(self.rows, packed, strict=True)),
            run=self.run._replace(target=1),
            parts=parts,
        )
        rows = tuple(a._replace(source=s * width) for a, s in zip(self.rows, packed, strict=True))
        run = Axis(length, width, self.run.target)
        return first, replace(self, inputs=("x", "origins"), rows=rows, run=run)


def result_shape(shape: Shape, k: Any, axis: Axes) -> tuple[Shape, list[int], int]:
    """The shape of both results, the searched axes, and the axis of the results that has k."""
    if axis is None or isinstance(axis, tuple):
        axes = sorted_axes(OPERATOR, axis, len(shape))
        position = len(shape) - len(axes)
    else:
        axes = [position := arguments.axis_in(OPERATOR, axis, len(shape))]
    count, length = arguments.integer(OPERATOR, "k", k), math.prod([shape[i] for i in axes])
    if not 0 <= count <= length:
        raise ValueError(
            f"{OPERATOR}: k is {arguments.show(count)}; it must lie between 0 and the length of "
            f"the axis, {length}"
        )
    kept = [n for i, n in enumerate(shape) if i not in axes]
    return checked_rank(OPERATOR, (*kept[:position], count, *kept[position:])), axes, position


def searched(shape: Shape, strides: Shape, axes: list[int]) -> Window:
    """A plan needs this to have one axis at most."""
    extents = [shape[i] for i in axes]
    return window_of(extents, [strides[i] for i in axes], c_strides(extents))


@planner
def plan_top_k(
    shape: Shape, strides: Shape, dtype: DType, k: int, axis: Axes, mode: str
) -> TopKPlan:
    smallest = arguments.choice(OPERATOR, "mode", mode, ("largest", "smallest")) == "smallest"
    order = ordering(OPERATOR, dtype, smallest, False)
    new_shape, axes, position = result_shape(shape, k, axis)
    targets = list(c_strides(new_shape))
    ((length, step, _),) = searched(shape, strides, axes) or ((1, dtype.itemsize, 0),)
    run = Axis(length, step, targets.pop(position))
    kept = [i for i in range(len(shape)) if i not in axes]
    rows = collapse([Axis(shape[i], strides[i], t) for i, t in zip(kept, targets, strict=True)])
    results = Result("values", new_shape, dtype), Result("indices", new_shape, INT64)
    return TopKPlan(
        OPERATOR, ("x",), results, order, new_shape[position], rows, run, separable=kept[:1] == [0]
    )
