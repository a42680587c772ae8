import importlib.util
import os
import sys

import pytest
from hypothesis import HealthCheck, Phase, is_hypothesis_test, settings

import fastops as fo

pytest.register_assert_rewrite("arrays", "exercise", "guards", "kernel_tour", "processes")

from backends import BACKENDS, Ops  # noqa: E402

collect_ignore = [] if importlib.util.find_spec("pyopencl") else ["cl"]

QUICK_EXAMPLES, LONG_EXAMPLES = 25, 150
# An OpenCL driver compiles a program for nearly every case, and takes half a second for each.
QUICK_OPENCL_EXAMPLES = 4

settings.register_profile(
    "seeded",
    max_examples=LONG_EXAMPLES,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
)
settings.register_profile("random", settings.get_profile("seeded"), derandomize=False)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="every test, with every case on OpenCL")
    parser.addoption("--examples", type=int, help="how many cases each property-based test draws")
    parser.addoption("--slow", action="store_true", help="also test arrays past 2**32 elements")
    parser.addoption("--conformance", metavar="JSON", help="a file of NNAPI operator test cases")


def pytest_configure(config):
    def examples(ops):
        quick = QUICK_OPENCL_EXAMPLES if ops and ops.uses_opencl else QUICK_EXAMPLES
        return config.option.examples or (LONG_EXAMPLES if config.option.long else quick)

    config.examples = examples


def pytest_collection_modifyitems(config, items):
    """Without --long, each test body still runs on every back end, but some take only one case."""
    if config.option.long:
        return
    seen, quick = set(), []
    for item in items:
        backend = getattr(getattr(item, "callspec", None), "params", {}).get("ops", "cpu")
        body = item.nodeid.partition("[")[0], backend
        sampled = (
            backend != "cpu" or item.path.parent.name == "cl" or item.get_closest_marker("large")
        )
        if not item.get_closest_marker("long") and not (sampled and body in seen):
            quick.append(item)
        seen.add(body)
    config.hook.pytest_deselected(items=list(set(items) - set(quick)))
    items[:] = quick


def pytest_runtest_setup(item):
    if sys.platform != "linux" and item.get_closest_marker("linux"):
        pytest.skip("needs Linux's forks, signals, limits or /proc")


def pytest_runtest_call(item):
    if is_hypothesis_test(test := getattr(item, "function", None)):
        own = vars(test).setdefault("own_settings", test._hypothesis_internal_use_settings)
        examples = (
            own.max_examples * item.config.examples(item.funcargs.get("ops")) // LONG_EXAMPLES
        )
        test._hypothesis_internal_use_settings = settings(own, max_examples=examples)


@pytest.fixture(scope="session")
def opencl():
    """Skips a test where no OpenCL driver works, except in Linux CI, where that is a failure."""
    try:
        fo.to_device(0)
    except fo.BackendError as error:
        required = "CI" in os.environ and sys.platform == "linux"
        (pytest.fail if required else pytest.skip)(str(error))


@pytest.fixture(scope="session", params=BACKENDS)
def ops(request):
    """The operators on one back end. Every back end runs the same test bodies."""
    operators = Ops(request.param)
    if operators.uses_opencl:
        request.getfixturevalue("opencl")
    return operators
