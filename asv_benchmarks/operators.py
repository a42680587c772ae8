"""Time and peak memory of every operator."""

from . import workloads
from .common import _Workloads


def _family(name: str) -> list[object]:
    return [work for work in workloads.CPU if work.family == name]


class ArgMax(_Workloads):
    works = _family("argmax")


class Slice(_Workloads):
    works = _family("slice")


class OneHot(_Workloads):
    works = _family("one_hot")


class Lookup(_Workloads):
    works = _family("lookup")


class TopK(_Workloads):
    works = _family("top_k")


class Pooled(_Workloads):
    works = _family("pooled")


class Text(_Workloads):
    works = _family("text")
    backends = ("cpu",)


class AroundAModel(_Workloads):
    works = workloads.AROUND


class OtherRoutes(_Workloads):
    works = workloads.ROUTES


class SmallCalls(_Workloads):
    works = workloads.SMALL
