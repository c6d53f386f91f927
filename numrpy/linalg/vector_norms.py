"""The norms of vectors."""

import math
from numbers import Real

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.layout import Axes
from numrpy.linalg.arguments import DTYPES, fresh, inexact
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
    if ord == 2:
        return euclidean_norm(values, axes=axes, keepdims=bool(keepdims))
    return scaled_norm(values, axes=axes, keepdims=keepdims, power=float(ord))


def scaled_norm(x: Tensor, *, axes: tuple[int, ...], keepdims: bool, power: float = 2) -> Tensor:
    sizes = abs(x)
    if power == 0:
        return (x != 0).sum(axes, dt.real_dtype(x.dtype), keepdims=keepdims)
    if power == 1 or any(x.shape[each] == 0 for each in axes):
        total = sizes.sum(axes, keepdims=keepdims)
        return total if power > 0 else total + math.inf
    dominant = (sizes.max if power > 0 else sizes.min)(axes, keepdims=True)
    if math.isinf(power):
        result = dominant
    else:
        scale = where(isfinite(dominant) & (dominant > 0), dominant, 1)
        total = ((sizes / scale) ** power).sum(axes, keepdims=True)
        is_zero = total == 0  # where the root's slope is infinite
        total = where(is_zero, 1, total) if power > 0 else total
        result = scale * (sqrt(total) if power == 2 else total ** (1 / power))
        result = where(is_zero, 0, result) if power > 0 else result
    return result if keepdims else squeeze(result, axes)


class EuclideanNorm(Routine):
    is_fusible = True

    def outcome(
        self, runtime: Runtime, x: Spec, *, axes: tuple[int, ...], keepdims: bool
    ) -> Outcome:
        sizes = (1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes)
        return Outcome(x.dtype, (fresh(x, tuple(sizes), dt.real_dtype(x.dtype)),))


euclidean_norm = EuclideanNorm("_euclidean_norm", DTYPES)
euclidean_norm.decomposition = scaled_norm
