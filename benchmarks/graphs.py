"""Fused chains, and the cost of an op inside a graph."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import (
    Row,
    checked_error,
    cuda_timer,
    medians,
    suite,
    torch_graph,
    wall_clock,
)

MATRIX = (16384, 4096)
SMALL_OP_US = 1.5


def chain(xp: Any, x: Any) -> Any:
    return xp.tanh(x * x + 1) * xp.exp(-x) / (x + 3)


def _first_call_us(work: Any) -> float:
    start = time.perf_counter()
    work()
    nr.synchronize("cuda")
    return (time.perf_counter() - start) * 1e6


@suite("cuda", "webgpu")
def fused_chain() -> Iterator[Row]:
    """Run it with empty kernel caches, or the first calls only load."""
    import torch

    theirs = torch.rand(MATRIX, device="cuda")
    x, exact = nr.from_dlpack(theirs), chain(torch, theirs[:64].double()).cpu().numpy()
    fused, compiled = nr.fuse(partial(chain, nr)), torch.compile(partial(chain, torch))
    first = [_first_call_us(work) for work in (partial(fused, x), partial(compiled, theirs))]
    error = checked_error(fused(x)[:64], exact, 1e-6)
    yield Row("CUDA fused chain, first call", "torch.compile", *first, 10, error)
    there = x.on("webgpu")
    webgpu_error = checked_error(fused(there)[:64], exact, 1e-6)
    ours, peer, portable = medians(
        cuda_timer(partial(fused, x)),
        cuda_timer(partial(compiled, theirs)),
        wall_clock(partial(fused, there), partial(nr.synchronize, "webgpu"), 40),
        rounds=7,
    )
    yield Row("CUDA fused chain, 16384 x 4096", "torch.compile", ours, peer, 0.97, error)
    yield Row(
        "WebGPU fused chain, 16384 x 4096", "torch.compile", portable, peer, None, webgpu_error
    )


@suite("cpu")
def fused_chain_cpu() -> Iterator[Row]:
    host = np.random.default_rng(0).random(MATRIX, np.float32)
    work = partial(nr.fuse(partial(chain, nr)), nr.asarray(host))
    error = checked_error(work()[:64], chain(np, np.float64(host[:64])), 1e-6)
    timers = (wall_clock(each, lambda: None, 1) for each in (work, partial(chain, np, host)))
    yield Row("CPU fused chain, 16384 x 4096", "NumPy", *medians(*timers, rounds=1), 1.5, error)


@suite("cuda", "webgpu")
def captured_small_op() -> Iterator[Row]:
    """Each of the additions waits for the one before it."""
    import torch

    count = 500

    def count_up(x: Any) -> Any:
        for _ in range(count):
            x = x + 1
        return x

    peer = torch_graph([partial(count_up, torch.zeros(16, device="cuda"))])
    for device in ("cuda", "webgpu"):
        graph = nr.capture(count_up, nr.zeros(16, dtype=nr.float32, device=device))
        timer = wall_clock(graph.replay, partial(nr.synchronize, device), 4)
        ours, theirs = (total / count for total in medians(timer, peer, rounds=5))
        error = checked_error(graph.outputs, np.full(16, count), 0)
        target = theirs / SMALL_OP_US if device == "cuda" else None
        yield Row(f"Captured small op on {device}", "PyTorch graph", ours, theirs, target, error)
