import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import fastops as fo

pytest.register_assert_rewrite("arrays", "exercise", "guards", "kernel_tour", "processes")

from backends import BACKENDS, Ops  # noqa: E402

settings.register_profile(
    "quick",
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=4000, derandomize=False
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also test arrays past 2**32 elements")
    parser.addoption("--conformance", metavar="JSON", help="a file of NNAPI operator test cases")


@pytest.fixture(scope="session")
def opencl():
    """Skips a test where no OpenCL driver works, except in CI, where that is a failure."""
    try:
        fo.to_device(0)
    except fo.BackendError as error:
        (pytest.fail if "CI" in os.environ else pytest.skip)(str(error))


@pytest.fixture(scope="session", params=BACKENDS)
def ops(request):
    """The operators on one back end. Every back end runs the same test bodies."""
    operators = Ops(request.param)
    if operators.uses_opencl:
        request.getfixturevalue("opencl")
    return operators
