"""Eigenvalues, singular values and matrix functions, against SciPy and CuPy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

LIMIT = 1e-3  # of the sorted moduli of a result against the peer's, in float32


def _matrices(name: str, shape: tuple[int, ...]) -> Any:
    x = np.random.default_rng(0).standard_normal(shape, np.float32) / shape[-1] ** 0.5
    if name in ("sqrtm", "logm", "signm", "funm", "fractional_matrix_power"):
        x += 2 * np.eye(shape[-1], dtype=np.float32)
    return x + x.mT if name.startswith(("eigh", "eigvalsh")) else x


def _invariant(name: str, result: Any) -> Any:
    """What does not depend on an algorithm's choice of order and signs."""
    if isinstance(result, tuple):
        result = result[1 if name == "svd" else 0]
    result = result.get() if hasattr(result, "get") else np.asarray(result)
    return np.linalg.svdvals(result) if name in ("schur", "qz") else np.sort(np.abs(result))


def _label(name: str, shape: tuple[int, ...], device: str) -> str:
    return f"{name} of {' x '.join(map(str, shape))} float32 on {device}"


def _against_cupy(device: str, name: str, shape: tuple[int, ...], target: float | None) -> Row:
    import cupy

    data = _matrices(name, shape)
    ours = partial(getattr(nr.linalg, name), nr.asarray(data, device=device))
    peer = partial(getattr(cupy.linalg, name, None) or _cupy_svdvals, cupy.asarray(data))
    error = checked_error(_invariant(name, ours()), _invariant(name, peer()), LIMIT)
    timers = [
        wall_clock(w, partial(nr.synchronize, d), 1) for w, d in ((ours, device), (peer, "cuda"))
    ]
    times = medians(*timers, rounds=15 if name in ("eigh", "eigvalsh") and device == "cuda" else 3)
    return Row(_label(name, shape, device), "CuPy", *times, target, error)


def _cupy_svdvals(x: Any) -> Any:
    import cupy

    return cupy.linalg.svd(x, compute_uv=False)


@suite("cuda", "webgpu")
def spectral_webgpu() -> Iterator[Row]:
    for name in ("eigh", "svd"):
        yield _against_cupy("webgpu", name, (1024, 1024), 0.15)


@suite("cuda")
def spectral_cuda() -> Iterator[Row]:
    for name in ("eigh", "eigvalsh", "svd", "svdvals"):
        for shape in ((1024, 1024), (100_000, 16, 16)):
            yield _against_cupy("cuda", name, shape, 0.95)
    yield _against_cupy("cuda", "eig", (512, 512), 0.95)


@suite("cpu")
def spectral_cpu() -> Iterator[Row]:
    import scipy.linalg

    names = "svd svdvals eigh eigvalsh eig schur qz lstsq pinv polar expm sqrtm logm signm"
    for name in (*names.split(), "fractional_matrix_power", "funm"):
        data = _matrices(name, (512, 512))
        data = data + 2 * np.eye(512, dtype=np.float32) if name in ("lstsq", "pinv") else data
        extra = {"qz": [data.T], "lstsq": [data[0]], "funm": [np.sin]}.get(name, [])
        extra = [0.3] if name == "fractional_matrix_power" else extra
        ours = partial(getattr(nr.linalg, name), nr.asarray(data, device="cpu"), *extra)
        peer = partial(getattr(scipy.linalg, name), data, *extra)
        error = checked_error(_invariant(name, ours()), _invariant(name, peer()), LIMIT)
        times = medians(*(wall_clock(work, lambda: None, 1) for work in (ours, peer)), rounds=3)
        yield Row(_label(name, data.shape, "cpu"), "SciPy", *times, 0.95, error)
