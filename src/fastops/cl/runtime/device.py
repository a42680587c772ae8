"""Finds the default device, and reads the limits of any."""

import contextlib
import os
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import pyopencl as cl

from fastops.errors import BackendError
from fastops.system import loading

ACCELERATORS = cl.device_type.GPU | cl.device_type.ACCELERATOR
EXACT_FLOATS = cl.device_fp_config.DENORM | cl.device_fp_config.INF_NAN
# Larger groups gain nothing in kernels that wait for memory, and fewer of them fit at once.
MAX_GROUP = 256
# A group takes no more local memory than this, so that eight fit on a GPU's compute unit.
MAX_LOCAL_BYTES = 24 << 10
PORTABLE = "CL1.2"  # the language of every kernel that needs no more
FENCE_FEATURES = {"__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_scope_device"}


class Fence(IntEnum):
    """How a group can publish its writes to others of the same launch."""

    NONE = 0
    PTX = 1
    STANDARD = 2  # acquire and release, with the device as their scope


class Device(NamedTuple):
    """A device in a context, with its limits."""

    context: cl.Context
    device: cl.Device
    group: int  # work-items in a group: a power of two
    local_bytes: int
    busy_items: int  # enough work-items to keep the whole device busy
    argument_bytes: int
    buffer_bytes: int
    exact_floats: bool  # whether its float32 arithmetic keeps subnormals, infinities and NaNs
    fence: Fence
    language: str  # the OpenCL C that has a standard fence
    skew: int = 0  # of the call's buffers together: see placement.py


def _version(text: str) -> tuple[int, ...]:
    """Of "OpenCL 1.2 ..." or "OpenCL C 1.2 ...", which is how every driver must begin."""
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _fence_and_language(device: cl.Device) -> tuple[Fence, str]:
    if device.platform.name == "NVIDIA CUDA":
        return Fence.PTX, PORTABLE
    if _version(device.version) >= (3, 0):
        with contextlib.suppress(cl.Error, AttributeError):  # a PyOpenCL built for less cannot ask
            if {feature.name for feature in device.opencl_c_features} >= FENCE_FEATURES:
                return Fence.STANDARD, "CL3.0"
    if _version(device.opencl_c_version)[0] == 2:
        return Fence.STANDARD, "CL2.0"
    return Fence.NONE, PORTABLE


def describe(context: cl.Context, device: cl.Device) -> Device:
    largest = min(MAX_GROUP, device.max_work_group_size, device.max_work_item_sizes[0])
    group = 1 << (largest.bit_length() - 1)
    fence, language = _fence_and_language(device)
    return Device(
        context,
        device,
        group,
        local_bytes=min(MAX_LOCAL_BYTES, device.local_mem_size // 2),
        busy_items=8 * group * device.max_compute_units,
        argument_bytes=device.max_parameter_size,
        buffer_bytes=device.max_mem_alloc_size,
        exact_floats=device.single_fp_config & EXACT_FLOATS == EXACT_FLOATS
        and not os.environ.get("PYOPENCL_BUILD_OPTIONS"),  # which could relax the arithmetic
        fence=fence,
        language=language,
    )


def all_devices() -> dict[str, cl.Device]:
    """By the value of PYOPENCL_CTX that chooses each."""
    found: dict[str, cl.Device] = {}
    with contextlib.suppress(cl.Error):  # how the loader says that there is no driver
        for i, platform in enumerate(cl.get_platforms()):
            with contextlib.suppress(cl.Error):  # a broken driver must not hide the next
                found |= {f"{i}:{j}": device for j, device in enumerate(platform.get_devices())}
    return found


def why_unusable(device: cl.Device) -> str | None:
    if not (device.available and device.compiler_available and device.endian_little):
        return "it is unavailable, big-endian or has no compiler"
    if _version(device.opencl_c_version) < (1, 2):
        return "it is older than OpenCL 1.2"
    if device.profile == "EMBEDDED_PROFILE" and "cles_khr_int64" not in device.extensions:
        return "it has no 64-bit integers"
    # Such a PoCL lists its device, and then fails every build with "unknown target CPU".
    if re.search(r"(?i)pocl .*x86_64.*-generic$", device.version):
        return "this PoCL is older than the processor; install the system's (pocl-opencl-icd)"
    return None


@cache
def default_device() -> cl.Device:
    devices = [device for device in all_devices().values() if not why_unusable(device)]
    if not devices:
        refused = [f"{device.name}: {why_unusable(device)}" for device in all_devices().values()]
        advice = "install your GPU's OpenCL driver, or fastops' `pocl` extra for a CPU driver"
        raise BackendError(
            f"no usable OpenCL device was found ({'; '.join(refused) or advice}); "
            "backend='cpu' needs none"
        )
    if "PYOPENCL_CTX" not in os.environ:
        return max(devices, key=lambda device: bool(device.type & ACCELERATORS))
    try:
        return cl.choose_devices(interactive=False)[0]
    except (RuntimeError, cl.Error) as error:
        raise BackendError(
            f"PYOPENCL_CTX={os.environ['PYOPENCL_CTX']!r} chooses no device ({error}); "
            "`python -m fastops info` lists the choices"
        ) from None


def descriptions() -> Iterator[str]:
    """A line for each device, with the setting that chooses it."""
    for choice, device in all_devices().items():
        state = why_unusable(device) or f"{device.global_mem_size >> 20} MiB"
        yield f"PYOPENCL_CTX={choice} {device.name} ({device.platform.name}): {state}"
    yield f"default: {default_device().name}"


@cache
@loading.step
def default_queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context([default_device()]))
