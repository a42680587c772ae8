"""The types of arguments and results."""

from typing import Any, Generic, Literal, NamedTuple, TypeVar

from numpy.typing import NDArray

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
