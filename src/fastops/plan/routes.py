"""A route is one way to run a kind of plan. Each operator of each back end has a table of them."""

from collections.abc import Callable
from typing import Any, NamedTuple


def always(*call: Any) -> bool:
    return True


def never(*call: Any) -> bool:
    return False


class Route(NamedTuple):
    """Its functions take the plan, and whatever else the back end knows of the call."""

    name: str
    applies: Callable[..., bool]  # whether it gives the right result, however slowly
    cost: Callable[..., float]  # roughly: cycles on a CPU; on a device, times the memory wall
    bind: Callable[..., Any]  # makes the launch
    kernels: tuple[Any, ...] = ()  # all that it may need, where they can be compiled beforehand
    # On a device: whether its launch can stop short, by cutting each `Count` among its arguments.
    shortens: Callable[..., bool] = never


Routes = tuple[Route, ...]


def only_way(*call: Any) -> float:
    """The cost of a route that has no rival."""
    return 0


def general(*call: Any) -> float:
    """On a device, the cost of a route that is never much worse than this."""
    return 2


def pays_if(condition: Callable[..., bool]) -> Callable[..., float]:
    """The cost of a route that beats a `general` one only where a condition holds."""
    return lambda *call: 1 if condition(*call) else 3


def choose(routes: Routes, *call: Any) -> Route:
    """The cheapest that applies, and of equals the first."""
    offered = [route for route in routes if route.applies(*call)]
    return offered[0] if len(offered) == 1 else min(offered, key=lambda route: route.cost(*call))
