"""The types of arguments and results."""

from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from numpy.typing import NDArray

if TYPE_CHECKING:
    from pyopencl import CommandQueue as Queue
    from pyopencl.array import Array as DeviceArray
else:
    Queue = DeviceArray = Any

__all__ = [
    "Array",
    "Backend",
    "CodesUniques",
    "DeviceArray",
    "Queue",
    "ValuesHits",
    "ValuesIndices",
]

Array = NDArray[Any]
Backend = Literal["auto", "cpu", "opencl"] | None
Values = TypeVar("Values", covariant=True)
Other = TypeVar("Other", covariant=True)


class ValuesIndices(NamedTuple, Generic[Values, Other]):
    """The best values, and where they are."""

    values: Values
    indices: Other


class ValuesHits(NamedTuple, Generic[Values, Other]):
    """The rows that were looked up, and whether each key was found."""

    values: Values
    hits: Other


class CodesUniques(NamedTuple):
    """A number for each element, and the value that each number stands for."""

    codes: Array
    uniques: Array
