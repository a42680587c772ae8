"""Times contenders in turn, in one process."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

# Idle workers of the previous contender spin for a while, and would steal cores.
PAUSE_SECONDS = 0.06
# A contender this far behind the second best cannot be the fastest peer; one round shows that.
HOPELESS = 4


def median_seconds(call: Callable[[], Any], budget: float) -> float:
    start = time.perf_counter()
    call()
    once = time.perf_counter() - start
    batch = max(int(2e-4 / once), 1)  # small calls are timed in batches, to hide the clock
    samples = []
    for _ in range(min(max(int(budget / once / batch), 1 if once > budget else 3), 200)):
        start = time.perf_counter()
        for _ in range(batch):
            call()
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def race(
    contenders: Mapping[str, Callable[[], Any]],
    rounds: int = 3,
    budget: float = 0.1,
    pause: float = PAUSE_SECONDS,
) -> dict[str, float]:
    """The median over the rounds of each contender's median time."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        peers = [min(t) for name, t in times.items() if t and name not in ("fastops", "wall")]
        for name, call in contenders.items():
            if name in ("fastops", "wall") or not peers or times[name][0] < HOPELESS * min(peers):
                time.sleep(pause)
                times[name].append(median_seconds(call, budget))
    return {name: statistics.median(t) for name, t in times.items()}
