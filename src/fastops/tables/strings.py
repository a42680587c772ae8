"""Hashes, copies and decodes runs of strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastops.dispatch import choice
from fastops.errors import BadDataError
from fastops.inputs import text
from fastops.inputs.text import Run, Text
from fastops.plan.base import INT64, UINT8, Plan
from fastops.plan.text import PIECE_BYTES, Form, plan_measure, plan_pack


def run_on(plan: Plan, run: Run, *more: Any, out: Any = None) -> list[Any]:
    strings = (run.data,) if run.offsets is None else (run.data, run.offsets)
    try:
        return choice.run(plan, (*strings, *more), out, "cpu")
    except BadDataError:
        raise ValueError(f"{plan.operator}: {text.DAMAGED}") from None


def joined(arrays: Sequence[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def hashes(operator: str, runs: Sequence[Run], seed: int) -> Any:
    return joined([run_on(plan_measure(operator, run.strings, seed), run)[0] for run in runs])


def sizes(operator: str, run: Run) -> Any:
    if run.strings.form == Form.FIXED and not run.strings.trims:
        return np.full(run.strings.length, run.strings.width)
    return run_on(plan_measure(operator, run.strings, 0), run)[1]


def common_width(runs: Sequence[Run]) -> int:
    """0 unless every string has it by its type."""
    widths = {
        run.strings.width * (run.strings.form == Form.FIXED and not run.strings.trims)
        for run in runs
    }
    return widths.pop() if len(widths) == 1 else 0


def end_to_end(operator: str, runs: Sequence[Run], gap: int = 0) -> Run:
    """A copy, with `gap` NULs after each string. Kernels may read a piece past its end."""
    lengths = joined([sizes(operator, run) for run in runs])
    offsets = np.zeros(len(lengths) + 1, INT64)
    np.cumsum(lengths + gap if gap else lengths, out=offsets[1:])
    data, first = np.zeros(offsets[-1] + PIECE_BYTES, UINT8), 0
    for run in runs:
        run_on(plan_pack(operator, run.strings, len(data)), run, offsets[first:], out=data)
        first += run.strings.length
    return text.of_offsets(data[:-PIECE_BYTES], offsets)


def packed(operator: str, strings: Text) -> Run:
    """A copy of 1-D strings, in their order. Those of a fixed width need no offsets."""
    runs = strings.runs
    if strings.codes is not None:
        whole = runs[0] if len(runs) == 1 else packed(operator, Text(runs, (strings.length,)))
        runs = (whole.at(strings.codes),)
    if not (width := common_width(runs)):
        return end_to_end(operator, runs)
    memory = np.empty(strings.shape[0] * width + PIECE_BYTES, UINT8)
    copy = memory[:-PIECE_BYTES].view(f"V{width}")
    np.concatenate(
        [np.ascontiguousarray(run.data).view(UINT8) for run in runs], out=memory[:-PIECE_BYTES]
    )
    return text.of_fixed_width(copy)


def objects(operator: str, run: Run, decodes: bool) -> Any:
    """Python's strings. Where none has a NUL, one split makes them all."""
    count = run.strings.length
    raw = end_to_end(operator, (run,), gap=1).data.tobytes()
    items = raw.decode("utf-8", "surrogatepass").split("\0") if decodes else raw.split(b"\0")
    if len(items) != count + 1:
        return Text((run,), (count,)).objects(decodes)
    return np.fromiter(items, object, count)
