"""The shape of a sample: its skewness, its kurtosis and its most common value."""

import math
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, UnsupportedDTypeError
from numrpy.layout import Axes
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange, full, ones, zeros
from numrpy.ops.decisions import anywhere
from numrpy.ops.gather import take_along_axis
from numrpy.ops.joining import concat
from numrpy.ops.quantiles import sorted_lines
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.searching import searchsorted
from numrpy.ops.selection import where
from numrpy.ops.views import reshape, squeeze

__all__ = ["kurtosis", "mode", "skew"]

_POLICIES = ("propagate", "omit", "raise")
_HEADROOM = 2.0**-64  # scales a sample exactly, and leaves room for any sum of it


class ModeResult(NamedTuple):
    mode: Tensor
    count: Tensor  # type: ignore[assignment]  # SciPy's name, which hides a method of tuples


def _sample(op: str, a: Any, nan_policy: str) -> Tensor:
    x = as_tensor(op, a)
    if nan_policy not in _POLICIES:
        raise InvalidValueError(f"{op}: nan_policy is {nan_policy!r}; use one of {_POLICIES}")
    if x.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: {x.dtype} is not supported; take real() or abs() first")
    if nan_policy == "raise" and anywhere(x != x):
        raise InvalidValueError(f"{op}: the sample holds NaN; nan_policy='omit' leaves those out")
    return x if x.ndim else reshape(x, 1)


def _float_dtype(x: Tensor) -> DType:
    return dt.arithmetic_dtype(x.dtype) if x.dtype in dt.FLOATS else x.runtime.defaults.real


def _standardized(
    x: Tensor, order: int, axis: tuple[int, ...], omits: bool
) -> tuple[Tensor, Tensor]:
    """The third or fourth standardized moment and the count, with the reduced axes kept."""
    x = astype(x, dt.working_dtype(_float_dtype(x)), copy=False)
    if x.size == 0:
        nothing = x.sum(axis, keepdims=True)
        return nothing * math.nan, nothing

    def kept(terms: Tensor) -> Tensor:
        return where(x == x, terms, 0) if omits else terms

    def mean(terms: Tensor) -> Tensor:
        return terms.sum(axis, keepdims=True) / count

    length = math.prod(x.shape[each] for each in axis)
    count = full((), length, x.dtype, device=x.device)
    if omits:
        count = astype((x == x).sum(axis, keepdims=True), x.dtype)
    is_huge = kept(abs(x)).max(axis, keepdims=True) > _HEADROOM * dt.largest(x.dtype)
    x = where(is_huge, x * _HEADROOM, x)
    centre = mean(kept(x))
    deviations = kept(x - centre)
    deviations = kept(deviations - mean(deviations))  # the rounding of the centre would skew them
    unit = abs(deviations).max(axis, keepdims=True)  # which keeps fourth powers in range
    deviations = deviations / unit
    squares = deviations * deviations
    variance = mean(squares)
    moment = mean(squares * (deviations if order == 3 else squares)) / variance ** (order / 2)
    # As in SciPy, a spread that is all rounding has no shape.
    is_constant = variance**0.5 * unit <= float(np.finfo(x.dtype).eps) * abs(centre)
    return where(is_constant, math.nan, moment), count


def _finished(result: Tensor, x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return astype(result if keepdims else squeeze(result, axes), _float_dtype(x), copy=False)


def skew(
    a: TensorLike,
    axis: Axes = 0,
    bias: bool = True,
    nan_policy: str = "propagate",
    *,
    keepdims: bool = False,
) -> Tensor:
    """The third standardized moment. `bias=False` corrects it for the size of the sample.

    >>> round(nr.stats.skew([1, 1, 1, 5]).item(), 4)
    1.1547
    """
    x = _sample("skew", a, nan_policy)
    axes = layout.normalize_axes("skew", axis, x.ndim)
    result, n = _standardized(x, 3, axes, nan_policy == "omit")
    if not bias:
        result = result * where(n > 2, (n * (n - 1)) ** 0.5 / (n - 2), 1)
    return _finished(result, x, axes, keepdims)


def kurtosis(
    a: TensorLike,
    axis: Axes = 0,
    fisher: bool = True,
    bias: bool = True,
    nan_policy: str = "propagate",
    *,
    keepdims: bool = False,
) -> Tensor:
    """The fourth standardized moment, less 3 if `fisher`. `bias=False` is as for `skew`.

    >>> nr.stats.kurtosis([1, 1, 5, 5]).item()
    -2.0
    """
    x = _sample("kurtosis", a, nan_policy)
    axes = layout.normalize_axes("kurtosis", axis, x.ndim)
    moment, n = _standardized(x, 4, axes, nan_policy == "omit")
    excess = moment - 3
    if not bias:
        divisor = where(n > 3, (n - 2) * (n - 3), 1)  # a 0 would make the gradient NaN
        excess = where(n > 3, ((n + 1) * excess + 6) * (n - 1) / divisor, excess)
    return _finished(excess if fisher else excess + 3, x, axes, keepdims)


def mode(
    a: TensorLike, axis: Axes = 0, nan_policy: str = "propagate", keepdims: bool = False
) -> ModeResult:
    """The most common value, the smallest among several, and its count. All NaNs are one value.

    >>> [each.item() for each in nr.stats.mode([7, 2, 7, 2, 5])]
    [2, 2]
    """
    x = _sample("mode", a, nan_policy)
    lines, shape = sorted_lines("mode", x, axis, keepdims)
    device, index = x.device, x.runtime.defaults.signed
    if lines.shape[1] == 0:
        absent = full(shape, math.nan, _float_dtype(x), device=device)
        return ModeResult(absent, zeros(shape, index, device=device))
    earlier = lines[:, :-1]
    differs = (lines[:, 1:] != earlier) & (earlier == earlier)
    starts = concat([ones((len(lines), 1), dt.bool_, device=device), differs], axis=1)
    runs = cumulative_sum(reshape(starts, -1))
    # How far each element's run goes on, which is greatest at the start of the longest.
    rests = searchsorted(runs, runs, "right") - arange(runs.size, device=device)
    rests = reshape(rests, lines.shape)
    if nan_policy == "omit":
        rests = where(lines == lines, rests, 0)
    best = rests.argmax(1, keepdims=True)
    return ModeResult(*(reshape(take_along_axis(each, best, 1), shape) for each in (lines, rests)))
