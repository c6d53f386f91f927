"""Order statistics, from a full sort."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import host_values
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, UnsupportedDTypeError
from numrpy.layout import Axes, Shape
from numrpy.ops.casting import astype
from numrpy.ops.creation import full
from numrpy.ops.gather import take_along_axis
from numrpy.ops.joining import concat
from numrpy.ops.reductions import count_nonzero, mean
from numrpy.ops.selection import where
from numrpy.ops.sorting import sort
from numrpy.ops.transfer import asarray
from numrpy.ops.views import moveaxis, permute_dims, reshape

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


def _plotting_position(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _halfway(place: Any) -> Any:
    return (np.floor(place) + np.ceil(place)) / 2


# Where each method puts the fraction q of n sorted elements. They work on arrays and tensors alike.
_SELECTING: dict[str, Callable[[Any, Any], Any]] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: ((n - 1) * q).round(),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: (n * q).round() - 1,
}
_METHODS = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: _halfway((n - 1) * q),
    "averaged_inverted_cdf": lambda n, q: _halfway(n * q - 1) + 0.5,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    **_SELECTING,
}


def sorted_lines(op: str, x: Tensor, axis: Axes, keepdims: bool) -> tuple[Tensor, Shape]:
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
    lines, shape = sorted_lines("median", as_tensor("median", x), axis, keepdims)
    count = lines.shape[1]
    middle = mean(lines[:, (count - 1) // 2 : count // 2 + 1], axis=1, keepdims=True)
    return reshape(_spreading_nan(middle, lines), shape)


def nanmedian(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """`median` of the elements that are not NaN.

    >>> nr.nanmedian([1, nr.nan, 4]).tolist()
    2.5
    """
    lines, shape = sorted_lines("nanmedian", as_tensor("nanmedian", x), axis, keepdims)
    if lines.shape[1]:
        count = _count_numbers(lines)
        lines = _columns(lines, concat([(count - 1) // 2, count // 2], axis=1))
    return reshape(mean(lines, axis=1), shape)


def _count_numbers(lines: Tensor) -> Tensor:
    """At least 1, so that a line of NaNs gives its first."""
    return count_nonzero(lines == lines, axis=1, keepdims=True).clip(1, None)


def _fractions(op: str, q: Any, whole: int) -> Array:
    given = np.asarray(host_values(q, f"the q of {op}"))
    is_real = given.dtype.kind in "biuf" or given.dtype in dt.FLOATS
    if not is_real or not np.all((given.astype(float) >= 0) & (given.astype(float) <= whole)):
        raise InvalidValueError(f"{op}: q is {q!r}; use numbers from 0 to {whole}")
    return np.asarray(given.astype(float) / whole)


def _interpolated(lines: Tensor, places: Any, dtype: DType) -> Tensor:
    """From the nearer neighbour, which keeps the result monotonic and exact at either end."""
    working, nearest = dt.working_dtype(dtype), places.round()
    other = nearest + np.sign(places - nearest)
    near, far = (astype(_columns(lines, each), working) for each in (nearest, other))
    share = asarray(abs(places - nearest).astype(working), device=lines.device)
    gap = far - near
    # Where the gap is infinite, weighing each side gives the limit instead of NaN.
    between = where(gap - gap == 0, near + gap * share, near * (1 - share) + far * share)
    return astype(where(near == far, near, between), dtype, copy=False)


def _columns(lines: Tensor, places: Any) -> Tensor:
    """`places` has one row, or one for each line."""
    return take_along_axis(lines, places.astype(lines.runtime.defaults.signed), 1)


def _quantile(op: str, x: Any, q: Any, axis: Axes, method: str, keepdims: bool) -> Tensor:
    x, fractions = as_tensor(op, x), _fractions(op, q, 100 if op.endswith("percentile") else 1)
    if not isinstance(method, str) or method not in _METHODS:
        raise InvalidValueError(f"{op}: there is no method {method!r}; use one of {(*_METHODS,)}")
    if x.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: {x.dtype} is not supported; take real() or abs() first")
    lines, shape = sorted_lines(op, x, axis, keepdims)
    shape, real = (*fractions.shape, *shape), x.runtime.defaults.real
    dtype = dt.arithmetic_dtype(x.dtype) if x.dtype in dt.FLOATS else real
    if lines.shape[1] == 0:
        return full(shape, math.nan, dtype, device=x.device)
    skips_nan = op.startswith("nan") and x.dtype in dt.FLOATS
    count: Any = lines.shape[1]
    row: Any = fractions.reshape(1, -1)
    if skips_nan:
        count, row = astype(_count_numbers(lines), real), asarray(row.astype(real), device=x.device)
    places = _METHODS[method](count, row).clip(0, count - 1)
    selects = method in _SELECTING
    results = _columns(lines, places) if selects else _interpolated(lines, places, dtype)
    return reshape(moveaxis(results if skips_nan else _spreading_nan(results, lines), 1, 0), shape)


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

    The axes of `q` come first. `method` is any of NumPy's, such as "nearest" or "hazen".

    >>> nr.quantile([1, 2, 3, 5], [0.5, 1]).tolist()
    [2.5, 5.0]
    """
    return _quantile("quantile", x, q, axis, method, keepdims)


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
    return _quantile("percentile", x, q, axis, method, keepdims)


def nanquantile(
    x: TensorLike,
    /,
    q: TensorLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """`quantile` of the elements that are not NaN.

    >>> nr.nanquantile([1, nr.nan, 4], 0.5).tolist()
    2.5
    """
    return _quantile("nanquantile", x, q, axis, method, keepdims)


def nanpercentile(
    x: TensorLike,
    /,
    q: TensorLike,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Tensor:
    """`percentile` of the elements that are not NaN.

    >>> nr.nanpercentile([1, nr.nan, 4], 50).tolist()
    2.5
    """
    return _quantile("nanpercentile", x, q, axis, method, keepdims)
