"""What each role makes of nulls, floats, bools and strings."""

from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from fastops.inputs import numbers, objects, text, wide_keys
from fastops.inputs.column import BYTES, NUMBERS, OBJECTS, STRINGS, TEXT, Column, if_any
from fastops.inputs.devices import on_device
from fastops.inputs.reading import Rule, read
from fastops.inputs.refusal import RefusalError
from fastops.plan.arguments import show

BYTES_ADVICE = "for its elements, pass np.frombuffer(value, dtype)"
STACKED_BYTES = 16 << 10  # NumPy joins smaller arrays in less time than a call takes


def _array_like(
    operator: str, name: str, value: Any, rule: Rule, bags: bool = False, masks: bool = False
) -> Column:
    if type(value) is bytes:
        raise TypeError(f"{operator}: {name} is a bytes object; {BYTES_ADVICE}")
    return read(operator, name, value, rule, bags, masks)


def _first_null(column: Column) -> str:
    return f"[{', '.join(map(str, np.argwhere(column.nulls)[0])) or '()'}]"


def _refuse_objects(column: Column) -> None:
    if column.kind != OBJECTS:
        return
    present = column.values.ravel() if column.nulls is None else column.values[~column.nulls]
    examples = {objects.kind_of(type(item)): item for item in present[::-1]}
    if odd := [item for kind, item in examples.items() if kind not in (NUMBERS, *STRINGS)]:
        raise RefusalError(
            TypeError,
            f"holds {show(odd[0])}, of type {type(odd[0]).__name__}; convert it to a NumPy array "
            "of numbers, times or strings first",
        )
    other = examples[NUMBERS if NUMBERS in examples else BYTES]
    raise RefusalError(TypeError, f"mixes strings with {show(other)}; convert or replace it first")


def _data(column: Column) -> Column:
    """Numbers in one dtype, with NaN or NaT for a null. Strings are left as they are."""
    _refuse_objects(column)
    if column.kind != NUMBERS:
        return column
    values = column.values
    if values.dtype == object:
        values = numbers.in_one_dtype(values)
    if column.nulls is None:
        return column._replace(values=values)
    if not (numbers.is_float(values.dtype) or values.dtype.kind in "cMm"):
        raise RefusalError(
            TypeError,
            f"has nulls among its {values.dtype} values, which have no NaN; "
            "fill the nulls first, or cast to floats",
        )
    filled = np.where(column.nulls, numbers.missing(values.dtype), values)
    return column._replace(values=filled, nulls=None)


def _compared(nulls_lose: str | None, column: Column) -> Column:
    """`nulls_lose` names the function to use instead, if a NaN would win."""
    if column.kind in STRINGS:
        raise RefusalError(
            TypeError, f"holds {column.kind}, which cannot be compared; pass numbers, such as codes"
        )
    if any((order[1:] <= order[:-1]).any() for order in column.orders):
        raise RefusalError(
            TypeError,
            "is categorical with an order that is not its values'; "
            "pass its codes, or cast it to the values' type",
        )
    admitted = _data(column)
    if nulls_lose and column.nulls is not None:
        raise RefusalError(
            TypeError, f"has nulls, which must not win; use {nulls_lose}, or fill the nulls first"
        )
    return admitted


def _fixed_size(operator: str, name: str, value: Any, column: Column) -> Any:
    """Only strings that were given as such, or in an `S` or `U` array, get one width."""
    values = column.values
    if column.kind is None and column.nulls is not None:
        raise TypeError(f"{operator}: {name} holds only nulls; give it a float type first")
    if column.kind not in STRINGS or not text.varies_in_length(values):
        return values if column.kind else values.astype(np.float64)
    if not isinstance(value, (*objects.LISTS, str)):
        raise TypeError(
            f"{operator}: {name} holds {column.kind} of varying lengths (objects, StringDType or "
            "Arrow), which only a HashTable's values may; convert it to an S or U array first"
        )
    if type(values) is text.Text:
        values = values.objects(column.kind == TEXT)
    if column.nulls is not None:
        null = show(values[column.nulls][0] or None)
        raise TypeError(f"{operator}: {name} mixes strings with {null}; replace the nulls first")
    return np.array(values.tolist(), str if column.kind == TEXT else bytes).reshape(values.shape)


def as_moved(operator: str, name: str, value: Any) -> Any:
    if type(value) is ndarray and not value.dtype.hasobject:
        return value
    return _fixed_size(operator, name, value, _array_like(operator, name, value, _data))


def as_stacked(operator: str, value: Any) -> list[Any]:
    """The arrays of a list that are worth a call each. Others are left for `as_moved` to join."""
    if type(value) not in (list, tuple) or not value:
        return []
    if getattr(value[0], "nbytes", 0) < STACKED_BYTES and not on_device(value[0]):
        return []
    if not all(on_device(part) or hasattr(type(part), "__dlpack__") for part in value):
        return []
    parts = [as_moved(operator, f"x[{i}]", part) for i, part in enumerate(value)]
    return parts if len({(part.shape, part.dtype) for part in parts}) == 1 else []


def as_compared(operator: str, value: Any) -> tuple[Any, Any]:
    """The array, and for the nan pair the mask of a masked one."""
    rule = partial(_compared, f"nan{operator}" if operator.startswith("arg") else None)
    column = _array_like(operator, "x", value, rule, masks=operator.startswith("nan"))
    return _fixed_size(operator, "x", value, column), column.hidden


def read_values(operator: str, value: Any) -> Column:
    """A table's values. Strings of varying lengths stay as they are, nulls included."""
    column = _array_like(operator, "values", value, _data)
    if not isinstance(value, objects.LISTS):
        if column.kind in STRINGS:
            return column
        if column.kind is None and (column.nulls is not None or type(value) is ndarray):
            return column._replace(values=np.full(column.shape, None))
    if hasattr(type(value), "__dlpack__") and not hasattr(value, "__array__"):
        return column._replace(values=column.values.copy())  # its owner could move it unseen
    return Column(NUMBERS, _fixed_size(operator, "values", value, column))


def read_weights(operator: str, value: Any) -> Column:
    column = _array_like(operator, "weights", value, _data, bags=True)
    return column._replace(values=_fixed_size(operator, "weights", value, column))


def _integers(of_floats: Callable[[Any, Any], tuple[Any, Any]] | None, column: Column) -> Column:
    """Without `of_floats`, only integers count: no floats, and no bools."""
    _refuse_objects(column)
    values, nulls = column.values, column.nulls
    if column.kind != NUMBERS or values.dtype.kind in "iu":
        return column
    if values.dtype == object:
        return _of_several_types(partial(_integers, of_floats), column)
    if numbers.is_float(values.dtype) and (of_floats or not values.size):
        integers, nulls = (of_floats or numbers.whole)(values, nulls)
        nulls = None if nulls is None else nulls.reshape(values.shape)
        kind = NUMBERS if values.size and (nulls is None or not nulls.all()) else None
        return column._replace(
            kind=kind, values=integers.reshape(values.shape), nulls=nulls, origin=values.dtype
        )
    if values.dtype.kind == "b" and of_floats:
        return column
    advice = "np.flatnonzero(mask)" if values.dtype.kind == "b" else "integers"
    raise RefusalError(TypeError, f"has dtype {values.dtype}; pass {advice}")


def _of_several_types(rule: Rule, column: Column) -> Column:
    """Each type by itself, so that no integer passes through a float."""
    items = column.values.ravel().copy()
    nulls = np.zeros(len(items), bool) if column.nulls is None else column.nulls.flatten()
    types = list(map(type, items))
    for one in set(types) - {int}:
        places = [i for i, other in enumerate(types) if other is one and not nulls[i]]
        if not issubclass(one, int) or one is bool:
            part = rule(Column(NUMBERS, np.array(items[places].tolist(), one)))
            items[places] = part.values.tolist()
            nulls[places] = False if part.nulls is None else part.nulls
    items[nulls] = 0
    values = numbers.narrowed(items.reshape(column.shape))
    return column._replace(values=values, nulls=if_any(nulls.reshape(column.shape)))


_indices, _labels = partial(_integers, None), partial(_integers, numbers.whole)


def _without_nulls(operator: str, name: str, column: Column) -> Column:
    if column.nulls is not None:
        raise ValueError(
            f"{operator}: {name}{_first_null(column)} is null or NaN; drop or fill the nulls first"
        )
    return column


def as_indices(operator: str, name: str, value: Any, labels: bool = False) -> tuple[Any, Any]:
    """For a kernel, and for a message: an integer beyond 64 bits is clipped in the first."""
    column = _array_like(operator, name, value, _labels if labels else _indices)
    if column.kind in STRINGS:
        raise TypeError(
            f"{operator}: {name} holds {column.kind}; pass integers, such as the column's codes"
        )
    exact = _without_nulls(operator, name, column).values
    if exact.dtype != object:
        return exact, exact
    return np.asarray(np.clip(exact, numbers.INT64_MIN, numbers.INT64_MAX), np.int64), exact


def _is_plain(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not hasattr(value, "__array__")


def unpacked(keys: Any, values: Any) -> tuple[Any, Any]:
    """A table's keys and values, where one mapping was given for both."""
    if values is None and _is_plain(keys, Mapping):
        return keys.keys(), keys.values()
    return keys, values


def _keys(of_floats: Callable[[Any, Any], tuple[Any, Any]], column: Column) -> Column:
    return column if wide_keys.is_wide(column) else _integers(of_floats, column)


def read_keys(
    operator: str, value: Any, has_values: bool, name: str = "keys", nulls: bool = False
) -> Column:
    """With `nulls`, they are allowed."""
    if not has_values and _is_plain(value, Set):
        value = list(value)
    column = wide_keys.told_apart(_array_like(operator, name, value, partial(_keys, numbers.whole)))
    if column.kind == NUMBERS and column.values.dtype == object:
        raise numbers.too_wide(column.values).about(operator, name)
    return column if nulls else _without_nulls(operator, name, column)


def read_lookups(operator: str, value: Any, reach: Callable[[], int], bags: bool) -> Column:
    """`reach` gives the largest magnitude of a key. What can equal no key is a null."""
    rule = partial(_keys, partial(numbers.whole, reach=reach))
    return wide_keys.told_apart(read(operator, "lookups", value, rule, bags))
