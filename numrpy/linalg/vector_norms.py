"""The norms of vectors."""

import math
from numbers import Real

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.layout import Axes
from numrpy.linalg.arguments import inexact
from numrpy.ops.elementary import sqrt
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import where
from numrpy.ops.views import squeeze

__all__ = ["vector_norm"]


def vector_norm(
    x: TensorLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `axis`, scaled so that no power overflows.

    An `ord` of `inf` gives the largest magnitude, `-inf` the smallest, and 0 counts nonzeros.

    >>> nr.linalg.vector_norm([3.0, -4.0]).item()
    5.0
    """
    (values,) = inexact("vector_norm", x)
    if not isinstance(ord, Real) or math.isnan(ord):
        raise InvalidValueError(f"vector_norm: ord must be a number or inf, not {ord!r}")
    axes = layout.normalize_axes("vector_norm", axis, values.ndim)
    sizes, power = abs(values), float(ord)
    if power == 0:
        return (values != 0).sum(axes, dt.real_dtype(values.dtype), keepdims=keepdims)
    if power == 1 or any(values.shape[each] == 0 for each in axes):
        total = sizes.sum(axes, keepdims=keepdims)
        return total if power > 0 else total + math.inf
    dominant = (sizes.max if power > 0 else sizes.min)(axes, keepdims=True)
    if math.isinf(power):
        result = dominant
    else:
        scale = where(isfinite(dominant) & (dominant > 0), dominant, 1)
        total = ((sizes / scale) ** power).sum(axes, keepdims=True)
        result = scale * (sqrt(total) if power == 2 else total ** (1 / power))
    return result if keepdims else squeeze(result, axes)
