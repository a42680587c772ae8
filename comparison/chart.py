"""Draws each workload's speed-up over its fastest peer, as a dot in its family's row."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import numpy as np

from comparison.report import Row


def draw(rows: list[Row], path: Path) -> None:
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none"})
    families = list(dict.fromkeys(row.family for row in rows))
    figure, axes = plt.subplots(figsize=(8, 1 + 0.28 * len(families)), layout="constrained")
    for place, family in enumerate(families):
        speedups = np.array([row.speedup(row.peer) for row in rows if row.family == family])
        heights = place + np.linspace(-0.25, 0.25, len(speedups))
        axes.scatter(speedups, heights, s=10, color=np.where(speedups < 1, "C3", "C0"))
        axes.scatter(geometric_mean(speedups), place, s=200, marker="|", color="black")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(families)), families)
    axes.invert_yaxis()
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("speed of fastops over the fastest other library (bar: geometric mean)")
    figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)
