"""Remembers calls, so that the next of their kind needs no plan and few Python frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from logging import DEBUG
from typing import Any

from numpy import ndarray

from fastops.dispatch import backends, choice, outputs
from fastops.dispatch.backends import Inputs, Pieces
from fastops.dispatch.choice import Buckets
from fastops.plan.base import DType, Plan, Shape, remember
from fastops.system import cores

Key = tuple[Any, ...]  # a planner's arguments, and then the back end that was named
is_logged = choice.log.isEnabledFor


@dataclass(slots=True)
class Class:
    """Calls that differ only in the first extent of their first input."""

    last_shape: Shape
    pieces: Pieces | None = None


class Operator:
    """Runs the plans of one planner, whose first argument is the shape of the first input.

    Keys that are equal must give the same plan. So a caller turns a bad 1.0 away before it can
    meet the entry of a good 1.
    """

    def __init__(self, planner: Callable[..., Plan], scalars: bool = False) -> None:
        """With `scalars`, results with no axes become NumPy scalars."""
        self._planner, self._scalars = planner, scalars
        self._shortcuts: dict[Key, Callable[..., Any]] = {}
        self._classes: dict[Key, Class] = {}
        cores.on_change.extend([self._shortcuts.clear, self._classes.clear])

    def run(self, key: Key, inputs: Inputs, dtype: DType, out: Any) -> Any:
        """The result, or a pair of them. `dtype` is the first one's."""
        if out is None and not is_logged(DEBUG):
            arrays = (*inputs[:-1], inputs[-1].host) if type(inputs[-1]) is Buckets else inputs
            try:
                call = self._shortcuts.get(key)
            except TypeError:  # the planner will name the argument
                pass
            else:
                results = call(dtype, arrays) if call else None
                if results is None:
                    results = self._by_class(key, inputs, arrays, dtype, seen=bool(call))
                if results is not None:
                    return results
        plan = self._planner(*key[:-1])
        return self._returned(choice.run(plan, inputs, out, key[-1], dtype), out)

    def _by_class(self, key: Key, inputs: Inputs, arrays: Inputs, dtype: DType, seen: bool) -> Any:
        """None leaves the call to its own plan. A shape that comes only once is worth no more."""
        shape = key[0]
        known = self._classes.get(name := (shape[1:], key[1:]))
        if known is None:
            remember(self._classes, name, known := Class(shape))
            if not seen:
                return self._note(key)
        # A length that comes twice in a row gets a shortcut of its own, which is a little faster.
        is_new, known.last_shape = shape != known.last_shape, shape
        if is_new and known.pieces and (results := known.pieces.call(dtype, arrays)) is not None:
            return results
        by_length = is_new and _leads_in_memory(inputs[0])
        if not _on_host(arrays):
            return self._on_device(key, inputs, dtype) if by_length else None
        plan, cpu = self._planner(*key[:-1]), backends.cpu
        if choice.named_backend(plan.operator, key[-1]) == "opencl" or choice.may_offload(plan):
            return None
        if by_length and plan.separable and plan.has_work and not seen:
            step, resized = arrays[0].strides[0], partial(self._resized, key)
            if pieces := cpu().with_pieces(known.pieces, plan, step, resized):
                known.pieces = pieces
                return pieces.call(dtype, arrays)
        if is_new and not seen:
            return self._note(key)
        call = cpu().shortcut_for(plan, self._scalars) or partial(self._by_plan, plan)
        remember(self._shortcuts, key, call)
        return call(dtype, arrays)

    def _note(self, key: Key) -> Any:
        remember(self._shortcuts, key, _not_yet)

    def _on_device(self, key: Key, inputs: Inputs, dtype: DType) -> Any:
        """The launch for the next power of two serves, with its counts cut short."""
        length = key[0][0]
        plan = self._resized(key, 1 << (length - 1).bit_length())
        if not (plan.separable and length and inputs[0].strides[0] > 0):
            return None
        results = choice.run_shortened(plan, inputs, key[-1], dtype, length)
        return results and self._returned(results, None)

    def _resized(self, key: Key, length: int) -> Plan:
        return self._planner((length, *key[0][1:]), *key[1:-1])

    def _by_plan(self, plan: Plan, dtype: DType, arrays: Inputs) -> Any:
        """As a shortcut, for a call that needs Python between or around its kernels."""
        if not _on_host(arrays):
            return None
        return self._returned(backends.cpu().run(plan, arrays, None, dtype), None)

    def _returned(self, results: list[Any], out: Any) -> Any:
        if self._scalars and not results[0].ndim:
            results = outputs.as_scalars(results, out)
        return results[0] if len(results) == 1 else results


def _not_yet(dtype: DType, arrays: Inputs) -> None:
    """Marks a shape that has come once."""


def _on_host(arrays: Inputs) -> bool:
    return set(map(type, arrays)) == {ndarray}


def _leads_in_memory(x: Any) -> bool:
    """Otherwise each part of the first axis would read the lines of all."""
    first, *others = map(abs, x.strides)
    return bool(first > max(others, default=0))
