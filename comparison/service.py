"""Puts examples/service.py under load, with requests of ever-changing lengths."""

import argparse
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from examples import service

HOST, LONGEST = "127.0.0.1", 4000


@contextmanager
def serving(library: str, **environment: str) -> Iterator[int]:
    """Gives the port of a service that is ready."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, service.__file__, str(port), library]
    with subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None:
                try:
                    ask(port, service.item_ids[:1])
                    break
                except ConnectionError:
                    time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def ask(port: int, ids: np.ndarray) -> tuple[bytes, float, float]:
    """The answer, and the milliseconds that it took here and in the worker."""
    start = time.perf_counter()
    with closing(HTTPConnection(HOST, port)) as connection:
        connection.request("POST", "/", ids.tobytes())
        response = connection.getresponse()
        answer, inside = response.read(), response.headers["Server-Timing"].partition("=")[2]
    return answer, 1e3 * (time.perf_counter() - start), float(inside)


def requests(seed: int, count: int) -> Iterator[np.ndarray]:
    """Each has distinct ids, of which a tenth are unknown."""
    rng = np.random.default_rng(seed)
    for length in rng.integers(20, LONGEST, count):
        yield rng.choice(service.item_ids, length, replace=False) + (rng.random(length) < 0.1)


def client(port: int, seed: int, count: int) -> list[tuple[float, float]]:
    return [ask(port, ids)[1:] for ids in list(requests(seed, count))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m comparison.service", description=__doc__)
    parser.add_argument("--other", type=Path, help="the src folder of another fastops to time")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--requests", type=int, default=1500, help="of each client")
    options = parser.parse_args()
    contenders = {"fastops": ("fastops", {}), "NumPy and pandas": ("pandas", {})}
    if options.other:
        contenders["the other fastops"] = "fastops", {"PYTHONPATH": str(options.other)}
    print("| ms | median | 99% | in the worker: median | 99% |\n|---|--:|--:|--:|--:|")
    for name, (library, environment) in contenders.items():
        with serving(library, **environment) as port, ProcessPoolExecutor(options.clients) as pool:
            loads = [pool.submit(client, port, i, options.requests) for i in range(options.clients)]
            times = np.concatenate([load.result()[100:] for load in loads])
        print(
            "", name, *(f"{t:.3f}" for t in np.percentile(times, [50, 99], 0).T.flat), "", sep=" | "
        )
