"""Describes comparable elements to keys.cl."""

from fastops.plan.ordering import Ordering


def key_defines(order: Ordering, lanes: int, bytewise: bool) -> dict[str, int]:
    """`lanes` elements are read at once. Unaligned or swapped ones are read `bytewise`."""
    return {
        "WIDTH": order.width,
        "FLOATING": order.floating,
        "BYTEWISE": bytewise,
        "LANES": lanes,
        "VECTOR_BYTES": lanes * order.width,
    }
