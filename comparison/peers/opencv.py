from collections.abc import Iterator
from typing import Any

import cv2
from numpy import s_

from asv_benchmarks.around import Convert, Count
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


def convert(work: Convert, x: Any) -> Iterator[Call]:
    if x.dtype == "uint8" and work.new_dtype == "float32" and work.index == s_[:, :, ::-1]:
        scale, offset = (f.ravel().tolist() for f in work.factors(work.view(x)).values())
        options = cv2.dnn.Image2BlobParams()
        options.scalefactor, options.swapRB = scale, True
        options.mean = [-o / s for s, o in zip(scale, offset, strict=True)]
        yield lambda: cv2.dnn.blobFromImagesWithParams([x], options)[0]


def count(work: Count, *labels: Any) -> Iterator[Call]:
    if work.labels == "uint8" and work.axis is None:
        channels, ranges = [*range(len(labels))], [end for n in work.depths for end in (0, n)]
        yield lambda: cv2.calcHist(labels, channels, None, work.depths, ranges).reshape(work.depths)
