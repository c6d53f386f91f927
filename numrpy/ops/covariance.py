"""Covariance and correlation."""

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, ShapeError
from numrpy.ops.casting import astype
from numrpy.ops.diagonals import diagonal
from numrpy.ops.elementary import sqrt
from numrpy.ops.joining import join, with_rank
from numrpy.ops.mapping import QUOTIENT
from numrpy.ops.products import conjugated
from numrpy.ops.selection import clip

__all__ = ["corrcoef", "cov"]


def _scatter_matrix(
    op: str, x: TensorLike, y: "TensorLike | None", rowvar: bool, dtype: DTypeLike | None
) -> tuple[Tensor, int, DType]:
    """The summed products of deviations, the number of observations, and the result's dtype."""
    given = as_tensors(op, [x] if y is None else [x, y])
    if any(each.ndim > 2 for each in given):
        raise ShapeError(f"{op}: shapes {[each.shape for each in given]} must have at most 2 axes")
    rows = [each.T if each.ndim == 2 and not rowvar else with_rank(each, 2) for each in given]
    data = rows[0] if y is None else join(op, rows, 0)
    runtime = data.runtime
    usual = QUOTIENT.operand(data.dtype, runtime.defaults)
    chosen = usual if dtype is None else runtime.resolve_dtype(op, dtype)
    if dt.kind(chosen) not in "fc":
        raise InvalidTypeError(f"{op}: dtype must be a float or complex one, not {chosen}")
    data = astype(data, dt.working_dtype(chosen), copy=False)
    deviations = data - data.mean(1, keepdims=True)
    return deviations @ conjugated(deviations).T, data.shape[1], chosen


def cov(
    x: TensorLike,
    /,
    y: "TensorLike | None" = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The covariances of the rows of `x` and `y`, or with `rowvar=False` of their columns.

    The divisor is the number of observations less `ddof`, which is 1, or 0 with `bias`.

    >>> nr.cov([[0, 1, 2], [2, 1, 0]]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    ddof = int(not bias) if ddof is None else layout.as_int("cov", "ddof", ddof)
    scatter, count, chosen = _scatter_matrix("cov", x, y, rowvar, dtype)
    return astype(scatter / float(max(count - ddof, 0)), chosen, copy=False).squeeze()


def corrcoef(
    x: TensorLike,
    /,
    y: "TensorLike | None" = None,
    rowvar: bool = True,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """Pearson's correlations of the rows of `x` and `y`, or with `rowvar=False` of their columns.

    >>> nr.corrcoef([0, 0, 2, 2], [2, 2, 0, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    scatter, _, chosen = _scatter_matrix("corrcoef", x, y, rowvar, dtype)
    spreads = sqrt(diagonal(scatter).real)
    result = scatter / spreads[:, None] / spreads
    for part in (result.real, result.imag) if result.dtype in dt.COMPLEX else (result,):
        clip(part, -1, 1, out=part)  # rounding may overshoot
    return astype(result, chosen, copy=False).squeeze()
