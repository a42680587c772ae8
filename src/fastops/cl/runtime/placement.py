"""Where a buffer lies, and what may be done with it."""

from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

HOST = 0  # the root of all memory that has an address on the host


class Placement(NamedTuple):
    root: int  # buffers can share memory only if this is equal
    origin: int  # of the buffer in its root
    flags: int = 0
    svm: bool = False  # kernels take shared virtual memory, but commands that copy buffers do not

    @property
    def skew(self) -> int:
        """A kernel may find the buffer this far from an aligned address, or an aligned copy."""
        return self.origin & 15

    @property
    def plain(self) -> bool:
        """Whether it is like the buffers that fastops makes."""
        return not (self.root == HOST or self.skew or self.flags & cl.mem_flags.WRITE_ONLY)


def placement_of(buffer: Any) -> Placement:
    if isinstance(buffer, cl.SVMPointer):
        return Placement(HOST, buffer.svm_ptr, svm=True)
    root = buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or buffer
    flags = buffer.flags | root.flags
    if flags & cl.mem_flags.USE_HOST_PTR:
        address = root.get_host_array((1,), np.uint8).ctypes.data
        return Placement(HOST, address + buffer.offset, flags)
    return Placement(root.int_ptr, buffer.offset, flags)
