"""Launches the build of a hash index."""

from typing import NamedTuple

from fastops import threads
from fastops.cpu import library
from fastops.cpu.indices import Reader, reader
from fastops.cpu.launch import Launch, bind
from fastops.plan.table import BUCKET_BYTES, GROUP_BUCKETS, SEED, BuildPlan


class Build(NamedTuple):
    reader: Reader
    length: int
    seed: int
    buckets: int
    group_mask: int
    parts: int


def prepare(plan: BuildPlan) -> Launch:
    table, count = plan.table, plan.keys.length
    # Every part hashes all the keys, so more parts than threads would only add work.
    parts = max(min(threads.get_num_threads(), table.buckets // GROUP_BUCKETS), 1)
    arguments = Build(reader(plan.keys), count, SEED, table.buckets, table.group_mask, parts)
    return bind(library.address("table.build"), arguments, parts, count * BUCKET_BYTES * 2)
