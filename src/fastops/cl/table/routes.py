"""The route of a table's build."""

from typing import NamedTuple

from fastops.cl.runtime.call import Call
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.indices import index_reach
from fastops.cl.shared.rows import Resolver, resolver, row_macros
from fastops.plan import table as layout
from fastops.plan.gather import Rows
from fastops.plan.routes import Route, always, only_way
from fastops.plan.table import BuildPlan

CLAIM_WORDS = layout.SLOTS + 1  # a bucket's rows and its filter


class Build(NamedTuple):
    resolver: Resolver
    length: int
    row_mask: int  # the low bits that can hold any row plus one


def _build(plan: BuildPlan, device: Device, offsets: Offsets) -> Launch:
    rows, count = Rows(plan.keys, plan.hashing), plan.keys.length
    arguments = Build(resolver(rows), count, (1 << count.bit_length()) - 1)
    macros = row_macros(rows, offsets["keys"]) | {"CLAIM_WORDS": CLAIM_WORDS}
    steps = [
        bind(device, file, macros, arguments, items, index_reach(plan.keys))
        for file, items in [("table/claim", count), ("table/spread", plan.hashing.nbytes // 16)]
        if items
    ]

    def launch(call: Call, operands: Operands) -> None:
        operands["claims"] = call.zero(call.scratch(4 * CLAIM_WORDS * plan.hashing.buckets))
        for step in steps:
            step(call, operands)

    return launch


ROUTES = (Route("table.build", always, only_way, _build),)
