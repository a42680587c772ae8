"""Describes calls that read a short table: of at most 256 items, or of flags."""

from array import array
from typing import NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.runtime.blocks import Attached, as_words
from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import BYTES_PER_CYCLE, EACH_WIDTH
from fastops.cpu.shared.resolver import as_word, within
from fastops.plan.gather import FindPlan, GatherPlan, Rows

CODES, MAX_ITEM_BYTES = 256, 16
CODES_BLOCK = 4096  # indices in a tile, whose codes and results stay in the first cache
SETUP_COST = 5000  # cycles to lay the items out, in each of a call's claims together

CODED = Kernel("gather.coded.coded", EACH_WIDTH)


class Coded(NamedTuple):
    length: int
    codes: int  # that stand for something. The next one is a miss.
    low: int  # the index whose code is 0
    keys: Attached  # or else the index of each code
    listed: int
    rows: Attached  # of each code, as int32, unless the table has a map
    mapped: int
    map_offset: int
    item: int
    source_step: int
    fill_step: int
    checks_data: int


def _coded_indices(rows: Rows) -> range | list[int] | None:
    """The indices that are no misses, if they can be listed."""
    hashing, dtype = rows.hashing, rows.indices.dtype
    if hashing is None:
        few = rows.limit < CODES or dtype.itemsize == 1
        return within(range(-rows.wrap, rows.limit), dtype) if few else None
    if hashing.mapped is not None:
        return within(hashing.mapped, dtype)
    if hashing.listed:
        return [key for key, _ in hashing.listed if within(range(key, key + 1), dtype)]
    return None


def item_bytes(plan: FindPlan | GatherPlan) -> int:
    """Of the first result, for one index. 0 unless that is one short piece of x, or an answer."""
    if isinstance(plan, FindPlan):
        return plan.results[0].dtype.itemsize
    is_short = plan.largest_bytes and plan.results[0].nbytes and plan.item <= MAX_ITEM_BYTES
    return plan.item if is_short and plan.moves_rows and not (plan.outer or plan.inner) else 0


def has_codes(plan: FindPlan | GatherPlan) -> bool:
    indices = plan.rows.indices
    if indices.length < LINE_BYTES or not (item_bytes(plan) and indices.contiguous):
        return False
    plain = indices.dtype.isnative and indices.dtype.kind != "b"
    coded = _coded_indices(plan.rows) if plain else None
    if isinstance(plan, FindPlan) and not plan.results[0].dtype.isnative:
        return False
    return coded is not None and len(coded) < CODES + (indices.dtype.itemsize == 1)


def _work(plan: FindPlan | GatherPlan) -> int:
    return plan.rows.indices.nbytes + plan.total_bytes


def coded_cost(plan: FindPlan | GatherPlan) -> float:
    return SETUP_COST + _work(plan) / BYTES_PER_CYCLE


def coded_job(plan: FindPlan | GatherPlan) -> Job:
    rows, hashing = plan.rows, plan.rows.hashing
    coded, length = _coded_indices(rows) or range(0), rows.indices.length
    mapped = hashing and hashing.mapped
    if hashing is None:
        targets = [index + rows.wrap * (index < 0) for index in coded]
    else:
        targets = [] if mapped else list(map(dict(hashing.listed).__getitem__, coded))
    listed = isinstance(coded, list)
    steps = (0, 0) if isinstance(plan, FindPlan) else (plan.source_step, plan.fill_step)
    arguments = Coded(
        length,
        len(coded),
        as_word(coded[0]) if coded else 0,
        as_words(map(as_word, coded) if listed else ()),
        listed,
        array("i", targets).tobytes(),
        bool(mapped),
        4 * mapped.index(coded[0]) if mapped and coded else 0,
        item_bytes(plan),
        *steps,
        plan.checks_data,
    )
    kernel = CODED.address(rows.indices.dtype.itemsize)
    return Job(kernel, Arrays, arguments, (length - LINE_BYTES) // CODES_BLOCK + 1, _work(plan))


FLAGS_BLOCK = 1024
FLAGS = Kernel("gather.flags.flags", EACH_WIDTH[1:])


class Flags(NamedTuple):
    length: int
    low: int  # of the `keys` that the indices' type holds
    keys: int
    first: int  # where in the map their flags start
    miss: int  # and where the 0 is


def has_flags(plan: FindPlan) -> bool:
    indices, hashing = plan.rows.indices, plan.rows.hashing
    plain = indices.contiguous and indices.dtype.isnative and indices.dtype.itemsize > 1
    return (
        bool(plain and hashing and hashing.mapped)
        and "hits" in plan.operands
        and indices.length >= LINE_BYTES
    )


def flags_job(plan: FindPlan) -> Job:
    indices, mapped = plan.rows.indices, plan.rows.hashing.mapped  # type: ignore[union-attr]
    keys, size = within(mapped, indices.dtype), len(mapped)  # type: ignore[arg-type]
    first = 4 * size + keys.start - mapped.start if keys else 0  # type: ignore[union-attr]
    arguments = Flags(indices.length, as_word(keys.start), len(keys), first, 5 * size)
    tiles = max(indices.length // FLAGS_BLOCK, 1)
    return Job(FLAGS.address(indices.dtype.itemsize), Arrays, arguments, tiles, 4 * _work(plan))
