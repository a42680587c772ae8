"""A threading layer for `prange`: each iteration is offered to a thread of its own.

The same thread gets the same iteration in every call, and so finds its data in its cache.
"""

from collections.abc import Callable

from fastops.cpu.compiler.cpython import FOREVER, new_bell, now, ring, start_thread, wait_for
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    address_of,
    call,
    exchange,
    fence,
    memcpy,
    pause,
    replace,
    scratch,
    set_shared_word,
    set_word,
    shared_word,
    static,
    word,
)
from fastops.cpu.runtime.pool import (
    ARGUMENT_COUNT,
    ARGUMENTS,
    ASLEEP,
    AWAITED,
    AWAKE,
    BEGUN,
    BELL,
    BODY,
    BURST_WORK,
    DIMENSIONS,
    FIRST,
    GONE,
    LAST_END,
    MAX_TEAM,
    NONE,
    OFFER,
    OFFERED,
    OWNED,
    PRESENCE,
    SEAT_BYTES,
    SEATS,
    SPIN,
    STEPS,
    WAKES,
    WORKER,
)

# Calls that are this close form a burst, during which threads spin between them.
BURST_NANOSECONDS = 200_000
# Waking a thread costs the caller up to 20 µs, and it comes some 50 µs later. That pays once a
# call, or a burst of them, has this much work.
WAKE_WORK = 6 << 20
WAKE_FANOUT = 4  # each thread wakes this many more, so that the caller wakes only one
# A thread that takes longer to end its iteration may need the caller's core for that.
PATIENCE_NANOSECONDS = 50_000
IDLE_MICROSECONDS = 1_000_000  # then a thread exits, and Python no longer warns of it at a fork
ARGUMENTS_BYTES = 128  # room for a loop body's


@helper
def _field(offset: int) -> int:
    return address_of("fastops_pool") + offset


@helper
def _seat(member: int) -> int:
    return _field(SEATS + member * SEAT_BYTES)


@helper
def take_pool(work: int) -> bool:
    """One call at a time has the pool, until `leave_pool`. Others run on their own threads."""
    if exchange(_field(OWNED), 1):
        return False
    in_burst = now() - word(_field(LAST_END), 0) < BURST_NANOSECONDS
    work += word(_field(BURST_WORK), 0) if in_burst else 0
    set_word(_field(BURST_WORK), 0, min(work, WAKE_WORK))
    set_shared_word(_field(WAKES), work >= WAKE_WORK)
    set_shared_word(_field(SPIN), BURST_NANOSECONDS if in_burst else 0)
    return True


@helper
def help_may_come() -> bool:
    return shared_word(_field(WAKES)) != 0 or shared_word(_seat(1) + PRESENCE) == AWAKE


@helper
def leave_pool() -> None:
    set_word(_field(LAST_END), 0, now())
    set_shared_word(_field(OWNED), 0)


@helper
def _has_bell(seat: int) -> bool:
    if not word(seat + BELL, 0):
        set_word(seat + BELL, 0, new_bell())
    return word(seat + BELL, 0) != 0


@helper
def _is_wanted(seat: int) -> bool:
    return shared_word(seat + OFFER) == OFFERED and shared_word(_field(WAKES)) != 0


@helper
def _wake(member: int) -> None:
    seat = _seat(member)
    if shared_word(seat + PRESENCE) != AWAKE and _is_wanted(seat):
        presence = exchange(seat + PRESENCE, AWAKE)
        if presence == ASLEEP:
            ring(word(seat + BELL, 0))
        elif presence == GONE and not (
            _has_bell(seat) and start_thread(word(_field(WORKER), 0), member)
        ):
            set_shared_word(seat + PRESENCE, GONE)


@helper
def _iterate(member: int) -> None:
    """Numba's loop body takes the first and the last of its iterations as its first argument."""
    arguments, bounds = scratch(ARGUMENTS_BYTES), scratch(16)
    memcpy(arguments, word(_field(ARGUMENTS), 0), 8 * word(_field(ARGUMENT_COUNT), 0))
    set_word(arguments, 0, bounds)
    for end in range(2):
        set_word(bounds, end, word(_field(FIRST), 0) + member)
    dimensions, steps = word(_field(DIMENSIONS), 0), word(_field(STEPS), 0)
    call(word(_field(BODY), 0), (arguments, dimensions, steps, 0))


@helper
def _spin_until(offer: int, wanted: int, nanoseconds: int) -> bool:
    if shared_word(offer) != wanted:
        deadline = now() + nanoseconds
        while shared_word(offer) != wanted:
            if now() >= deadline:
                return False
            pause()
    return True


@helper
def _sleep(seat: int) -> bool:
    """False if nobody has rung for so long that the seat is given up."""
    set_shared_word(seat + PRESENCE, ASLEEP)
    fence()  # either this sees a new offer, or its maker sees the sleeper
    if _is_wanted(seat) and replace(seat + PRESENCE, ASLEEP, AWAKE):
        return True
    bell = word(seat + BELL, 0)
    if wait_for(bell, IDLE_MICROSECONDS):
        return True
    return not replace(seat + PRESENCE, ASLEEP, GONE) and wait_for(bell, FOREVER)


def serve() -> Callable[..., int]:
    def run(member: int) -> int:
        seat, children = _seat(member), WAKE_FANOUT * (member - 1) + 2
        while _spin_until(seat + OFFER, OFFERED, shared_word(_field(SPIN))) or _sleep(seat):
            for child in range(children, min(children + WAKE_FANOUT, MAX_TEAM)):
                _wake(child)
            if replace(seat + OFFER, OFFERED, BEGUN):
                _iterate(member)
                if exchange(seat + OFFER, NONE) == AWAITED:
                    ring(word(_seat(0) + BELL, 0))
        return 0

    return run


def new_schedule() -> Callable[..., int]:
    """The schedule is the loop's bounds, undivided. One serves all, as loops take turns."""
    return lambda words: static(16)


def fill_schedule() -> Callable[..., int]:
    def run(rank: int, firsts: int, lasts: int, parts: int, schedule: int, debug: int) -> int:
        set_word(schedule, 0, word(firsts, 0))
        set_word(schedule, 1, word(lasts, 0))
        return 0

    return run


def parallel_for() -> Callable[..., int]:
    def run(
        body: int, arguments: int, dimensions: int, steps: int, data: int, rank: int, count: int
    ) -> int:
        first, last = word(word(arguments, 0), 0), word(word(arguments, 0), 1)
        set_word(_field(WORKER), 0, address_of("runtime.threads.serve"))
        set_word(_field(BODY), 0, body)
        set_word(_field(ARGUMENTS), 0, arguments)
        set_word(_field(ARGUMENT_COUNT), 0, count)
        set_word(_field(DIMENSIONS), 0, dimensions)
        set_word(_field(STEPS), 0, steps)
        set_word(_field(FIRST), 0, first)
        for member in range(last - first, 0, -1):  # a thread looks for its children's offers
            set_shared_word(_seat(member) + OFFER, OFFERED)
        fence()
        if _has_bell(_seat(0)):
            _wake(1)
        for member in range(last - first + 1):
            offer = _seat(member) + OFFER
            if not member or (shared_word(offer) == OFFERED and replace(offer, OFFERED, NONE)):
                _iterate(member)
        for member in range(1, last - first + 1):
            offer = _seat(member) + OFFER
            if not _spin_until(offer, NONE, PATIENCE_NANOSECONDS) and replace(
                offer, BEGUN, AWAITED
            ):
                wait_for(word(_seat(0) + BELL, 0), FOREVER)
        return 0

    return run
