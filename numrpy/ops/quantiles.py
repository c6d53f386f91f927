"""Order statistics, from a full sort."""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, UnsupportedDTypeError
from numrpy.layout import Axes, Shape
from numrpy.ops.casting import astype
from numrpy.ops.creation import full
from numrpy.ops.gather import take
from numrpy.ops.reductions import mean
from numrpy.ops.selection import where
from numrpy.ops.sorting import sort
from numrpy.ops.transfer import asarray
from numrpy.ops.views import moveaxis, permute_dims, reshape

__all__ = ["median", "percentile", "quantile"]

_ROUNDINGS: dict[str, np.ufunc] = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
_METHODS = ("linear", "midpoint", *_ROUNDINGS)


def _sorted_lines(op: str, x: Tensor, axis: Axes, keepdims: bool) -> tuple[Tensor, Shape]:
    """A matrix with a sorted row for each result, and the shape of the results."""
    axes = layout.normalize_axes(op, axis, x.ndim)
    kept = [each for each in range(x.ndim) if each not in axes]
    sizes = [math.prod(x.shape[each] for each in group) for group in (kept, axes)]
    shape = (1 if a in axes else size for a, size in enumerate(x.shape) if keepdims or a in kept)
    return sort(reshape(permute_dims(x, (*kept, *axes)), sizes)), tuple(shape)


def _spreading_nan(results: Tensor, lines: Tensor) -> Tensor:
    if dt.kind(lines.dtype) not in "fc" or lines.shape[1] == 0:
        return results
    last = astype(lines[:, -1:], results.dtype, copy=False)
    return where(last == last, results, last)


def median(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The middle element, or the mean of the middle two. It is NaN if any is, or there is none.

    >>> nr.median([[1, 9, 2, 4]], axis=1).tolist()
    [3.0]
    """
    lines, shape = _sorted_lines("median", as_tensor("median", x), axis, keepdims)
    count = lines.shape[1]
    middle = mean(lines[:, (count - 1) // 2 : count // 2 + 1], axis=1, keepdims=True)
    return reshape(_spreading_nan(middle, lines), shape)


def _fractions(op: str, q: Any, whole: int) -> Array:
    given = np.asarray(q.numpy() if isinstance(q, Tensor) else q)
    is_real = given.dtype.kind in "biuf" or given.dtype in dt.FLOATS
    if not is_real or not np.all((given.astype(float) >= 0) & (given.astype(float) <= whole)):
        raise InvalidValueError(f"{op}: q is {q!r}; use numbers from 0 to {whole}")
    return np.asarray(given.astype(float) / whole)


def _interpolated(lines: Tensor, places: Array, dtype: DType) -> Tensor:
    """From the nearer neighbour, which keeps the result monotonic and exact at either end."""
    working, nearest = dt.working_dtype(dtype), np.rint(places)
    other = nearest + np.sign(places - nearest)
    near, far = (astype(_columns(lines, each), working) for each in (nearest, other))
    share = asarray(np.abs(places - nearest).astype(working), device=lines.device)
    gap = far - near
    # Where the gap is infinite, weighing each side gives the limit instead of NaN.
    between = where(gap - gap == 0, near + gap * share, near * (1 - share) + far * share)
    return astype(where(near == far, near, between), dtype, copy=False)


def _columns(lines: Tensor, places: Array) -> Tensor:
    return take(lines, places.astype(lines.runtime.defaults.signed), axis=1)


def _quantile(op: str, x: Any, fractions: Array, axis: Axes, method: str, keepdims: bool) -> Tensor:
    x = as_tensor(op, x)
    if method not in _METHODS:
        raise InvalidValueError(f"{op}: there is no method {method!r}; use one of {_METHODS}")
    if x.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: {x.dtype} is not supported; take real() or abs() first")
    lines, shape = _sorted_lines(op, x, axis, keepdims)
    shape, count = (*fractions.shape, *shape), lines.shape[1]
    dtype = dt.arithmetic_dtype(x.dtype) if x.dtype in dt.FLOATS else x.runtime.defaults.real
    if count == 0:
        return full(shape, math.nan, dtype, device=x.device)
    places = fractions.ravel() * (count - 1)
    if method in _ROUNDINGS:
        results = _columns(lines, _ROUNDINGS[method](places))
    else:
        places = places if method == "linear" else (np.floor(places) + np.ceil(places)) / 2
        results = _interpolated(lines, places, dtype)
    return reshape(moveaxis(_spreading_nan(results, lines), 1, 0), shape)


def quantile(
    x: TensorLike,
    /,
    q: TensorLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """The values that lie the fractions `q` of the way through the sorted elements.

    The axes of `q` come first. `method` is "linear", "midpoint", "lower", "higher" or "nearest".

    >>> nr.quantile([1, 2, 3, 5], [0.5, 1]).tolist()
    [2.5, 5.0]
    """
    return _quantile("quantile", x, _fractions("quantile", q, 1), axis, method, keepdims)


def percentile(
    x: TensorLike,
    /,
    q: TensorLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """`quantile`, with `q` from 0 to 100.

    >>> nr.percentile([1, 2, 3, 5], 50, method="lower").tolist()
    2
    """
    return _quantile("percentile", x, _fractions("percentile", q, 100), axis, method, keepdims)
