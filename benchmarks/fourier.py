"""Fourier transforms, against SciPy on the CPU and CuPy on a GPU."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, medians, suite
from benchmarks.moves import extra_bytes, timer
from numrpy.backends.cpu.native import thread_count

# The function, the operand's shape and dtype, and the target on WebGPU.
GPU_WORKS = [
    ("fft", (4096, 4096), nr.complex64, 0.4),
    ("fft", (2**24,), nr.complex64, 0.4),
    ("ifft", (4096, 4096), nr.complex64, None),
    ("fft2", (4096, 4096), nr.complex64, None),
    ("rfft", (4096, 4096), nr.float32, None),
    ("rfft", (2**24,), nr.float32, None),
    ("irfft2", (4096, 2049), nr.complex64, None),
    ("fft", (16384, 1000), nr.complex64, None),
    ("fft", (1_000_003,), nr.complex64, None),
    ("fftn", (256, 256, 256), nr.complex128, None),
]
CPU_WORKS = [
    ("fft", (1024, 4096), nr.complex64),
    ("fft", (2**20,), nr.complex128),
    ("rfft2", (1024, 1024), nr.float64),
    ("irfft", (1024, 2049), nr.complex64),
    ("fft", (100_003,), nr.float32),
]


def _random(xp: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    real, imag = xp.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def _checked_error(xp: Any, name: str, x: Any, got: Any) -> float:
    exact = getattr(xp.fft, name)(x.astype(np.result_type(x.dtype, np.float64)))
    error = float(xp.linalg.norm((got - exact).ravel()) / xp.linalg.norm(exact.ravel()))
    if not error <= 5 * np.finfo(x.dtype).eps * np.log2(x.shape[-1]):
        raise AssertionError(f"{name} of {x.shape}: the relative error is {error:.2e}")
    return error


def _title(device: str, name: str, x: Any) -> str:
    return f"{device}: {name} of {' x '.join(map(str, x.shape))} {x.dtype}"


def _gpu_rows(device: str) -> Iterator[Row]:
    import cupy

    for name, shape, dtype, target in GPU_WORKS:
        x = _random(cupy, shape, dtype)
        ours = partial(getattr(nr.fft, name), nr.from_dlpack(x).on(device))
        # cuFFT's result for half spectra is NumPy's only if they are those of real data.
        if name.startswith("irfft"):
            x = getattr(cupy.fft, name[1:])(cupy.from_dlpack(ours().on("cuda")))
        error = _checked_error(cupy, name, x, cupy.from_dlpack(ours().on("cuda")))
        peer = partial(getattr(cupy.fft, name), x)
        times = medians(timer(ours, device), timer(peer, "cuda"), rounds=5)
        title = (
            f"{_title(device, name, x)}, in {extra_bytes(ours, device) / x.nbytes:.1f}x its memory"
        )
        yield Row(title, "CuPy", *times, 0.95 if device == "cuda" else target, error)


@suite("cuda")
def cuda_fft() -> Iterator[Row]:
    return _gpu_rows("cuda")


@suite("cuda", "webgpu")
def webgpu_fft() -> Iterator[Row]:
    return _gpu_rows("webgpu")


@suite("cpu")
def cpu_fft() -> Iterator[Row]:
    import scipy.fft

    for name, shape, dtype in CPU_WORKS:
        x = _random(np, shape, dtype)
        ours = partial(getattr(nr.fft, name), nr.asarray(x))
        peer = partial(getattr(scipy.fft, name), x, workers=thread_count())
        error = _checked_error(np, name, x, ours().numpy())
        times = medians(timer(ours, "cpu"), timer(peer, "cpu"), rounds=9)
        yield Row(_title("cpu", name, x), "SciPy, as many threads", *times, 0.95, error)
