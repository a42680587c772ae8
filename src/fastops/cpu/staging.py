"""Which elements a search has to bring into scratch first, and what reading them costs."""

from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis

BYTES_PER_CYCLE = 16  # turns a cost into the work that decides on threads


def needs_staging(axis: Axis, order: Ordering) -> bool:
    return axis.source != order.width or order.swapped


def read_cost(axis: Axis, order: Ordering) -> float:
    """Rough cycles for each element along the axis."""
    searching = 2.5 * order.width / VECTOR_BYTES
    if axis.source != order.width:
        return searching + 0.5 + min(abs(axis.source) / LINE_BYTES, 2)
    return searching * (1 + order.swapped)
