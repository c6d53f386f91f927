"""Factorizations and solvers: against CuPy on CUDA and WebGPU, and against SciPy on the CPU."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import SAMPLE_US, Row, Timer, medians, suite, wall_clock


def _timer(work: Callable[[], object], device: str) -> Timer:
    synchronize = partial(nr.synchronize, device)
    work()
    return wall_clock(work, synchronize, math.ceil(SAMPLE_US / wall_clock(work, synchronize, 1)()))


def _operands(xp: Any, name: str, shape: tuple[int, ...], dtype: str) -> list[Any]:
    """Well-conditioned, so that two right answers agree."""
    rng, n = xp.random.default_rng(0), shape[-1]
    a = rng.standard_normal(shape, dtype=dtype) / math.sqrt(8 * n)
    if name == "cholesky":
        a = (a + a.swapaxes(-1, -2)) / 2
    a += xp.eye(*shape[-2:], dtype=dtype)
    if name in ("solve", "inv", "lu_factor", "slogdet"):
        a = a[..., np.random.default_rng(0).permutation(n), :]  # so that it needs pivoting
    if name in ("solve", "solve_triangular"):
        sides = 1 if name == "solve" else n
        return [xp.ascontiguousarray(a), rng.standard_normal((*shape[:-1], sides), dtype=dtype)]
    return [xp.ascontiguousarray(a)]


def _row(
    device: str, xp: Any, peer: Any, name: str, shape: tuple[int, ...], dtype: str, target: Any
) -> Row:
    operands, home = _operands(xp, name, shape, dtype), "cpu" if xp is np else "cuda"
    ours = partial(getattr(nr.linalg, name), *(nr.from_dlpack(x).on(device) for x in operands))
    theirs = partial(peer, *operands)
    got, exact = ours(), theirs()
    if isinstance(got, tuple):
        got, exact = (got[-1], exact[-1]) if name == "slogdet" else (got[0], exact[0])
    difference = (xp.from_dlpack(got.on(home)) - exact).ravel()
    error = float(xp.linalg.norm(difference) / xp.linalg.norm(xp.asarray(exact).ravel()))
    assert error < 1e-3, f"{name} on {device} is off by {error:.1e}"
    times = medians(_timer(ours, device), _timer(theirs, home), rounds=5)
    work = f"{name}, {' x '.join(map(str, shape))} {dtype}, {device}"
    return Row(work, "SciPy" if xp is np else "CuPy", times[0], times[1], target, error)


def _cupy_row(device: str, name: str, shape: tuple[int, ...], dtype: str, target: Any) -> Row:
    import cupy
    import cupyx.scipy.linalg

    peer = getattr(cupy.linalg, name, None) or partial(
        getattr(cupyx.scipy.linalg, name), check_finite=False
    )
    return _row(device, cupy, peer, name, shape, dtype, target)


@suite("cuda", "webgpu")
def factorizations_webgpu() -> Iterator[Row]:
    for name in ("cholesky", "solve", "qr"):
        yield _cupy_row("webgpu", name, (4096, 4096), "float32", 0.15)
    yield _cupy_row("webgpu", "solve", (10_000, 16, 16), "float32", 0.5)


@suite("cuda")
def factorizations_cuda() -> Iterator[Row]:
    for name in ("cholesky", "solve", "qr", "inv", "lu_factor", "solve_triangular", "slogdet"):
        yield _cupy_row("cuda", name, (4096, 4096), "float32", 0.95)
    for name in ("cholesky", "solve", "qr"):
        yield _cupy_row("cuda", name, (1024, 1024), "float64", 0.95)
    for name in ("cholesky", "solve", "inv", "slogdet"):
        yield _cupy_row("cuda", name, (10_000, 16, 16), "float32", 0.95)
    for name in ("cholesky", "solve", "inv"):
        yield _cupy_row("cuda", name, (200, 128, 128), "float32", 0.95)
    yield _cupy_row("cuda", "qr", (100, 16, 16), "float32", 0.95)


@suite("cpu")
def factorizations_cpu() -> Iterator[Row]:
    import scipy.linalg

    peers = {
        "cholesky": partial(scipy.linalg.cholesky, lower=True),
        "qr": partial(scipy.linalg.qr, mode="economic"),
    }
    for shape, dtype in (((512, 512), "float32"), ((1000, 16, 16), "float64")):
        for name in ("cholesky", "solve", "qr", "inv", "lu_factor", "solve_triangular"):
            peer = peers.get(name) or getattr(scipy.linalg, name)
            yield _row("cpu", np, peer, name, shape, dtype, 0.95)
