"""Keeps memory alive for commands that its owner would not wait for."""

from collections import deque
from contextlib import suppress
from typing import Any

import pyopencl as cl

from fastops.cl.usage import is_pending

kept: deque[tuple[Any, cl.Event]] = deque()  # each memory, until its event has ended


def release_finished() -> None:
    """Stops at the first that has not, which goes to the back so that it holds up no other."""
    with suppress(IndexError):
        while True:
            memory, event = kept.popleft()
            if is_pending(event):
                kept.append((memory, event))
                return
