import pytest
from hypothesis import HealthCheck, settings

from backends import BACKENDS, Ops

settings.register_profile(
    "quick",
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=4000, derandomize=False
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--conformance", metavar="JSON", help="a file of NNAPI operator test cases")


@pytest.fixture(scope="session", params=BACKENDS)
def ops(request):
    """The operators on one back end. Every back end runs the same test bodies."""
    return Ops(request.param)
