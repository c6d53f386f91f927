"""Reductions that pass over NaN."""

import math
from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import untraced
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.layout import Axes
from numrpy.ops import polar, reductions
from numrpy.ops.composite import composite
from numrpy.ops.elementary import sqrt
from numrpy.ops.logic import isinf, isnan
from numrpy.ops.mapping import QUOTIENT
from numrpy.ops.results import delivered
from numrpy.ops.selection import maximum, where

__all__ = [
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


@composite("_nan_as")
def _replaced(x: Tensor, *, number: int) -> Tensor:
    return where(isnan(x), number, x)


def nan_as(op: str, x: TensorLike, number: int, out: Tensor | None = None) -> Tensor:
    """`x` with `number` in place of NaN. It may be `x` itself."""
    (x,) = as_tensors(op, [x], out)
    return _replaced(x, number=number) if dt.kind(x.dtype) in "fc" else x


@composite("_nan_to_num")
def _finite(x: Tensor, *, numbers: tuple[str, ...]) -> Tensor:
    """They come in hexadecimal, since to a plan's key the two zeros are one number."""
    (nan, posinf, neginf), infinite = map(float.fromhex, numbers), isinf(x)
    result = where(infinite & (x < 0), neginf, where(infinite & (x > 0), posinf, x))
    return where(isnan(x), nan, result)


def nan_to_num(
    x: TensorLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """A copy with numbers for NaN and the infinities: by default 0 and the largest finite ones.

    >>> nr.nan_to_num([nr.nan, nr.inf], posinf=9).tolist()
    [0.0, 9.0]
    """
    x = as_tensor("nan_to_num", x)
    nan, posinf, neginf = (untraced(n, "a number of nan_to_num") for n in (nan, posinf, neginf))
    if x.dtype in dt.COMPLEX:
        parts = (nan_to_num(p, nan=nan, posinf=posinf, neginf=neginf) for p in (x.real, x.imag))
        return polar.complex(*parts)
    if x.dtype not in dt.FLOATS:
        return x.copy()
    largest = dt.largest(x.dtype)
    numbers = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    return _finite(x, numbers=tuple(float(number).hex() for number in numbers))


def _for_averaging(
    op: str, x: TensorLike, dtype: DTypeLike | None, out: Tensor | None
) -> tuple[Tensor, DType]:
    """`x` in the dtype that it is averaged in, and the dtype of that average."""
    (x,) = as_tensors(op, [x], out)
    usual = QUOTIENT.operand(x.dtype, x.runtime.defaults)
    chosen = usual if dtype is None else x.runtime.resolve_dtype(op, dtype)
    if dt.kind(chosen) not in "fc":
        raise InvalidTypeError(f"{op}: dtype must be a float or complex one, not {chosen}")
    return x.astype(dt.working_dtype(chosen), copy=False), chosen


def _count(x: Tensor, counted: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    return reductions.count_nonzero(counted, axis, keepdims=keepdims).astype(dt.real_dtype(x.dtype))


def _average(x: Tensor, counted: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    return _replaced(x, number=0).sum(axis, keepdims=keepdims) / _count(x, counted, axis, keepdims)


def _variance(x: Tensor, axis: Axes, keepdims: bool, correction: float) -> Tensor:
    counted = x == x
    # A NaN here would reach every gradient, and `abs` would lose the second derivative at 0.
    gaps = where(counted, x - _average(x, counted, axis, keepdims=True), 0)
    squares = gaps.real**2 + gaps.imag**2 if x.dtype in dt.COMPLEX else gaps * gaps
    divisor = _count(x, counted, axis, keepdims) - correction
    return where(divisor > 0, squares.sum(axis, keepdims=keepdims) / maximum(divisor, 0), math.nan)


def _extreme(x: Tensor, axis: Axes, keepdims: bool, reduce: Callable[..., Tensor]) -> Tensor:
    if dt.kind(x.dtype) not in "fc":
        return reduce(x, axis, keepdims=keepdims)
    skipping = reductions.nanmax if reduce is reductions.max else reductions.nanmin
    return skipping.over(x, axis, keepdims, None)


def _position(
    op: str, x: TensorLike, axis: int | None, keepdims: bool, reduce: Callable[..., Tensor]
) -> Tensor:
    x = as_tensor(op, x)
    extreme = _extreme(x, axis, True, reduce)
    if isnan(extreme).any().item():
        raise InvalidValueError(f"{op}: a slice holds only NaN, so it has no answer; mask it first")
    return reductions.argmax(x == extreme, axis, keepdims=keepdims)


def nansum(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`sum` with NaN as 0.

    >>> nr.nansum([1, nr.nan, 3]).tolist()
    4.0
    """
    return nan_as("nansum", x, 0, out).sum(axis, dtype, keepdims=keepdims, out=out)


def nanprod(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`prod` with NaN as 1.

    >>> nr.nanprod([1, nr.nan, 3]).tolist()
    3.0
    """
    return nan_as("nanprod", x, 1, out).prod(axis, dtype, keepdims=keepdims, out=out)


def nancumsum(
    x: TensorLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`cumsum` with NaN as 0.

    >>> nr.nancumsum([1, nr.nan, 3]).tolist()
    [1.0, 1.0, 4.0]
    """
    return nan_as("nancumsum", x, 0, out).cumsum(axis, dtype, out)


def nancumprod(
    x: TensorLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`cumprod` with NaN as 1.

    >>> nr.nancumprod([1, nr.nan, 3]).tolist()
    [1.0, 1.0, 3.0]
    """
    return nan_as("nancumprod", x, 1, out).cumprod(axis, dtype, out)


def nanmean(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`mean` of the elements that are not NaN.

    >>> nr.nanmean([1, nr.nan, 3]).tolist()
    2.0
    """
    x, chosen = _for_averaging("nanmean", x, dtype, out)
    return delivered("nanmean", _average(x, x == x, axis, keepdims), chosen, out)


def nanvar(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`var` of the elements that are not NaN; NaN unless there are more than `ddof`.

    >>> nr.nanvar([1, nr.nan, 3]).tolist()
    1.0
    """
    x, chosen = _for_averaging("nanvar", x, dtype, out)
    variance = _variance(x, axis, keepdims, float(ddof))
    return delivered("nanvar", variance, dt.real_dtype(chosen), out)


def nanstd(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`std` of the elements that are not NaN; NaN unless there are more than `ddof`.

    >>> nr.nanstd([1, nr.nan, 3]).tolist()
    1.0
    """
    x, chosen = _for_averaging("nanstd", x, dtype, out)
    variance = _variance(x, axis, keepdims, float(ddof))
    return delivered("nanstd", sqrt(variance), dt.real_dtype(chosen), out)


def nanmax(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """`max` of the elements that are not NaN, or NaN if all are.

    >>> nr.nanmax([1, nr.nan, 3]).tolist()
    3.0
    """
    (x,) = as_tensors("nanmax", [x], out)
    return delivered("nanmax", _extreme(x, axis, keepdims, reductions.max), x.dtype, out)


def nanmin(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """`min` of the elements that are not NaN, or NaN if all are.

    >>> nr.nanmin([1, nr.nan, 3]).tolist()
    1.0
    """
    (x,) = as_tensors("nanmin", [x], out)
    return delivered("nanmin", _extreme(x, axis, keepdims, reductions.min), x.dtype, out)


def nanargmax(x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first `nanmax`. It reads one flag back, to refuse a slice of only NaN.

    >>> nr.nanargmax([1, nr.nan, 3]).tolist()
    2
    """
    return _position("nanargmax", x, axis, keepdims, reductions.max)


def nanargmin(x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The position of the first `nanmin`. It reads one flag back, to refuse a slice of only NaN.

    >>> nr.nanargmin([1, nr.nan, 3]).tolist()
    0
    """
    return _position("nanargmin", x, axis, keepdims, reductions.min)
