"""Multiply two matrices in FP8, and print the device, the time and the error."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.core.runtime import Array
from numrpy.errors import InvalidValueError
from numrpy.io import load
from numrpy.io.checkpoint import has_extension
from numrpy.ops.matmul import product_of
from numrpy.ops.matmul_fp8 import as_fp8

__all__: list[str] = []

_CHECKED_LINES = 256  # rows and columns, spread over the result, that are recomputed in float64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="A.npy B.npy; random data if absent"
    )
    parser.add_argument("--device", default="auto", help="cpu, cuda, webgpu or auto (the default)")


def _read_matrix(path: Path) -> Array:
    if not has_extension(path, ".npy"):
        raise InvalidValueError(f"matmul takes .npy files, not {path}; write it with numpy.save")
    matrix: Array = load(path, device="cpu").numpy()
    if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind not in "biuf":
        raise nr.FormatError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}; give a real matrix with elements"
        )
    return matrix


def _matrices(files: list[Path], device: nr.Device) -> list[Array]:
    if len(files) == 2:
        return [_read_matrix(path) for path in files]
    if files:
        raise InvalidValueError(f"matmul takes two .npy files or none, not {len(files)}")
    side = 4096 if device.backend == "cuda" else 1024
    return list(np.random.default_rng(0).standard_normal((2, side, side), np.float32))


def _relative_error(got: Array, a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        exact = a.astype(np.float64) @ b.astype(np.float64)
        return float(np.linalg.norm(got - exact) / (np.linalg.norm(exact) or 1))


def run(arguments: argparse.Namespace) -> None:
    device = nr.device(arguments.device)
    a, b = _matrices(arguments.files, device)
    left, right = (nr.asarray(x, dtype=dt.float32, device=device) for x in (a, b))
    _, m, k, n, *_ = product_of("matmul", left._spec, right._spec)
    (left, scale_a), (right, scale_b) = (
        as_fp8(left, None, "scale_a", -1),
        as_fp8(right, None, "scale_b", -2),
    )

    seconds: list[float] = []
    while len(seconds) < 3 or (len(seconds) < 50 and sum(seconds[1:]) < 1):
        start = time.perf_counter()
        result = nr.matmul_fp8(left, right, scale_a=scale_a, scale_b=scale_b)
        nr.synchronize(device)
        seconds.append(time.perf_counter() - start)
    typical = statistics.median(seconds[1:])  # the first call compiles

    rows, columns = (slice(None, None, max(size // _CHECKED_LINES, 1)) for size in (m, n))
    got = result[rows, columns].numpy()
    rounded = [
        x.numpy().astype(np.float64) * scale.item()
        for x, scale in ((left[rows], scale_a), (right[:, columns], scale_b))
    ]
    print(f"device  {device}: {result.runtime.describe()['name']}")
    print(f"product {m} x {k} times {k} x {n}, quantized to E4M3")
    print(f"time    {typical * 1e3:.3f} ms, {2 * m * k * n / typical / 1e12:.3g} TFLOP/s")
    print(
        f"error   {_relative_error(got, *rounded):.1e} against the exact product of the FP8 values"
    )
    print(f"        {_relative_error(got, a[rows], b[:, columns]):.1e} against that of the input")
