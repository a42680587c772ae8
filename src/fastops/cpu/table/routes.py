"""The routes of a table's build, of its changes, and of string keys."""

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
from fastops.plan.base import INT64
from fastops.plan.gather import Rows
from fastops.plan.indices import Indices
from fastops.plan.routes import Route, always, only_way
from fastops.plan.table import GROUP_BUCKETS, BuildPlan, ChangePlan
from fastops.plan.text import Form, Stored, Strings, TextPlan
from fastops.plan.window import Axis
from fastops.system import cores

ENCODED_BYTES = 96 << 10  # of `U` strings in a block, so that their UTF-8 stays in the cache

BUILD = Kernel("table.build.build")
ENTER, REMOVE = Kernel("table.change.enter"), Kernel("table.change.remove")
TEXT = Kernel("table.text.text", [("measure",), ("pack",), ("find",)])
SPANS = Kernel("table.strings.spans")


class BuildArrays(NamedTuple):
    keys: int
    buckets: int
    repeats: int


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
    arguments = Build(
        reader(plan.keys), count, hashing.seed, hashing.buckets, hashing.group_mask, parts
    )
    return Job(BUILD.address(), BuildArrays, arguments, parts, count * PROBE_WORK)


class ChangeArrays(NamedTuple):
    keys: int
    buckets: int
    filled: int  # one word: the rows in use
    known: int  # the key of each row
    tags: int
    values: int
    new_tags: int
    new_values: int
    rows: int
    hits: int


class Change(NamedTuple):
    length: int
    seed: int
    buckets: int
    group_mask: int
    capacity: int
    tag_bytes: int
    value_bytes: int


def _change(plan: ChangePlan) -> Job:
    hashing = plan.hashing
    layout = hashing.seed, hashing.buckets, hashing.group_mask, hashing.keys
    arguments = Change(plan.length, *layout, plan.tag_bytes, plan.value_bytes)
    kernel = REMOVE if plan.removes else ENTER
    return Job(kernel.address(), ChangeArrays, arguments, 1, plan.length * PROBE_WORK)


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
    stored: Stored
    block: int
    seed: int
    find_spans: int


def _text(plan: TextPlan) -> Job:
    strings, wide = plan.strings, plan.strings.form == Form.WIDE
    block = min(max(ENCODED_BYTES // strings.width, 1), BLOCK) if wide else BLOCK
    hashes = Rows(Indices((Axis(BLOCK, 8, 1),), INT64), plan.hashing)
    arguments = Text(resolver(hashes), strings, plan.stored, block, plan.seed, SPANS.address())
    work = strings.length * (strings.width + 2 * PROBE_WORK)
    return Job(TEXT.address(plan.step), TextArrays, arguments, -(-strings.length // block), work)


BUILD_ROUTES = (Route("table.build", always, only_way, _build, (BUILD, READ)),)
CHANGE_ROUTES = (Route("table.change", always, only_way, _change, (ENTER, REMOVE)),)
TEXT_ROUTES = (Route("table.text", always, only_way, _text, (TEXT, SPANS, *RESOLVING)),)
