"""Runs a copy inside another kernel."""

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, scratch, store
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.runtime.launch import Inner


@helper
def run_copy(job: Inner, source: int, target: int, space: int) -> None:
    pair = scratch(16)
    store(pair, Arrays(source, target))
    call(job.kernel, (job.arguments, pair, space, 0, job.tiles))
