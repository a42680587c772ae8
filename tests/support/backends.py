"""Calls the operators on a chosen back end, with host arrays in and out."""

from functools import partial

import numpy as np

import fastops as fo

import guards

# "opencl" sends host data through the device; "device" passes views that already lie there.
# The guarded ones run on the CPU, with every array beginning or ending at an unreadable page.
BACKENDS = ["cpu", "guarded_start", "guarded_end", "opencl", "device"]


def device_view(x, queue=None):
    """`x` on the device with the same strides and misalignment, and the host memory it mirrors."""
    low, high = np.lib.array_utils.byte_bounds(x) if x.size else (x.ctypes.data,) * 2
    low -= low % 16
    interface = {"data": (low, False), "shape": (high - low,), "typestr": "u1", "version": 3}
    memory = np.asarray(type("Memory", (), {"__array_interface__": interface, "owner": x}))
    whole = fo.to_device(memory, queue)
    layout = {"offset": x.ctypes.data - low, "strides": x.strides, "events": whole.events}
    return type(whole)(whole.queue, x.shape, x.dtype, data=whole.base_data, **layout)


class Ops:
    def __init__(self, backend):
        self.backend, self.uses_opencl = backend, backend in ("opencl", "device")

    def __getattr__(self, name):
        return partial(self.call, getattr(fo, name))

    def call(self, function, *args, **options):
        if self.backend.startswith("guarded"):
            with guards.around_every_array(at_end=self.backend.endswith("end")):
                return function(*args, backend="cpu", **options)
        if self.backend != "device":
            return function(*args, backend=self.backend, **options)
        placed = {}

        def place(x):
            if isinstance(x, tuple):
                return tuple(map(place, x))
            if type(x) is not np.ndarray or x.dtype.hasobject:
                return x
            return placed.setdefault(id(x), (x, device_view(x)))[1]

        def fetch(result):
            if isinstance(result, tuple):
                return type(result)(*map(fetch, result))
            if not hasattr(result, "base_data"):
                return result
            out = next((x for x, there in placed.values() if there is result), None)
            there = fo.to_host(result, out=out)
            # The device has no scalars.
            gives_scalars = function.__name__.endswith(("max", "min", "take"))
            return there[()] if gives_scalars and out is None and not there.ndim else there

        data = 1 if function is fo.strided_slice else len(args)  # bounds are host values
        args = (*place(args[:data]), *args[data:])
        for name in options.keys() & {"out", "default", "weights", "where"}:
            # A device array cannot be read-only.
            if (
                name != "out"
                or isinstance(options[name], tuple)
                or np.asarray(options[name]).flags.writeable
            ):
                options[name] = place(options[name])
        return fetch(function(*args, backend="opencl", **options))

    def HashTable(self, *args):
        if self.backend == "device":
            args = [device_view(x) if type(x) is np.ndarray else x for x in args]
        return Table(self, fo.HashTable(*args))


class Table:
    def __init__(self, ops, table):
        self.ops, self.table = ops, table

    def __getattr__(self, name):
        return partial(self.ops.call, getattr(self.table, name))
