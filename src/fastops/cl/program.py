"""Builds kernels, and binds them to their arguments.

Arguments are a NamedTuple of integers, other NamedTuples and windows. The matching C structs are
generated from it, so each field is named once.
"""

import struct
import threading
import warnings
from collections.abc import Callable
from functools import lru_cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from fastops import loading
from fastops.cl.chain import Chain, is_svm
from fastops.cl.device import PORTABLE, Device
from fastops.errors import BackendError
from fastops.plan.base import DType
from fastops.plan.window import Window, padded

# Offsets and counts below this are 32-bit, which GPUs compute several times faster. The margin
# covers work-items that are rounded up past the end.
NARROW_REACH = 2**31 - 2**26
ARRAY_ARGUMENT_BYTES = 128
MIN_LOCAL_BYTES = 512  # that a traversal can be asked to fit in

Launch = Callable[..., None]  # takes a Chain, then the plan's arrays
Prepare = Callable[[Any, Device, tuple[int, ...]], Launch]  # takes a plan, and its arrays' offsets


class DoesNotFitError(Exception):
    """A built kernel needs more than its device has. It names a group and local bytes to try."""


class Divisor(NamedTuple):
    value: int
    magic: int
    shift: int


class Dimension(NamedTuple):
    extent: Divisor
    source: int
    target: int


def divisor(value: int) -> Divisor:
    """Granlund and Montgomery's multiplier for `divide` in common.cl."""
    value = max(value, 1)
    shift = (value - 1).bit_length()
    return Divisor(value, (((1 << shift) - value) << 64) // value, shift)


def dimensions(window: Window) -> tuple[Dimension, ...]:
    """Kernels are built for up to four axes, and as many further fours as needed."""
    rank = max(len(window), 1) if len(window) <= 4 else -(-len(window) // 4) * 4
    return tuple(Dimension(divisor(n), s, t) for n, s, t in padded(window, rank))


def alignment(*offsets: int) -> int:
    """The largest power of two, up to 16, that divides all of these."""
    bits = 16
    for offset in offsets:
        bits |= offset
    return bits & -bits


def floor_power(n: int) -> int:
    return 1 << (max(n, 1).bit_length() - 1)


def ceil_power(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _declare(record: Any, name: str, structs: dict[str, str], words: list[int]) -> str:
    if name in ("Divisor", "Dimension"):
        structs = {}  # declared once, ahead of all others
    members = []
    for field, value in record._asdict().items():
        if not isinstance(value, tuple):
            words.append(value % 2**64)
            members.append(f"long {field};")
        elif hasattr(value, "_fields"):
            members.append(f"{_declare(value, type(value).__name__, structs, words)} {field};")
        else:
            kinds = [_declare(item, type(item).__name__, structs, words) for item in value]
            members.append(f"{kinds[0]} {field}[{len(value)}];")
    structs[name] = f"typedef struct {{ {' '.join(members)} }} {name};"
    return name


BASIC_STRUCTS = """
typedef struct { long value, magic, shift; } Divisor;
typedef struct { Divisor extent; long source, target; } Dimension;
"""


def read_source(name: str) -> str:
    return (resources.files("fastops.cl") / f"{name}.cl").read_text()


@lru_cache(maxsize=1024)
@loading.step
def _program(device: Device, header: str, files: tuple[str, ...], language: str) -> cl.Program:
    source = "\n".join([header, *map(read_source, ("common", *files))])
    options = [f"-cl-std={language}", "-w"]  # PoCL would count its warnings on stderr
    try:
        # Drivers remark on every hint that they do not take, and PyOpenCL makes that a warning.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            return cl.Program(device.context, source).build(options, [device.device])
    except cl.Error as error:
        raise BackendError(
            f"the driver of {device.device.name} could not build {files[-1]}.cl; update the "
            "driver, or use backend='cpu'"
        ) from error


class Kernel:
    """A kernel object holds its arguments, so only one thread at a time may launch it."""

    def __init__(self, program: cl.Program, name: str, block: DType | None, *_svm: bool) -> None:
        self.handle, self.lock = cl.Kernel(program, name), threading.Lock()
        # Without the types, PyOpenCL finds each by trial and error, at 10 µs an argument.
        self.handle.set_scalar_arg_dtypes([None, np.int64] * (self.handle.num_args // 2) + [block])
        self._block: object = None
        self._offsets: list[int | None] = []

    def set_arguments(self, arrays: tuple[Any, ...], block: object) -> None:
        if block is self._block:  # in a loop only the buffers change, and they cost a third
            for i, array in enumerate(arrays):
                buffer = None if array is None else array.base_data
                if (None if buffer is None else array.offset) != self._offsets[i]:
                    break
                if buffer is not None:  # which an older PyOpenCL would refuse here
                    self.handle.set_arg(2 * i, buffer)
            else:
                return
        self._block = None
        operands: list[Any] = []
        for array in arrays:
            operands += (None, 0) if array is None else (array.base_data, array.offset)
        self.handle.set_args(*operands, block)
        self._offsets = [None if x is None or x.base_data is None else x.offset for x in arrays]
        self._block = block


_kernel = lru_cache(maxsize=1024)(loading.step(Kernel))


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


def fitted(prepare: Prepare, plan: Any, device: Device, offsets: tuple[int, ...]) -> Launch:
    """Prepares for ever smaller limits until every kernel fits."""
    try:
        return prepare(plan, device, offsets)
    except DoesNotFitError as error:
        group, local_bytes = error.args
    if group >= device.group and local_bytes >= device.local_bytes:
        raise BackendError(
            f"a kernel needs more local memory than {device.device.name} has; use backend='cpu'"
        )
    return fitted(prepare, plan, device._replace(group=group, local_bytes=local_bytes), offsets)


def bind(
    device: Device,
    files: tuple[str, ...],
    name: str,
    defines: dict[str, int],
    arguments: Any,
    items: int,
    reach: int,
    language: str = PORTABLE,
) -> Launch:
    """`items` work-items are launched. No offset or count in the kernel exceeds `reach`."""
    structs: dict[str, str] = {}
    words: list[int] = []
    _declare(arguments, "Arguments", structs, words)
    block: Any = struct.pack(f"{len(words)}Q", *words)
    in_buffer = len(block) + ARRAY_ARGUMENT_BYTES > device.argument_bytes
    if in_buffer:
        block = constant_buffer(device, block)
    defines = {
        "GROUP": device.group,
        "OFFSET_BITS": 32 if max(reach, items) < NARROW_REACH else 64,
        "ARGUMENTS_IN_BUFFER": in_buffer,
        **defines,
    }
    lines = [f"#define {macro} {int(value)}" for macro, value in defines.items()]
    header = "\n".join([*lines, BASIC_STRUCTS, *structs.values()])
    program = _program(device, header, files, language)
    signature = program, name, None if in_buffer else np.dtype((np.void, len(block)))
    usual = _kernel(*signature)
    _check_fit(usual.handle, device)
    everyone, group = (-(-items // device.group) * device.group,), (device.group,)

    def launch(chain: Chain, *arrays: Any) -> None:
        kernel = usual
        if chain.has_svm:  # NVIDIA's driver refuses a buffer where a kernel once had a pointer
            kernel = _kernel(*signature, *(x is not None and is_svm(x) for x in arrays))
        with kernel.lock:
            kernel.set_arguments(arrays, block)
            done = cl.enqueue_nd_range_kernel(
                chain.queue, kernel.handle, everyone, group, None, chain.events
            )
        chain.events = [done]

    return launch


def nothing(chain: Chain, *arrays: Any) -> None:
    """The launch for an empty result."""


def constant_buffer(device: Device, content: Any) -> cl.Buffer:
    """Filled as it is made, so that it waits for no queue."""
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(device.context, flags, hostbuf=content)
