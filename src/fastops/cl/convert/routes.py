"""The routes of a converting copy."""

from typing import Any, NamedTuple

from fastops.cl.runtime.arguments import Dimension, Divisor, alignment, dimensions, divisor
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, bind
from fastops.cl.shared.numbers import number_macros
from fastops.plan.copy import ConvertPlan
from fastops.plan.routes import Route, always, general, pays_if
from fastops.plan.window import (
    UNIT,
    Axis,
    Window,
    c_strides,
    channel_axes,
    collapse,
    padded,
    reach,
    size,
)

REPEATS = 4  # units that a work-item has in flight, at least


class Packs(NamedTuple):
    window: tuple[Dimension, ...]
    offset: int
    packs: int
    source_step: int
    repeat: Divisor
    period: Divisor
    pitch: int
    unit: Axis = UNIT  # from one of a pack's units to the next
    result_offset: int = 0
    position: int = 0  # of a number in the first channel
    position_step: int = 0


def _arguments(plan: ConvertPlan, outer: Window, run: Axis, lanes: int) -> Packs:
    window = collapse([*outer, Axis(run.extent // lanes, run.source * lanes, run.target * lanes)])
    period, repeat, _ = plan.channels
    divisors = divisor(min(repeat, size(plan.window))), divisor(period)
    return Packs(
        dimensions(window),
        plan.view.offset,
        size(window),
        run.source,
        *divisors,
        plan.channels.pitch,
    )


def _bind(plan: ConvertPlan, device: Device, own: Packs, lanes: int, **macros: int) -> Launch:
    repeats = -(-REPEATS // own.unit.extent)
    usual = {"BYTEWISE": False, "FROM_PIXELS": False, "TO_PIXELS": False, "REPEATS": repeats}
    sizes = {"SOURCE_UNIT": lanes * plan.conversion.source.width, "CHANNELS": own.unit.extent}
    macros = number_macros(plan.conversion, device, lanes) | usual | sizes | macros
    items = -(-own.packs // (repeats * device.group)) * device.group
    return bind(
        device, "convert/packs", macros, own, items, max(reach(plan.window, 8), size(plan.window))
    )


def packs(plan: ConvertPlan, device: Device, offsets: Offsets) -> Launch:
    old, new = plan.conversion.source.width, plan.conversion.target.width
    *outer, last = padded(plan.window, 1)
    source = alignment(offsets["x"] + plan.view.offset, device.skew, *(a.source for a in outer))
    target = alignment(offsets["result"], device.skew, *(a.target for a in outer))
    bytewise = alignment(source, last.source) < old or alignment(target, last.target) < new
    adjoining = last.target == new and not bytewise
    lanes = min(alignment(last.extent), target // new, 16 // old) if adjoining else 1
    macros = {
        "DENSE": last.source == old and source >= lanes * old and not bytewise,
        "BYTEWISE": bytewise,
        "BY_CHANNEL": plan.channels.cycle == 1,
        "SHARES_FACTORS": plan.channels.repeat % lanes == 0,
    }
    return _bind(plan, device, _arguments(plan, tuple(outer), last, lanes), lanes, **macros)


def _in_channels(
    plan: ConvertPlan, device: Device, offsets: Offsets
) -> tuple[Packs, int, bool] | None:
    """The arguments, the lanes, and whether x has the planes. Factors may vary only by channel."""
    old, new = plan.conversion.source.width, plan.conversion.target.width
    if not (places := channel_axes(plan.window, old, new)):
        return None
    (count, source, target), run = (plan.window[i] for i in places)
    outer = tuple(axis for i, axis in enumerate(plan.window) if i not in places)
    step, zips = c_strides([axis.extent for axis in plan.window])[places[0]], run.source == old
    first, turn = (count - 1, -1) if source < 0 and not zips else (0, 1)
    start = plan.view.offset + first * source
    sources = offsets["x"] + start, source * zips, *(axis.source for axis in outer)
    targets = offsets["result"], target * (not zips), *(axis.target for axis in outer)
    lanes = min(
        alignment(run.extent),
        alignment(device.skew, *sources) // old,
        alignment(device.skew, *targets) // new,
    )
    if lanes < 2 or plan.channels.cycle not in (1, count * step):
        return None
    unit = Axis(count, source, lanes * new) if zips else Axis(count, lanes * old, turn * target)
    own = _arguments(plan, outer, run, lanes)._replace(
        offset=start,
        unit=unit,
        result_offset=first * target,
        position=first * step,
        position_step=turn * step,
    )
    return own, lanes, zips


def _channels(plan: ConvertPlan, device: Device, offsets: Offsets) -> Launch:
    found: Any = _in_channels(plan, device, offsets)
    own, lanes, zips = found
    macros = {"DENSE": True, "BY_CHANNEL": True, "SHARES_FACTORS": True}
    return _bind(plan, device, own, lanes, FROM_PIXELS=not zips, TO_PIXELS=zips, **macros)


ROUTES = (
    Route("convert.channels", lambda *call: bool(_in_channels(*call)), pays_if(always), _channels),
    Route("convert.packs", always, general, packs),
)
