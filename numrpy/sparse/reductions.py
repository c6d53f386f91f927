"""Sums, counts and extremes, and the scalings that rest on them."""

from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops import polar, reductions
from numrpy.ops.arithmetic import positive
from numrpy.ops.creation import ones, zeros
from numrpy.ops.gather import take
from numrpy.ops.inspection import finfo
from numrpy.ops.joining import concat
from numrpy.ops.logic import isfinite
from numrpy.ops.scatter_reduce import scatter_reduce
from numrpy.ops.selection import clip, maximum, minimum, where
from numrpy.ops.views import broadcast_to
from numrpy.sparse.arrays import SparseArray, as_sparse, coo_array
from numrpy.sparse.operands import as_matrix, on_one_device, shape_of

__all__ = ["count_nonzero", "equilibrate", "scale_cols", "scale_rows", "sum"]


def _one_axis(op: str, a: SparseArray, axis: Any) -> int | None:
    """None for all of them."""
    axes = layout.normalize_axes(op, axis, a.ndim)
    if not axes:
        raise ShapeError(f"{op}: axis is empty; name an axis, or pass None for all")
    return None if len(axes) == a.ndim else axes[0]


def _line_sums(a: SparseArray, axis: int) -> Tensor:
    if a.dtype in dt.COMPLEX:  # a complex product with 1 would turn an infinity into NaN
        return polar.complex(_line_sums(a.real, axis), _line_sums(a.imag, axis))
    units = broadcast_to(ones((), a.dtype, device=a.device), (a.shape[axis],))
    return (a if axis else a.T) @ units  # type: ignore[no-any-return]


def _stored(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else positive(result, out=out)


def sum(
    A: Any, /, axis: Any = None, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """The dense sum of all elements, or of each column (`axis=0`) or row (`axis=1`).

    >>> nr.sparse.sum(nr.sparse.csr_array([[1, 0], [2, 3]]), axis=1).tolist()
    [1, 5]
    """
    a = as_sparse(A)
    axis = _one_axis("sparse.sum", a, axis)
    if dtype is not None or dt.kind(a.dtype) in "biu":
        a = a._canonical()
    if axis is None:
        return a.data.sum(dtype=dtype, out=out)
    summed = a.data[:0].sum(dtype=dtype).dtype
    return _stored(_line_sums(a._like(a.data.astype(summed, copy=False)), axis), out)


def mean(
    a: SparseArray, axis: Any = None, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """The zeros that are not stored count."""
    axis, (rows, columns) = _one_axis("sparse.mean", a, axis), a._structure.shape
    is_exact = dt.kind(a.dtype) in "biu"
    own = a.data.runtime.defaults.real if is_exact else dt.arithmetic_dtype(a.dtype)
    total = sum(a, axis, None if own == a.dtype == dt.working_dtype(own) else dt.working_dtype(own))
    count = rows * columns if axis is None else a.shape[axis]
    return _stored((total / float(count)).astype(own if dtype is None else dtype, copy=False), out)


def count_nonzero(A: Any, /, axis: Any = None) -> Any:
    """How many elements are not 0: an int, or a tensor with the count of each column or row.

    >>> nr.sparse.count_nonzero(nr.sparse.csr_array([[1, 0], [2, 3]]), axis=0).tolist()
    [2, 1]
    """
    a = as_sparse(A)._canonical()
    if (axis := _one_axis("sparse.count_nonzero", a, axis)) is None:
        return reductions.count_nonzero(a.data).item()
    return sum(a._like(a.data != 0), axis)


def nonzero(a: SparseArray) -> tuple[Tensor, ...]:
    """The coordinates of the nonzero elements, in row-major order."""
    entries = a.tocoo()._unturned()._canonical()
    return entries._where(entries.data).coords


def _line_extremes(name: str, a: SparseArray, axis: int, *, with_zeros: bool) -> Tensor:
    """Of a canonical array. A line without entries gives 0."""
    start = zeros(a.shape[1 - axis], a.dtype, device=a.device)
    return scatter_reduce(start, 0, a.coords[1 - axis], a.data, name, include_self=with_zeros)


def extreme(
    name: str, a: SparseArray, axis: Any = None, out: None = None, *, explicit: bool = False
) -> Any:
    """The "max" or "min". Unless `explicit`, what is not stored counts. Along an axis it is COO."""
    op, a = f"sparse.{name}", a._canonical()
    if out is not None:
        raise InvalidValueError(f"{op}: it takes no out, as in SciPy; assign the result")
    axis, (rows, columns) = _one_axis(op, a, axis), a._structure.shape
    if (count := rows * columns if axis is None else a.shape[axis]) == 0:
        raise ShapeError(f"{op}: shape {a.shape} has nothing to choose from")
    zero = zeros(1, a.dtype, device=a.device)
    if axis is None:
        return getattr(
            a.data if a.nnz == count or (explicit and a.nnz) else concat([a.data, zero]), name
        )()
    stored = _line_extremes(name, a, axis, with_zeros=False)
    if explicit:
        return coo_array(stored)
    is_full = _line_sums(a._like(ones(a.nnz, a._structure.dtype, device=a.device)), axis) == count
    bounded = (maximum if name == "max" else minimum)(stored, zero)
    return coo_array(where(is_full, stored, bounded))


def _scaled_lines(op: str, matrix: Any, scales: TensorLike, axis: int) -> SparseArray:
    given, factors = on_one_device(op, matrix, scales)
    a = as_matrix(op, given)
    if not isinstance(factors, Tensor) or factors.shape != (a.shape[axis],):
        raise ShapeError(
            f"{op}: the scales have shape {shape_of(factors)}; give a dense vector of "
            f"{a.shape[axis]} for a matrix of shape {a.shape}"
        )
    a = a._canonical() if dt.kind(a.dtype) in "biu" else a
    return a._like(a.data * take(factors, a.coords[axis]))


def scale_rows(A: Any, /, scales: TensorLike) -> SparseArray:
    """`diags_array(scales) @ A`, with the format and the entries of `A`.

    >>> nr.sparse.scale_rows(nr.sparse.csr_array([[1, 0], [2, 3]]), [10, 100]).data.tolist()
    [10, 200, 300]
    """
    return _scaled_lines("sparse.scale_rows", A, scales, 0)


def scale_cols(A: Any, /, scales: TensorLike) -> SparseArray:
    """`A @ diags_array(scales)`, with the format and the entries of `A`.

    >>> nr.sparse.scale_cols(nr.sparse.csr_array([[1, 0], [2, 3]]), [10, 100]).data.tolist()
    [10, 20, 300]
    """
    return _scaled_lines("sparse.scale_cols", A, scales, 1)


def _unit_scales(a: SparseArray, axis: int) -> Tensor:
    largest = _line_extremes("max", abs(a), axis, with_zeros=True)
    is_usable = isfinite(largest) & (largest > 0)
    least = float(finfo(largest.dtype).smallest_normal)
    return 1 / where(is_usable, clip(largest, least, 1 / least), 1)


def equilibrate(A: Any, /) -> tuple[SparseArray, Tensor, Tensor]:
    """`(B, r, c)` with `B = diag(r) @ A @ diag(c)`, whose rows and columns have max-norm 1.

    A line that is all zeros, or is not finite, gets the scale 1.

    >>> b, r, c = nr.sparse.equilibrate(nr.sparse.csr_array([[4.0, 1.0], [8.0, 0.0]]))
    >>> b.toarray().tolist(), r.tolist(), c.tolist()
    ([[1.0, 1.0], [1.0, 0.0]], [0.25, 0.125], [1.0, 4.0])
    """
    a = as_matrix("sparse.equilibrate", A)._canonical()
    is_exact = dt.kind(a.dtype) in "biu"
    a = a.astype(
        a.data.runtime.defaults.real if is_exact else dt.arithmetic_dtype(a.dtype), copy=False
    )
    a = scale_rows(a, row_scales := _unit_scales(a, 1))
    column_scales = _unit_scales(a, 0)
    return scale_cols(a, column_scales), row_scales, column_scales
