"""Runs the steps that import, compile or link, none of which may be left half done."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from fastops.system import forks, signals

P = ParamSpec("P")
T = TypeVar("T")

STACK_BYTES = 8 << 20  # a main thread's usual stack, which compilers count on


class NoThreadError(RuntimeError):
    """The system or the exiting interpreter refused a thread."""


def step(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a function safe from forks, signal handlers, other steps and a small stack."""

    def exclusively(call: Callable[[], T]) -> T:
        with signals.deferred(), forks.LOADING:
            return call()

    @wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        call = partial(exclusively, partial(function, *arguments, **options))
        nested = forks.LOADING._is_owned()  # type: ignore[attr-defined]
        if not nested and threading.get_ident() != threading.main_thread().ident:
            with suppress(NoThreadError):
                return _on_new_thread(call)
        return call()

    return run


def _on_new_thread(call: Callable[[], T]) -> T:
    """The thread has a full stack, whatever `threading.stack_size` the program has chosen."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    if sys.is_finalizing():  # Python 3.11 would wait forever for the thread to start
        raise NoThreadError("no thread can start while Python exits")
    thread = threading.Thread(target=run, name="fastops-loading")
    with forks.LOADING:  # so that no two threads swap the size at once
        chosen = threading.stack_size(STACK_BYTES)
        try:
            thread.start()
        except RuntimeError as error:
            raise NoThreadError(*error.args) from None
        finally:
            threading.stack_size(chosen)
    thread.join()
    return outcome.result()
