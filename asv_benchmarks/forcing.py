"""Makes calls take a given route, for tests and for timing routes against each other."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest import mock

from fastops.dispatch import shortcuts
from fastops.plan import routes

ENGINES = {"cpu": "fastops.cpu.engine"}
if find_spec("pyopencl"):
    ENGINES["opencl"] = "fastops.cl.engine"


class DoesNotApplyError(Exception):
    """The route would not give this call's result."""


def route_names(backend: str) -> list[str]:
    return [route.name for own in import_module(ENGINES[backend]).ROUTES.values() for route in own]


def without_shortcuts() -> AbstractContextManager[Any]:
    """Every call then asks its back end for a launch, as it does for the sake of the log."""
    return mock.patch.object(shortcuts, "is_logged", lambda level: True)


@contextmanager
def forced(backend: str, name: str) -> Iterator[list[str]]:
    """Gives a list that gains an entry whenever the route is taken."""
    engine, choose, taken = import_module(ENGINES[backend]), routes.choose, []
    table = next(own for own in engine.ROUTES.values() if name in [route.name for route in own])
    wanted = next(route for route in table if route.name == name)

    def insist(offered: routes.Routes, *call: Any) -> routes.Route:
        if offered is table and wanted.applies(*call):
            taken.append(name)
            return wanted
        if offered is table and not taken:  # a later step of the same call may go another way
            raise DoesNotApplyError(name)
        return choose(offered, *call)

    engine.forget_launches()
    try:
        with without_shortcuts(), mock.patch.object(routes, "choose", insist):
            yield taken
    finally:
        engine.forget_launches()
