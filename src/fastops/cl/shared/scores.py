"""Describes comparable elements to scores.cl."""

from fastops.cl.runtime.device import Device
from fastops.plan.ordering import Ordering


def score_macros(device: Device, order: Ordering, lanes: int, bytewise: bool) -> dict[str, int]:
    """`lanes` elements are read at once. Unaligned or swapped ones are read `bytewise`."""
    return {
        "WIDTH": order.width,
        "FLOATING": order.floating,
        "NATIVE_FLOATS": order.floating and order.width in (2, 4) and device.exact_floats,
        "BYTEWISE": bytewise,
        "LANES": lanes,
        "VECTOR_BYTES": lanes * order.width,
    }
