"""set_num_threads and get_num_threads."""

from fastops.plan import arguments
from fastops.system import cores


def set_num_threads(n: int) -> None:
    """Set the most CPU threads that one call uses, for calls from every thread.

    >>> import fastops as fo
    >>> before = fo.get_num_threads()
    >>> fo.set_num_threads(1)
    >>> fo.get_num_threads()
    1
    >>> fo.set_num_threads(before)

    Parameters
    ----------
    n : int
        1 or more. A call never uses more than 256.
    """
    count = arguments.integer("set_num_threads", "n", n)
    if count < 1:
        raise ValueError(f"set_num_threads: n must be 1 or more, not {arguments.show(count)}")
    cores.set_limit(count)


def get_num_threads() -> int:
    """The most CPU threads that one call uses.

    >>> import fastops as fo
    >>> fo.get_num_threads() >= 1
    True

    Until `set_num_threads` is called, it is the least of the CPU affinity, the container's CPU
    quota, ``NUMBA_NUM_THREADS`` and ``OMP_NUM_THREADS``.
    """
    return cores.limit()
