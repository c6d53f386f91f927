"""The logarithm of a sum of exponentials."""

from __future__ import annotations

import math
from typing import Literal, overload

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.layout import Axes
from numrpy.ops import arithmetic, elementary, logic, reductions
from numrpy.ops.inspection import result_type
from numrpy.ops.selection import where
from numrpy.ops.transfer import asarray
from numrpy.ops.views import broadcast_arrays
from numrpy.scalar.special.information import LOGSUMEXP
from numrpy.special.definition import result_dtype

__all__ = ["logsumexp"]


def _typing(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    result = result_dtype(dtype, defaults)
    return result, result


_logsumexp = reductions.Reduction(
    "_special.logsumexp", LOGSUMEXP, _typing, [d for d in dt.ALL if d not in dt.COMPLEX]
)


def _weighted(a: Tensor, b: Tensor, axis: Axes, keepdims: bool) -> tuple[Tensor, Tensor]:
    """The logarithm of the sum's magnitude, and its sign."""
    is_out = b == 0
    shift = _logsumexp.over(where(is_out, -math.inf, a), axis, True, None)
    shift = where(logic.isfinite(shift), shift, 0)
    # Even an infinite or NaN term drops out. A finite one stays, as the derivative by its weight.
    gaps = a - shift
    gaps = where(is_out & ~logic.isfinite(elementary.exp(gaps)), -math.inf, gaps)
    total = reductions.sum(b * elementary.exp(gaps), axis=axis, keepdims=keepdims)
    return elementary.log(abs(total)) + shift.reshape(total.shape), arithmetic.sign(total)


@overload
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
) -> Tensor: ...
@overload
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    *,
    return_sign: Literal[True],
) -> tuple[Tensor, Tensor]: ...
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """`log(sum(b * exp(a)))`, without overflow.

    A negative sum gives NaN. With `return_sign`, it gives its magnitude's logarithm and its sign.

    >>> nr.special.logsumexp([[1000.0, 1000.0], [0.0, -50.0]], axis=1).tolist()
    [1000.6931471805599, 1.9287498479639178e-22]
    """
    if b is None and not return_sign:
        return _logsumexp.over(a, axis, keepdims, None)
    runtime = common_runtime(_logsumexp.label, (a, b))
    operands = [
        adopt(_logsumexp.label, x, runtime, keep_scalars=True) for x in (a, 1 if b is None else b)
    ]
    with runtime.device:
        common = _logsumexp.check_dtype(result_type(*operands))
        dtype, _ = _typing(common, runtime.defaults)
        a, b = broadcast_arrays(*(asarray(x, dtype=dt.working_dtype(dtype)) for x in operands))
    size, sign = (x.astype(dtype, copy=False) for x in _weighted(a, b, axis, keepdims))
    return (size, sign) if return_sign else where(sign < 0, math.nan, size)
