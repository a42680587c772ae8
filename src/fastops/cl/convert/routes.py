"""The route of a converting copy."""

from typing import NamedTuple

from fastops.cl.runtime.arguments import Dimension, Divisor, alignment, dimensions, divisor
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, bind
from fastops.cl.shared.numbers import number_macros
from fastops.plan.copy import ConvertPlan
from fastops.plan.routes import Route, always, only_way
from fastops.plan.window import Axis, collapse, padded, reach, size

REPEATS = 4


class Packs(NamedTuple):
    window: tuple[Dimension, ...]
    offset: int
    packs: int
    source_step: int
    repeat: Divisor
    period: Divisor
    pitch: int


def packs(plan: ConvertPlan, device: Device, offsets: Offsets) -> Launch:
    old, new = plan.conversion.source.width, plan.conversion.target.width
    *outer, last = padded(plan.window, 1)
    source = alignment(offsets["x"] + plan.view.offset, device.skew, *(a.source for a in outer))
    target = alignment(offsets["result"], device.skew, *(a.target for a in outer))
    bytewise = alignment(source, last.source) < old or alignment(target, last.target) < new
    adjoining = last.target == new and not bytewise
    lanes = min(alignment(last.extent), target // new, 16 // old) if adjoining else 1
    window = collapse(
        [*outer, Axis(last.extent // lanes, last.source * lanes, last.target * lanes)]
    )
    count, (period, repeat, _) = size(plan.window), plan.channels
    arguments = Packs(
        dimensions(window),
        plan.view.offset,
        count // lanes,
        last.source,
        divisor(min(repeat, count)),
        divisor(period),
        plan.channels.pitch,
    )
    macros = number_macros(plan.conversion, device, lanes) | {
        "SOURCE_UNIT": lanes * old,
        "DENSE": last.source == old and source >= lanes * old and not bytewise,
        "BYTEWISE": bytewise,
        "SHARES_FACTORS": repeat % lanes == 0,
        "REPEATS": REPEATS,
    }
    items = -(-arguments.packs // (REPEATS * device.group)) * device.group
    farthest = max(reach(plan.window, 8), count)
    return bind(device, "convert/packs", macros, arguments, items, farthest)


ROUTES = (Route("convert.packs", always, only_way, packs),)
