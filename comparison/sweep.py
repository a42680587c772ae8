"""Times random calls, and lists the worst ratios to NumPy (PyTorch with --gpu) and the wall."""

import argparse
import random
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from comparison import cases, timing, wall


class Outcome(NamedTuple):
    text: str
    nbytes: int
    seconds: float
    over_peer: float
    of_wall: float

    def __str__(self) -> str:
        figures = (
            f"{self.over_peer:7.2f}x peer {self.of_wall:5.0%} of wall {1e3 * self.seconds:9.4f} ms"
        )
        return f"{figures} {self.nbytes >> 10:7} kB  {self.text}"


def on_host(case: cases.Case) -> tuple[int, dict[str, float]]:
    ours, plain = partial(case.fastops, *case.arrays), partial(case.plain, np, *case.arrays)
    expected = np.array(plain())
    assert np.array_equal(ours(), expected), f"wrong result: {case.text}"
    limit = wall.streaming(case.arrays[0], expected.nbytes)
    limit()
    contenders = {"fastops": ours, "peer": plain, "wall": limit}
    times = timing.race(contenders, 2, 0.01, 0)
    if times["fastops"] > times["peer"]:  # a loss is timed again, for longer, and that counts
        times = timing.race(contenders, 5, 0.03, 0)
    return max(case.arrays[0].nbytes, expected.nbytes), times


def on_gpu(case: cases.Case) -> tuple[int, dict[str, float]]:
    from comparison import device

    ours = partial(case.fastops, *map(device.mirror_for_fastops, case.arrays))
    plain = device.bind_for_torch(case.plain, case.arrays)
    expected = plain()
    assert bool((device.as_tensor(ours()) == expected).all()), f"wrong result: {case.text}"
    limit = device.copy_wall(wall.touched_lines(case.arrays[0]).nbytes + expected.nbytes)
    contenders = {"fastops": ours, "peer": plain, "wall": limit}
    times = device.race_calls(contenders, 2)
    if times["fastops"] > times["peer"]:  # as on the host
        times = device.race_calls(contenders, 7)
    return max(case.arrays[0].nbytes, expected.nbytes), times


def measure(run: Callable[..., Any], case: cases.Case) -> Outcome:
    nbytes, times = run(case)
    ours = times["fastops"]
    return Outcome(case.text, nbytes, ours, times["peer"] / ours, times["wall"] / ours)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m comparison.sweep", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--families", nargs="+", choices=cases.FAMILIES, default=[*cases.FAMILIES])
    parser.add_argument("--kb", nargs=2, type=int, metavar=("LEAST", "MOST"))
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--worst", type=int, default=15, help="how many to list")
    options = parser.parse_args()
    least, most = options.kb or ((16 << 10) if options.gpu else 1, 256 << 10)
    judged_from = (16 << 20) if options.gpu else (256 << 10)  # smaller calls time the overhead

    families = [name for name in options.families if name != "text" or not options.gpu]
    outcomes = []
    for number in range(options.cases):
        rng = random.Random(f"{options.seed} {number}")
        (family,) = rng.choices(
            families, [cases.WEIGHTS[cases.FAMILIES[name]] for name in families]
        )
        case = cases.FAMILIES[family](rng, int(1024 * least * (most / least) ** rng.random()))
        outcomes.append(measure(on_gpu if options.gpu else on_host, case))

    large = [outcome for outcome in outcomes if outcome.nbytes > judged_from]
    print(f"Seed {options.seed}: {len(large)} of {len(outcomes)} are over {judged_from >> 10} kB.")
    print(
        f"Their geometric mean is {geometric_mean(o.over_peer for o in large):.2f}x the peer;",
        end=" ",
    )
    print(f"{sum(o.over_peer < 0.9 for o in large)} are under 0.9x.")
    for title, chosen, key in [
        ("against the peer", large, lambda o: o.over_peer),
        ("against the wall", large, lambda o: o.of_wall),
        (
            "among smaller cases",
            [o for o in outcomes if o.nbytes <= judged_from],
            lambda o: o.over_peer,
        ),
    ]:
        print(f"\nWorst {title}:", *sorted(chosen, key=key)[: options.worst], sep="\n")


if __name__ == "__main__":
    main()
