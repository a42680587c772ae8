"""Launches the kernels for string keys."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import BLOCK
from fastops.cpu.launch import Launch, bind, nothing
from fastops.cpu.lookup import PROBE_WORK
from fastops.cpu.resolver import Resolver, resolver
from fastops.plan.base import INT64
from fastops.plan.indices import Indices
from fastops.plan.lookup import Rows
from fastops.plan.text import Form, Strings, TextPlan
from fastops.plan.window import Axis

ENCODED_BYTES = 96 << 10  # of `U` strings in a block, so that their UTF-8 stays in the cache


class Text(NamedTuple):
    resolver: Resolver  # from a block of hashes to rows
    strings: Strings
    block: int
    seed: int
    find_spans: int


def prepare(plan: TextPlan) -> Launch:
    strings = plan.strings
    if not strings.length:
        return nothing
    wide = strings.form == Form.WIDE
    block = min(max(ENCODED_BYTES // strings.width, 1), BLOCK) if wide else BLOCK
    hashes = Rows(Indices((Axis(BLOCK, 8, 1),), INT64), plan.table)
    arguments = Text(resolver(hashes), strings, block, plan.seed, library.address("strings.spans"))
    work = strings.length * (strings.width + 2 * PROBE_WORK)
    return bind(
        library.address("text.text", plan.step), arguments, -(-strings.length // block), work
    )
