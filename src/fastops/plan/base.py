"""What every plan has, and how plans are cached."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

Shape = tuple[int, ...]
DType = np.dtype[Any]
Layout = tuple[Shape, Shape, DType]  # shape, strides, dtype
Function = TypeVar("Function", bound=Callable[..., Any])

BOOL, UINT8, INT32, INT64 = map(np.dtype, (np.bool_, np.uint8, np.int32, np.int64))
MAX_RANK = 64  # NumPy's limit
CACHED_PLANS = 512  # per operator: every call site of a program, in a megabyte or two
SMALL_BYTES = 4 << 20  # moving more takes longer than planning


class Result(NamedTuple):
    """One C-contiguous output. A `zeroed` one should come zero-filled from the allocator."""

    name: str
    shape: Shape
    dtype: DType
    zeroed: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True, eq=False)
class Plan:
    """A validated call without its data. Plans hash by identity, so back ends key on them.

    A call's arrays, its operands, come in the order of `inputs` and then of `results`. One that
    the call does not have is not listed.
    """

    operator: str
    inputs: tuple[str, ...]
    results: tuple[Result, ...]

    # Whether bad data is an error, so that the caller has to wait for the kernel.
    checks_data: bool = field(default=False, kw_only=True)
    # Whether each position along the first input's first axis gives that of each result by itself.
    separable: bool = field(default=False, kw_only=True)

    # Equal for small plans that one route suits, or None if routes are weighed for each plan.
    likeness: object = field(init=False)
    largest_bytes: int = field(init=False)  # of its results
    total_bytes: int = field(init=False)

    def __post_init__(self) -> None:
        largest = total = 0
        for _, shape, dtype, _ in self.results:
            nbytes = math.prod(shape) * dtype.itemsize
            # NumPy refuses a shape that would be too large without its zeros.
            if (nbytes or math.prod(filter(None, shape)) * max(dtype.itemsize, 1)) > sys.maxsize:
                raise ValueError(
                    f"{self.operator}: a {dtype} result of shape {shape} is too large; "
                    f"an array holds at most {sys.maxsize} bytes"
                )
            largest = nbytes if nbytes > largest else largest
            total += nbytes
        fields = vars(self)  # past the freeze
        fields["largest_bytes"], fields["total_bytes"] = largest, total
        fields["likeness"] = self._likeness()

    def _likeness(self) -> object:
        return None

    def into(self, strides: Shape) -> "Plan | None":
        """The plan for one result with these strides, if its kernels can write such a thing."""
        return None

    @property
    def input_steps(self) -> Shape:
        """If it is separable, the bytes that the inputs after the first move with each position."""
        return (0,) * (len(self.inputs) - 1)

    @property
    def operands(self) -> tuple[str, ...]:
        return (*self.inputs, *[result.name for result in self.results])

    @property
    def has_work(self) -> bool:
        return self.largest_bytes > 0


def present(**operands: object) -> tuple[str, ...]:
    """The names of the optional operands that a call has."""
    return tuple(name for name, given in operands.items() if given is not None)


def checked_rank(operator: str, shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise ValueError(
            f"{operator}: the result would have {len(shape)} axes; at most {MAX_RANK} are allowed"
        )
    if math.prod(filter(None, shape)) > sys.maxsize:
        raise ValueError(f"{operator}: the result is too large; it would have over 2**63 elements")
    return shape


def planner(function: Function) -> Function:
    """Cache a function of users' arguments, unless they are unhashable."""
    recent = cached(function)

    def plan(*arguments: Any) -> Any:
        try:
            return recent(*arguments)
        except TypeError:
            pass
        return function(*arguments)  # raises with the argument's name

    return cast(Function, plan)


def cached(function: Function) -> Function:
    """Keep recent results. Keys are typed, so that a bad 1.0 never hits the entry of a good 1."""
    return cast(Function, lru_cache(maxsize=CACHED_PLANS, typed=True)(function))


def remember(known: dict[Any, Any], key: object, value: object) -> None:
    """Starting afresh now and then costs less than keeping the order of use at every call."""
    if len(known) >= 2 * CACHED_PLANS:
        known.clear()
    known[key] = value
