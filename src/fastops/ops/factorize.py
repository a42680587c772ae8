"""factorize."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from fastops.errors import BackendError
from fastops.inputs.devices import on_device
from fastops.inputs.roles import read_keys
from fastops.ops.types import CodesUniques
from fastops.plan.arguments import dtype_of
from fastops.plan.base import INT64
from fastops.tables.numbering import OPERATOR, factorized


def factorize(x: ArrayLike, *, dtype: DTypeLike | None = None) -> Any:
    """Number the distinct values in their order of first appearance, as pandas does.

    >>> import fastops as fo
    >>> fo.factorize([[70, 30], [70, None]])
    CodesUniques(codes=array([[ 0,  1],
           [ 0, -1]]), uniques=array([70, 30]))

    Parameters
    ----------
    x : array_like
        Anything that can be a table's keys, in any shape. It is read in C order, on the CPU.
    dtype : dtype, optional
        Of the codes: int64, or any integer type that holds them. With nulls it must be signed.

    Returns
    -------
    CodesUniques
        A code for each element, with -1 for a null, and the value of each code. Strings are
        objects unless they came in an `S` or `U` array.
    """
    if on_device(x):
        raise BackendError(
            f"{OPERATOR}: x is a device array, and this runs on the CPU; use to_host"
        )
    column = read_keys(OPERATOR, x, has_values=True, name="x", nulls=True)
    return CodesUniques(*factorized(column, INT64 if dtype is None else dtype_of(OPERATOR, dtype)))
