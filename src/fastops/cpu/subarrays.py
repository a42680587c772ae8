"""Launches a take of large strided subarrays, each of which goes through a copy kernel."""

from typing import NamedTuple

from fastops.cpu import library, strided_slice
from fastops.cpu.launch import Launch, bind
from fastops.cpu.resolver import Resolver, resolver
from fastops.cpu.target import LINE_BYTES
from fastops.plan.base import UINT8, Result
from fastops.plan.lookup import GatherPlan
from fastops.plan.strided_slice import CopyPlan
from fastops.plan.window import size

WIDE_ITEM_BYTES = 8  # these move as fast one by one, and a gather also prefetches them


class Subarrays(NamedTuple):
    """The copy kernel's own arguments follow."""

    resolver: Resolver
    source_step: int
    target_step: int
    copy: int
    tiles: int  # of one subarray


def prepare(plan: GatherPlan) -> Launch | None:
    """None unless that is faster than a gather."""
    share_lines = abs(plan.source_step) < LINE_BYTES
    if not (plan.refuses and plan.inner) or share_lines or plan.item >= WIDE_ITEM_BYTES:
        return None
    window, count = plan.outer + plan.inner, plan.rows.indices.length
    one = CopyPlan(plan.operator, (Result((size(window), plan.item), UINT8),), window, plan.item, 0)
    if (choice := strided_slice.with_vectors(one)) is None:
        return None
    copy, copying = choice
    tiles = copying.walk.tiles
    arguments = Subarrays(resolver(plan.rows), plan.source_step, plan.target_step, copy, tiles)
    work = count * strided_slice.work_of(one)
    return bind(library.address("subarrays.subarrays"), (arguments, copying), count * tiles, work)
