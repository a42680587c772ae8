"""A route is one way to run a kind of plan. Each operator of each back end has a table of them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastops.plan.base import Plan, remember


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
    """Where cycles are not counted, the cost of a route that is never much worse than this."""
    return 2


def pays_if(condition: Callable[..., bool]) -> Callable[..., float]:
    """The cost of a route that beats a `general` one only where a condition holds."""
    return lambda *call: 1 if condition(*call) else 3


def choose(routes: Routes, *call: Any) -> Route:
    """The cheapest that applies, and of equals the first."""
    offered = [route for route in routes if route.applies(*call)]
    return offered[0] if len(offered) == 1 else min(offered, key=lambda route: route.cost(*call))


class Chooser:
    """Keeps to its choice for plans that are alike: weighing can take longer than a small call."""

    def __init__(self, tables: Mapping[type[Plan], Routes]) -> None:
        self._tables = tables
        self._chosen: dict[object, Route] = {}
        self.forget = self._chosen.clear

    def __call__(self, plan: Plan, *rest: Any, setting: object = None) -> Route:
        """`setting` stands for the rest of the call."""
        route = self._chosen.get(key := (plan.likeness, setting))
        if route is None or not route.applies(plan, *rest):
            route = choose(self._tables[type(plan)], plan, *rest)
            if plan.likeness:
                remember(self._chosen, key, route)
        return route
