"""The route of lookup_pooled."""

from typing import NamedTuple

from fastops.cl.gather.routes import find
from fastops.cl.runtime.arguments import Count, Dimension, Divisor, alignment, dimensions, divisor
from fastops.cl.runtime.call import Call
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.indices import Reader, index_reach, index_width, reader
from fastops.cl.shared.scores import score_macros
from fastops.errors import BackendError
from fastops.plan.base import INT64, Result
from fastops.plan.gather import FindPlan
from fastops.plan.ordering import Ordering
from fastops.plan.pooled import FLOAT_FORMATS, PooledPlan
from fastops.plan.routes import Route, always, only_way
from fastops.plan.window import Axis, padded, reach, size

BATCH = 4
BLOCK = 8 * BATCH  # rows that are added plainly


class Pooled(NamedTuple):
    offsets: Reader
    ordering: Ordering
    inner: tuple[Dimension, ...]
    vectors: Divisor  # in a row
    bags: Count
    bag_length: int
    length: int
    row_bytes: int
    source_step: int
    averages: int


def _bags(plan: PooledPlan, device: Device, offsets: Offsets) -> Launch:
    order, length, weights = plan.ordering, plan.rows.indices.length, plan.weights
    doubles = plan.mode != "max" and 8 in (order.width, weights and weights.itemsize)
    if doubles and "cl_khr_fp64" not in device.device.extensions:
        raise BackendError("this device cannot add float64; use float32, or backend='cpu'")

    *outer, run = inner = padded(plan.inner, 1)
    aligned = alignment(offsets["x"], plan.source_step, *(axis.source for axis in outer))
    bytewise = order.swapped or alignment(aligned, run.source) < order.width
    dense = run.source == order.width and not bytewise
    lanes = alignment(aligned, run.extent * order.width) // order.width if dense else 1
    lanes = lanes if lanes * order.width >= 8 else 1
    bounds, vectors = plan.offsets or plan.rows.indices, max(size(inner) // lanes, 1)
    arguments = Pooled(
        reader(bounds),
        order,
        dimensions(inner),
        divisor(vectors),
        bags=plan.bags,
        bag_length=length // max(plan.bags, 1),
        length=length,
        row_bytes=size(inner) * plan.result_width,
        source_step=plan.source_step,
        averages=plan.mode == "mean",
    )
    longest = length if plan.offsets else arguments.bag_length
    macros = score_macros(device, order, lanes, bytewise) | {
        "INDEX_WIDTH": index_width(bounds, offsets.get("offsets", 0)),
        "FORMAT": FLOAT_FORMATS.index(plan.format),
        "WEIGHT_FORMAT": -1 if weights is None else FLOAT_FORMATS.index(weights.name),
        "WEIGHT_WIDTH": 0 if weights is None else weights.itemsize,
        "WEIGHTS_ALIGNED": weights is None or alignment(offsets["weights"]) >= weights.itemsize,
        "TAKES_MAXIMUM": plan.mode == "max",
        "CARRIES": plan.mode != "max" and longest > BLOCK,
        "UNROUNDED": plan.result_width > order.width,
        "BATCH": BATCH,
        "BLOCK": BLOCK,
    }
    source = reach((Axis(plan.rows.limit, plan.source_step, 0), *inner), order.width)
    farthest = max(source, plan.rows.limit, index_reach(bounds), 8 * length, plan.results[0].nbytes)
    bags = bind(device, "pooled/bags", macros, arguments, max(plan.bags, 1) * vectors, farthest)
    rows = Result("rows", (length,), INT64)
    steps = (
        [find(FindPlan(plan.operator, (), (rows,), plan.rows), device, offsets)] if length else []
    )

    def launch(call: Call, operands: Operands) -> None:
        operands["rows"] = call.scratch(8 * length)
        for step in *steps, bags:
            step(call, operands)

    return launch


ROUTES = (Route("pooled.bags", always, only_way, _bags, shortens=always),)
