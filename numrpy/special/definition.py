"""The op behind each special function: SciPy on the CPU, and the scalar IR on the GPUs."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.dtypes import DType
from numrpy.ops.mapping import INEXACT, Elementwise, Typing
from numrpy.scalar import ir
from numrpy.scalar.evaluate import evaluate_over

__all__: list[str] = []

_TOLERATED = {4: 1e-6, 8: 5e-13}  # by item size


def result_dtype(dtype: DType, defaults: dt.Defaults) -> DType:
    """As for `exp`, but as in SciPy no integer gives a `float16`, which `gamma(10)` overflows."""
    result = INEXACT.operand(dtype, defaults)
    return result if dt.kind(dtype) in "fc" else dt.working_dtype(result)


_REAL = Typing(result_dtype)


class _Special(Elementwise):
    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        dtype, result, inputs = super().rule(runtime, *operands, **params)
        # A degree such as 257 must not be rounded to a narrow float.
        return Signature(dtype, result, tuple(map(dt.working_dtype, inputs)))


def scipy_special() -> Any:
    return importlib.import_module("scipy.special")


@cache
def _traced(scalar: Callable[..., Any], arity: int) -> ir.Function:
    return ir.trace("special", scalar, [ir.F64] * arity)


def _mended(result: Any, doubted: Any, scalar: Callable[..., Any], operands: list[Array]) -> Any:
    """With the values of `scalar` where SciPy's are doubted, unless those are NaN."""
    if not np.any(doubted):
        return result
    result, doubted, *columns = np.broadcast_arrays(result, doubted, *operands)
    result, chosen = result.copy(), doubted & np.isfinite(columns).all(axis=0)
    if chosen.any():
        own = evaluate_over(_traced(scalar, len(columns)), [x[chosen] for x in columns])
        result[chosen] = np.where(np.isnan(own), result[chosen], own)
    return result


def define(
    name: str,
    scalar: Callable[..., Any],
    host: Callable[..., Any] | None = None,
    typing: Typing = _REAL,
    *,
    host_error: Callable[..., Any] | None = None,
    is_public: bool = True,
) -> Elementwise:
    """An op for real operands. `host`, by default SciPy's namesake, gets `float64` arrays.

    `host_error` estimates its relative error, from its result and the operands. Where that is too
    large, the CPU evaluates `scalar`, which is slower. A public op is all of its public function.
    """

    def in_float64(*operands: Array, **params: Any) -> Any:
        # Some of SciPy's float32 loops lose digits in the tails.
        wide = [x.astype(np.float64, copy=False) for x in operands]
        result = (host or getattr(scipy_special(), name))(*wide, **params)
        if host_error is None:
            return result
        doubted = host_error(result, *wide) > _TOLERATED[operands[0].itemsize]
        return _mended(result, doubted, scalar, wide)

    return _Special(f"{'' if is_public else '_'}special.{name}", typing, in_float64, f=scalar)
