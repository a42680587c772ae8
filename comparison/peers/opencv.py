from collections.abc import Iterator
from typing import Any

import cv2
from numpy import s_

from asv_benchmarks.kinds import Call, Slice


def slice(work: Slice, x: Any) -> Iterator[Call]:
    if work.order == (1, 0):
        yield lambda: cv2.transpose(x)
    elif x.ndim != 3 or x.shape[2] > 4 or work.order:
        return
    elif work.index == s_[:, :, ::-1]:
        yield lambda: cv2.cvtColor(x, cv2.COLOR_BGR2RGB)
    elif work.index == s_[:, ::-1]:
        yield lambda: cv2.flip(x, 1)
    elif work.index == s_[:, :, :3]:
        yield lambda: cv2.cvtColor(x, cv2.COLOR_RGBA2RGB)
