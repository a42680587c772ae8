from collections.abc import Iterator
from typing import Any

import cv2
from numpy import s_

from asv_benchmarks.around import Convert, Count
from asv_benchmarks.kinds import Call, Slice


def slice(work: Slice, x: Any) -> Iterator[Call]:
    if work.order == (1, 0) and x.dtype != "float16":
        yield lambda: cv2.transpose(x)
    if x.ndim < 3 or x.shape[-1] not in (3, 4) or work.order or x.dtype == "float16":
        return
    # Frames that lie one after another are one tall image.
    image, shape = x.reshape(-1, *x.shape[-2:]), work.view(x).shape
    whole = (s_[:],) * (x.ndim - 1)
    if work.index in [(*whole, s_[::-1]), (*whole, s_[2::-1])] and shape[-1] == 3:
        code = cv2.COLOR_BGR2RGB if x.shape[-1] == 3 else cv2.COLOR_BGRA2RGB
        yield lambda: cv2.cvtColor(image, code).reshape(shape)
    elif work.index == (*whole[1:], s_[::-1]):
        yield lambda: cv2.flip(image, 1).reshape(shape)
    elif work.index == (*whole, s_[:3]):
        yield lambda: cv2.cvtColor(image, cv2.COLOR_RGBA2RGB).reshape(shape)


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
