"""Timing, and the table that results go into.

A suite is a generator of `Row`s, registered with `@suite`. It checks each result before it yields.
"""

import gc
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr

SAMPLE_US = 10_000
CLIFF = 0.7  # the least ratio wanted at shapes that no kernel was tuned for

Work = Callable[[], object]
Timer = Callable[[], float]  # one measurement, in microseconds per call


@dataclass
class Row:
    work: str
    peer: str
    ours_us: float
    peer_us: float
    target: float | None  # the least ratio that is wanted
    error: float  # relative, in the Frobenius norm

    @property
    def ratio(self) -> float:
        return self.peer_us / self.ours_us


@dataclass
class Suite:
    needs: tuple[str, ...]  # devices
    rows: Callable[[], Iterator[Row]]


SUITES: dict[str, Suite] = {}


def suite(*needs: str) -> Callable[[Callable[[], Iterator[Row]]], Callable[[], Iterator[Row]]]:
    def register(rows: Callable[[], Iterator[Row]]) -> Callable[[], Iterator[Row]]:
        SUITES[rows.__name__] = Suite(needs, rows)
        return rows

    return register


def checked_error(got: Any, exact: Any, limit: float) -> float:
    """If `exact` is PyTorch's and on the GPU, the comparison stays there."""
    if getattr(exact, "is_cuda", False):
        got, exact = to_torch(got).double(), exact.double()
        error = float((got - exact).norm() / exact.norm())
    else:
        got, exact = np.asarray(got).astype(np.float64), np.asarray(exact)
        exact = exact.astype(np.promote_types(exact.dtype, np.float64))  # or its norm may overflow
        error = float(np.linalg.norm(got - exact) / np.linalg.norm(exact))
    if not error <= limit:
        raise AssertionError(f"the relative error is {error:.2e}, past {limit:.0e}")
    return error


def medians(*timers: Timer, rounds: int = 15) -> list[float]:
    """The timers take turns, so that a card that heats up slows all of them alike."""
    samples = [[timer() for timer in timers] for _ in range(rounds + 2)]
    return [statistics.median(column) for column in zip(*samples[2:], strict=True)]


def wall_clock(work: Work, synchronize: Work, calls: int) -> Timer:
    def timer() -> float:
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        return (time.perf_counter() - start) / calls * 1e6

    return timer


def cuda_timer(work: Callable[[], object]) -> Timer:
    """Of enough calls to fill a sample, since the contenders' times differ a hundredfold."""
    synchronize = partial(nr.synchronize, "cuda")
    work()
    once = wall_clock(work, synchronize, 1)()
    return wall_clock(work, synchronize, math.ceil(SAMPLE_US / once))


def _replays(launch: Work, calls: int) -> Timer:
    def timer() -> float:
        time.sleep(0.02)  # every contender starts from the same power state
        return wall_clock(launch, lambda: nr.synchronize("cuda"), 4)() / calls

    return timer


def numrpy_graph(calls: Sequence[Work]) -> Timer:
    """Replays of one CUDA graph that holds all of `calls`."""
    import cupy

    with nr.Stream("cuda") as stream:
        for call in calls:
            call()
        stream.synchronize()
        raw = cupy.cuda.get_current_stream()
        gc.collect()  # or a tensor of an earlier row might be freed inside the capture
        raw.begin_capture()
        for call in calls:
            call()
        graph = raw.end_capture()
    # The graph's operands and temporaries must outlive it.
    return _replays(lambda kept=(calls, stream): graph.launch(raw), len(calls))


def torch_graph(calls: Sequence[Work]) -> Timer:
    import torch

    for call in calls:
        call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for call in calls:
            call()
    return _replays(lambda kept=calls: graph.replay(), len(calls))


def from_torch(x: Any, device: str = "cuda") -> nr.Tensor:
    """A copy of a PyTorch tensor."""
    return nr.from_dlpack(x.detach()).copy().on(device)


def to_torch(x: nr.Tensor) -> Any:
    import torch

    return torch.from_dlpack(x.on("cuda"))
