"""What the benchmarks share."""

from typing import Any, ClassVar

import fastops as fo

BACKENDS = ["cpu", "opencl"]


def placed(backend: str, data: tuple[Any, ...]) -> tuple[Any, ...]:
    """With OpenCL, the data lies on the device. Where there is none, asv skips the benchmark."""
    try:
        return tuple(map(fo.to_device, data)) if backend == "opencl" else data
    except fo.BackendError as error:
        raise NotImplementedError(str(error)) from None


def finished(result: Any) -> None:
    first = result[0] if isinstance(result, tuple) else result
    if hasattr(first, "finish"):
        first.finish()


class _Workloads:
    """Times each of a subclass's `works`. asv leaves out classes named with an underscore."""

    works: ClassVar[list[Any]]
    backends: ClassVar[tuple[str, ...]] = tuple(BACKENDS)
    param_names = ("workload", "backend")
    timeout = 300

    def __init_subclass__(cls) -> None:
        cls.params = [[str(work) for work in cls.works], [*cls.backends]]  # type: ignore[attr-defined]

    def setup(self, name: str, backend: str) -> None:
        work = next(work for work in self.works if str(work) == name)
        self.call = work.fastops(*placed(backend, work.data()), backend=backend)
        finished(self.call())

    def time_call(self, name: str, backend: str) -> None:
        finished(self.call())

    def peakmem_call(self, name: str, backend: str) -> None:
        finished(self.call())
