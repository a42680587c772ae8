"""Holds Python's signal handlers back during work that they must not interrupt or re-enter."""

import ctypes
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

Handler = Callable[[int, FrameType | None], Any]

ACTION_BYTES = 256  # more than any system's `struct sigaction`
_sigaction: Any = ctypes.CDLL(None).sigaction if os.name == "posix" else lambda *arguments: None


@contextmanager
def deferred() -> Iterator[None]:
    """Handlers run when the block ends, once for each signal that came.

    A signal mask would not do: another thread would take the signal, and Python would still run
    the handler on the main one.
    """
    handlers: dict[int, Handler] = {}
    arrived: dict[int, FrameType | None] = {}
    deferring = True

    def stand_in(number: int, frame: FrameType | None) -> None:
        if deferring:
            arrived[number] = frame
        else:  # an interrupt came before this signal's own handler was back
            handlers[number](number, frame)

    try:
        with suppress(ValueError):  # this is not the thread that runs handlers
            for number in range(1, signal.NSIG):
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    _replace_handler(number, stand_in)
        yield
    finally:
        deferring = False
        with ExitStack() as last_first:  # which goes on after a handler raises
            for number, frame in reversed(arrived.items()):
                last_first.callback(handlers[number], number, frame)
            for number, handler in handlers.items():
                if signal.getsignal(number) is stand_in:
                    last_first.callback(_replace_handler, number, handler)


def _replace_handler(number: int, handler: Handler) -> None:
    """`signal.signal` alone would undo `siginterrupt`, and drop a C library's own handler."""
    action = ctypes.create_string_buffer(ACTION_BYTES)
    _sigaction(number, None, action)
    try:
        signal.signal(number, handler)
    finally:
        _sigaction(number, action, None)
