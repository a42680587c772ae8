"""With no PyOpenCL or no driver, everything else works and nothing warns."""

import pytest

from processes import finish, run, start

CODE = """
    import sys
    {setup}
    import numpy as np, fastops as fo, exercise
    from fastops.dispatch import choice
    choice.OFFLOAD_INDEX_BYTES = choice.OFFLOAD_LOOKUPS = 0
    fo.set_num_threads(1)
    exercise.everything()
    for call in lambda: fo.argmax([1], backend="opencl"), lambda: fo.to_device([1]):
        try:
            call()
        except fo.BackendError as error:
            print(error)
    from fastops.commands import info
    info.main()
"""
NO_DRIVER = """
    import unittest.mock, warnings
    with warnings.catch_warnings(action="ignore"):  # free-threaded Python warns of this import
        import pyopencl
    pyopencl.get_platforms = unittest.mock.Mock(side_effect=pyopencl.LogicError("NOT_FOUND"))
"""


@pytest.mark.parametrize(
    ("setup", "advice"),
    [("sys.modules['pyopencl'] = None", "`opencl` extra"), (NO_DRIVER, "driver")],
)
def test_only_explicit_requests_fail(setup, advice):
    lines = run(CODE.format(setup=setup), PYTHONWARNINGS="error").splitlines()
    assert lines[0].startswith("argmax: ") and advice in lines[0] and advice in lines[1]
    assert lines[2].startswith("fastops")
    assert advice in lines[-1]


def test_small_calls_never_touch_opencl():
    code = """
        import sys, exercise
        exercise.everything()
        print("pyopencl" in sys.modules)
    """
    assert run(code).strip() == "False"


def test_the_environment_chooses_the_back_end_and_device(opencl):
    code = """
        import logging, fastops as fo
        logging.basicConfig()
        logging.getLogger("fastops").setLevel("DEBUG")
        try:
            fo.argmax([1, 2])
        except fo.BackendError as error:
            print(error)
    """
    assert "argmax runs with OpenCL" in run(code, FASTOPS_BACKEND="opencl")
    assert "chooses no device" in run(code, FASTOPS_BACKEND="opencl", PYOPENCL_CTX="nowhere")
    assert "PYOPENCL_CTX=" in finish(start("-m", "fastops", "info"))


def test_auto_leaves_the_gil_off():
    code = """
        import sys, exercise, fastops as fo
        from fastops.dispatch import choice
        choice.OFFLOAD_INDEX_BYTES = choice.OFFLOAD_LOOKUPS = 0
        sys._is_gil_enabled = lambda: False
        fo.set_num_threads(1)
        print(exercise.everything(), "pyopencl" in sys.modules)
    """
    assert run(code).split() == ["right", "False"]
