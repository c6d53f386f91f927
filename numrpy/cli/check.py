"""Check a device's results against NumPy in higher precision, in at most about a minute."""

import argparse
import platform
import time
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.cli.check_cases import CASES, Case
from numrpy.core.device import runtime_of
from numrpy.dtypes import DType

__all__: list[str] = []

Array = NDArray[Any]
SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="cpu, cuda, webgpu or auto (the default)")


def _operand(case: Case, shape: tuple[int, ...], dtype: DType, rng: np.random.Generator) -> Array:
    values: Array = rng.uniform(*case.interval, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.uniform(*case.interval, shape)
    elif dtype not in dt.FLOATS:
        values = values.astype(np.int64)
    elif case.specials:
        values.flat[rng.choice(values.size, 40)] = [np.nan, np.inf, -np.inf, 0.0, -0.0] * 8
    return values.astype(dtype)


def _widened(array: Array) -> Array:
    if array.dtype in dt.FLOATS:
        return array.astype(np.float64).astype(np.longdouble)
    return array.astype(np.clongdouble) if array.dtype.kind == "c" else array


def _allowed_error(case: Case, dtype: DType, expected: Array, operands: list[Array]) -> Any:
    info = ml_dtypes.finfo(dt.real_dtype(dtype))
    magnitude = np.maximum(abs(expected), float(info.smallest_normal))
    allowed = case.ulps * np.ldexp(np.longdouble(float(info.eps)), np.frexp(magnitude)[1] - 1)
    if case.ulps > 1:  # The oracle's own error, which counts where long double is only float64.
        allowed = allowed + magnitude * np.finfo(np.longdouble).eps
    if case.epsilons:
        epsilon = min(float(info.eps), float(np.finfo(np.float32).eps))
        allowed = allowed + case.epsilons * epsilon * case.compute(np, *map(abs, operands))
    if case.overall:
        allowed = allowed + case.overall * float(info.eps) * np.max(abs(expected))
    return allowed


def _fault(case: Case, dtype: DType) -> str | None:
    """What is wrong with the case's result on the default device, if anything."""
    rng = np.random.default_rng(0)
    operands = [_operand(case, shape, dtype, rng) for shape in case.shapes]
    result = case.compute(nr, *(nr.asarray(x, copy=True) for x in operands)).numpy()
    operands = [_widened(x) for x in operands]
    expected = np.asarray(case.compute(np, *operands))
    if result.shape != expected.shape:
        return f"the shape is {result.shape}, expected {expected.shape}"
    actual, expected = _widened(result), _widened(expected)
    right = actual == expected
    if actual.dtype.kind in "fc":
        rounded = _widened(expected.astype(complex if actual.dtype.kind == "c" else float))
        rounded = _widened(rounded.astype(result.dtype))
        close = abs(actual - expected) <= _allowed_error(case, result.dtype, expected, operands)
        same = (actual == rounded) | (np.isnan(actual) & np.isnan(expected))
        right = np.where(np.isfinite(rounded), close, same)
    if right.all():
        return None
    first = tuple(np.argwhere(~right)[0].tolist())
    return (
        f"{np.count_nonzero(~right)} of {right.size} values are wrong; "
        f"at {list(first)} got {actual[first]!s}, expected {expected[first]!s}"
    )


def _print_setting(device: nr.Device) -> None:
    print(f"numrpy {nr.__version__}, NumPy {np.__version__}, ml_dtypes {ml_dtypes.__version__}")
    print(f"Python {platform.python_version()} on {platform.platform()}")
    print(f"device {device}")
    for name, value in runtime_of(device).describe().items():
        print(f"  {name}: {value}", flush=True)


def run(arguments: argparse.Namespace) -> int:
    with nr.device(arguments.device) as device, np.errstate(all="ignore"):
        _print_setting(device)
        # Every case's first dtype comes first, so that a slow device still meets each kernel.
        turns = [(turn, case, d) for case in CASES for turn, d in enumerate(case.dtypes)]
        turns.sort(key=lambda entry: entry[0])
        checks = [(case, d) for _, case, d in turns if runtime_of(device).supports(d)]
        passed = failed = 0
        start = time.monotonic()
        for case, dtype in checks:
            try:
                fault = _fault(case, dtype)
            except Exception as error:  # A driver's refusal belongs in the report too.
                fault = f"{type(error).__name__}: {error}"
            if fault:
                print(f"FAILED {case.name}, {dtype}: {fault}", flush=True)
            passed, failed = passed + (not fault), failed + bool(fault)
            if time.monotonic() - start > SECONDS:
                break
    print(f"{passed} passed, {failed} failed in {time.monotonic() - start:.0f} s")
    if unreached := len(checks) - passed - failed:
        print(f"{unreached} more did not run, because time ran out")
    if failed:
        print("Please paste all of this output into a bug report.")
    return 1 if failed else 0
