"""Launches lookup_pooled."""

from typing import Any, NamedTuple

from fastops.cl.chain import Chain
from fastops.cl.device import Device
from fastops.cl.indices import Reader, index_reach, index_width, reader
from fastops.cl.keys import key_defines
from fastops.cl.lookup import prepare_find
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    dimensions,
    divisor,
    nothing,
)
from fastops.errors import BackendError
from fastops.plan.base import INT64, Result
from fastops.plan.lookup import FindPlan
from fastops.plan.ordering import Ordering
from fastops.plan.pooled import FLOAT_FORMATS, PooledPlan
from fastops.plan.window import Axis, padded, reach, size

FILES = "keys", "indices", "pooled"
BATCH = 4
BLOCK = 8 * BATCH  # rows that are added plainly


class Pooled(NamedTuple):
    offsets: Reader
    ordering: Ordering
    inner: tuple[Dimension, ...]
    vectors: Divisor  # in a row
    ragged: int
    bags: int
    bag_length: int
    length: int
    row_bytes: int
    source_step: int
    averages: int


def prepare(plan: PooledPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    order, length, weights = plan.ordering, plan.rows.indices.length, plan.weights
    if not (plan.results[0].nbytes or plan.refuses):
        return nothing
    doubles = plan.mode != "max" and 8 in (order.width, weights and weights.itemsize)
    if doubles and "cl_khr_fp64" not in device.device.extensions:
        raise BackendError("this device cannot add float64; use float32, or backend='cpu'")

    *outer, run = inner = padded(plan.inner, 1)
    aligned = alignment(offsets[1], plan.source_step, *(axis.source for axis in outer))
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
        ragged=plan.offsets is not None,
        bags=plan.bags,
        bag_length=length // max(plan.bags, 1),
        length=length,
        row_bytes=size(inner) * order.width,
        source_step=plan.source_step,
        averages=plan.mode == "mean",
    )
    longest = length if arguments.ragged else arguments.bag_length
    macros = key_defines(device, order, lanes, bytewise) | {
        "INDEX_WIDTH": index_width(bounds, offsets[2]),
        "FORMAT": FLOAT_FORMATS.index(plan.format),
        "WEIGHT_FORMAT": -1 if weights is None else FLOAT_FORMATS.index(weights.name),
        "WEIGHT_WIDTH": 0 if weights is None else weights.itemsize,
        "WEIGHTS_ALIGNED": weights is None or alignment(offsets[3]) >= weights.itemsize,
        "TAKES_MAXIMUM": plan.mode == "max",
        "CARRIES": plan.mode != "max" and longest > BLOCK,
        "BATCH": BATCH,
        "BLOCK": BLOCK,
    }
    source = reach((Axis(plan.rows.limit, plan.source_step, 0), *inner), order.width)
    farthest = max(source, plan.rows.limit, index_reach(bounds), 8 * length, plan.results[0].nbytes)
    pool = bind(device, FILES, "pool", macros, arguments, max(plan.bags, 1) * vectors, farthest)
    find = prepare_find(
        FindPlan(plan.operator, (Result((length,), INT64),), plan.rows), device, offsets
    )

    def launch(
        chain: Chain,
        lookups: Any,
        values: Any,
        bounds: Any,
        weights: Any,
        index: Any,
        result: Any,
        refused: Any = None,
    ) -> None:
        rows = chain.scratch(8 * length)
        find(chain, lookups, index, rows)
        pool(chain, rows, values, bounds, weights, result, refused)

    return launch
