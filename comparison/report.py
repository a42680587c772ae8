"""Turns times into verdicts and a Markdown table."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import NamedTuple

HEADER = """\
| family | workload | fastops | NumPy | fastest peer | wall | × peer | % of wall | met |
|---|---|--:|--:|--:|--:|--:|--:|---|"""


class Row(NamedTuple):
    family: str
    workload: str
    seconds: dict[str, float]

    @property
    def peer(self) -> str:
        return min(self.seconds.keys() - {"fastops", "wall"}, key=self.seconds.__getitem__)

    def speedup(self, name: str) -> float:
        return self.seconds[name] / self.seconds["fastops"]

    @property
    def met(self) -> bool:
        """Twice the fastest peer, or level with it at 80% of the wall's speed."""
        over_peer = self.speedup(self.peer)
        return over_peer >= 2 or (over_peer >= 0.95 and self.speedup("wall") >= 0.8)


def line(row: Row) -> str:
    ms = {name: f"{1e3 * seconds:.3g}" for name, seconds in row.seconds.items()}
    cells = [
        row.family,
        f"`{row.workload}`",
        ms["fastops"],
        ms.get("NumPy", ""),
        f"{row.peer.split()[0]} {ms[row.peer]}",
        ms["wall"],
        f"{row.speedup(row.peer):.2f}",
        f"{row.speedup('wall'):.0%}",
        "yes" if row.met else "**no**",
    ]
    return f"| {' | '.join(cells)} |"


def means(rows: list[Row]) -> Iterable[str]:
    yield "| family | fastops over the fastest peer | the wall over it | met | under 0.9× | worst |"
    yield "|---|--:|--:|--:|--:|--:|"
    groups = {row.family: [r for r in rows if r.family == row.family] for row in rows}
    core = [row for row in rows if row.family in ("argmax", "slice", "one_hot", "lookup")]
    for family, group in {**groups, "the first four": core, "all": rows}.items():
        if ours := [row.speedup(row.peer) for row in group]:
            wall = geometric_mean(row.seconds[row.peer] / row.seconds["wall"] for row in group)
            met = f"{sum(row.met for row in group)} of {len(group)}"
            losses = f"{sum(ratio < 0.9 for ratio in ours)} | {min(ours):.2f}×"
            yield f"| {family} | {geometric_mean(ours):.2f}× | {wall:.2f}× | {met} | {losses} |"
