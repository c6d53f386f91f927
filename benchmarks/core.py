"""Elementwise ops, reductions, dense products and the cost of one call."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, Timer, checked_error, from_torch, medians, suite, wall_clock

MATRIX = (16384, 4096)


def _random(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _timer(work: Callable[[], object], device: str, calls: int) -> Timer:
    return wall_clock(work, partial(nr.synchronize, device), calls)


@suite("cuda")
def cuda_bandwidth() -> Iterator[Row]:
    import cupy
    import torch

    theirs = torch.randn(MATRIX, device="cuda")
    pairs = [(x, x + 0) for x in (from_torch(theirs), theirs, cupy.from_dlpack(theirs))]
    works: dict[str, Callable[[Any, Any], Any]] = {
        "add, x + 1": lambda x, y: x + 1,
        "add, x + y": lambda x, y: x + y,
        "sum()": lambda x, y: x.sum(),
        "sum(0)": lambda x, y: x.sum(0),
        "sum(1)": lambda x, y: x.sum(1),
        "argmax(1)": lambda x, y: x.argmax(1),
        "var(0)": lambda x, y: x.var(0, correction=0) if torch.is_tensor(x) else x.var(0),
        "var(1)": lambda x, y: x.var(1, correction=0) if torch.is_tensor(x) else x.var(1),
    }
    exact = pairs[1][0].double()
    for name, work in works.items():
        error = checked_error(work(*pairs[0]), work(exact, exact), 1e-5)
        ours, *peers = medians(*(_timer(partial(work, *p), "cuda", 20) for p in pairs), rounds=5)
        label = f"CUDA {name}, 16384 x 4096"
        yield Row(label, "PyTorch", ours, peers[0], 1.0, error)
        if peers[1] < peers[0]:
            yield Row(label, "CuPy", ours, peers[1], 0.9, error)


def _small_op(device: str, peer_name: str, to_peer: Any, peer_device: str, target: float) -> Row:
    host = _random(16)
    x, y = nr.asarray(host, device=device), to_peer(host)
    timers = _timer(lambda: x + x, device, 2000), _timer(lambda: y + y, peer_device, 2000)
    error = checked_error(x + x, 2 * host, 0)
    return Row(f"One small op, {device}", peer_name, *medians(*timers), target, error)


@suite("cpu")
def cpu_call() -> Iterator[Row]:
    yield _small_op("cpu", "NumPy", np.asarray, "cpu", 1 / 3)


@suite("cuda", "webgpu")
def gpu_call() -> Iterator[Row]:
    import cupy
    import torch

    yield _small_op("cuda", "PyTorch", partial(torch.asarray, device="cuda"), "cuda", 1.0)
    yield _small_op("cuda", "CuPy", cupy.asarray, "cuda", 1.0)
    yield _small_op("webgpu", "CuPy", cupy.asarray, "cuda", 1 / 3)


@suite("cuda", "webgpu")
def webgpu() -> Iterator[Row]:
    import torch

    peer = torch.randn(MATRIX, device="cuda")
    x = from_torch(peer, "webgpu")
    target = torch.empty_like(peer)
    timers = _timer(lambda: x + 1, "webgpu", 50), _timer(lambda: target.copy_(peer), "cuda", 50)
    error = checked_error(x + 1, peer + 1, 0)
    yield Row("WebGPU add, x + 1, 16384 x 4096", "a CUDA copy", *medians(*timers), 0.85, error)

    (a, b), (c, d) = ((each[:4096], each[4096:8192]) for each in (x, peer))
    timers = _timer(lambda: a @ b, "webgpu", 5), _timer(lambda: c @ d, "cuda", 5)
    error = checked_error(a @ b, c.double() @ d.double(), 1e-5)
    yield Row("WebGPU float32 matmul 4096³", "cuBLAS", *medians(*timers), 0.6, error)

    a, b = a.astype(nr.float8_e4m3fn), b.astype(nr.float8_e4m3fn).T
    c, d = (each.to(torch.float8_e4m3fn).float() for each in (c, d))
    timers = _timer(lambda: a.matmul_fp8(b), "webgpu", 5), _timer(lambda: c @ d.T, "cuda", 5)
    error = checked_error(a.matmul_fp8(b), c.double() @ d.double().T, 1e-5)
    yield Row("WebGPU FP8 4096³", "cuBLAS in float32", *medians(*timers), None, error)
