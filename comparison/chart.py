"""Draws each workload's speed-up over its fastest peer."""

from pathlib import Path

import matplotlib.pyplot as plt

from comparison.report import Row


def draw(rows: list[Row], path: Path) -> None:
    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none"})
    figure, axes = plt.subplots(figsize=(9, 1 + 0.19 * len(rows)), layout="constrained")
    families, places = list(dict.fromkeys(row.family for row in rows)), range(len(rows))
    speedups = [row.speedup(row.peer) for row in rows]
    colours = [f"C{families.index(row.family)}" for row in rows]
    axes.barh(places, [s - 1 for s in speedups], left=1, color=colours)
    walls = [row.seconds[row.peer] / row.seconds["wall"] for row in rows]
    axes.scatter(walls, places, marker="|", color="black", label="memory wall", zorder=3)
    for place, row, speedup, wall in zip(places, rows, speedups, walls, strict=True):
        axes.text(
            1.06 * max(speedup, wall, 1),
            place,
            f"{speedup:.1f}× {row.peer.split()[0]}",
            va="center",
        )
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlim(min(speedups + walls + [1]) / 1.2, 4 * max(speedups + walls))
    axes.set_yticks(places, [f"{row.family}: {row.workload}" for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("speed of fastops over the fastest other library")
    axes.legend(loc="center right")
    figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)
