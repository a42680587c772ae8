"""Builds the kernel of a `.cl` file, for one set of macros."""

import re
import warnings
from functools import lru_cache
from importlib import resources
from typing import NamedTuple

import pyopencl as cl

from fastops.cl.runtime.arguments import declarations, floor_power
from fastops.cl.runtime.device import Device
from fastops.errors import BackendError
from fastops.system import loading

MIN_LOCAL_BYTES = 512  # that a route can be asked to fit in


class DoesNotFitError(Exception):
    """A built kernel needs more than its device has. It names a group and local bytes to try."""


class Program(NamedTuple):
    built: cl.Program
    function: str
    operands: tuple[str, ...]  # as the kernel's parameters name them


def read_source(file: str) -> str:
    return (resources.files("fastops.cl") / f"{file}.cl").read_text()


def _with_includes(file: str) -> str:
    """A driver cannot include from inside a zip, and would cache without the included text."""
    return re.sub(r'#include "(.+)\.cl"', lambda found: _with_includes(found[1]), read_source(file))


@lru_cache(maxsize=1024)
@loading.step
def program(
    device: Device,
    file: str,
    macros: tuple[tuple[str, int], ...],
    record: type,
    ranks: tuple[int, ...],
    language: str,
) -> Program:
    source = _with_includes("runtime/common") + _with_includes(file)
    ((function, parameters),) = re.findall(r"(?m)^KERNEL (\w+)\(([^{]*)", source)
    operands = re.findall(r"(?:IN|OUT)\((\w+)", parameters)
    header = [f"#define {macro} {int(value)}" for macro, value in macros]
    header.append(f"#define SEEK {', '.join(f'{name} += {name}_at' for name in operands)}")
    text = "\n".join([*header, declarations(record, ranks), source])
    options = [f"-cl-std={language}", "-w"]  # PoCL would count its warnings on stderr
    try:
        # Drivers remark on every hint that they do not take, and PyOpenCL makes that a warning.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            built = cl.Program(device.context, text).build(options, [device.device])
    except cl.Error as error:
        raise BackendError(
            f"the driver of {device.device.name} could not build {file}.cl; update the "
            "driver, or use backend='cpu'"
        ) from error
    _check_fit(cl.Kernel(built, function), device)
    return Program(built, function, tuple(operands))


def _check_fit(kernel: cl.Kernel, device: Device) -> None:
    """Only the compiler knows a kernel's registers and all of its local memory."""
    info = cl.kernel_work_group_info
    largest = kernel.get_work_group_info(info.WORK_GROUP_SIZE, device.device)
    if largest < device.group:
        raise DoesNotFitError(floor_power(largest), device.local_bytes)
    local_bytes = kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device.device)
    if local_bytes > device.device.local_mem_size:
        raise DoesNotFitError(
            max(device.group // 2, 1), max(device.local_bytes // 2, MIN_LOCAL_BYTES)
        )
