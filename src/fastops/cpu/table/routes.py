"""The routes of a table's build, of find and contains, and of string keys."""

from typing import NamedTuple

from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.resolver import (
    BLOCK,
    PROBE_WORK,
    READ,
    RESOLVING,
    Reader,
    Resolver,
    reader,
    resolver,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.base import INT64
from fastops.plan.gather import FindPlan, Rows
from fastops.plan.indices import Indices
from fastops.plan.routes import Route, always, only_way
from fastops.plan.table import GROUP_BUCKETS, SEED, BuildPlan
from fastops.plan.text import Form, Strings, TextPlan
from fastops.plan.window import Axis, even_block
from fastops.system import cores

ENCODED_BYTES = 96 << 10  # of `U` strings in a block, so that their UTF-8 stays in the cache

BUILD, FIND = Kernel("table.build.build"), Kernel("table.find.find")
TEXT = Kernel("table.text.text", [("measure",), ("pack",), ("find",)])
SPANS = Kernel("table.strings.spans")


class BuildArrays(NamedTuple):
    keys: int
    buckets: int


class Build(NamedTuple):
    reader: Reader
    length: int
    seed: int
    buckets: int
    group_mask: int
    parts: int


def _build(plan: BuildPlan) -> Job:
    hashing, count = plan.hashing, plan.keys.length
    # Every part hashes all the keys, so more parts than threads would only add work.
    parts = max(min(cores.limit(), hashing.buckets // GROUP_BUCKETS), 1)
    arguments = Build(reader(plan.keys), count, SEED, hashing.buckets, hashing.group_mask, parts)
    return Job(BUILD.address(), BuildArrays, arguments, parts, count * PROBE_WORK)


class FindArrays(NamedTuple):
    indices: int
    buckets: int
    rows: int
    hits: int


class Find(NamedTuple):
    resolver: Resolver
    walk: Walk


def _find(plan: FindPlan) -> Job:
    count = plan.rows.indices.length
    tiles = walk((Axis(count, 0, 0),), [Cut(0, even_block(count, BLOCK, 64))])
    arguments = Find(resolver(plan.rows), tiles)
    return Job(FIND.address(), FindArrays, arguments, tiles.tiles, count * PROBE_WORK)


class TextArrays(NamedTuple):
    data: int
    offsets: int
    key_data: int
    key_offsets: int
    buckets: int
    rows: int
    sizes: int
    hashes: int


class Text(NamedTuple):
    resolver: Resolver  # from a block of hashes to rows
    strings: Strings
    block: int
    seed: int
    find_spans: int


def _text(plan: TextPlan) -> Job:
    strings, wide = plan.strings, plan.strings.form == Form.WIDE
    block = min(max(ENCODED_BYTES // strings.width, 1), BLOCK) if wide else BLOCK
    hashes = Rows(Indices((Axis(BLOCK, 8, 1),), INT64), plan.hashing)
    arguments = Text(resolver(hashes), strings, block, plan.seed, SPANS.address())
    work = strings.length * (strings.width + 2 * PROBE_WORK)
    return Job(TEXT.address(plan.step), TextArrays, arguments, -(-strings.length // block), work)


BUILD_ROUTES = (Route("table.build", always, only_way, _build, (BUILD, READ)),)
FIND_ROUTES = (Route("table.find", always, only_way, _find, (FIND, *RESOLVING)),)
TEXT_ROUTES = (Route("table.text", always, only_way, _text, (TEXT, SPANS, *RESOLVING)),)
