"""Sparse QR by the multifrontal method: batches of small dense factorizations on the device."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.linalg.factorizations import qr
from numrpy.linalg.status import LinAlgError
from numrpy.ops import reductions
from numrpy.ops.arithmetic import square
from numrpy.ops.creation import ones_like, zeros
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.factorization import Factorization
from numrpy.sparse.linalg.fronts import Batch, plan_fronts
from numrpy.sparse.linalg.operators import LinearOperator, conj
from numrpy.sparse.linalg.orderings import column_order
from numrpy.sparse.linalg.triangular import Sweep
from numrpy.sparse.structure import Pattern

__all__ = ["spqr", "spqr_solve"]


class _Analysis(NamedTuple):
    """A `fronts.Plan` on the device, and the order of the columns."""

    batches: list[Batch]
    value_count: int
    row_count: int
    upper: Pattern
    upper_places: Tensor
    pivot_rows: Tensor
    order: Tensor
    places: Tensor  # the inverse of `order`


def _analysed(op: str, pattern: Pattern) -> _Analysis:
    from scipy.sparse import csr_array

    def upload(table: Any) -> Tensor:
        return levels.uploaded(pattern.indices.runtime, table)

    graph = systems.host_pattern(pattern)
    order = column_order(graph)
    places = levels.inverted(order)
    arrays = np.arange(graph.nnz), places[graph.indices], graph.indptr
    plan = plan_fronts(op, csr_array(arrays, graph.shape).sorted_indices())
    upper = plan.upper
    return _Analysis(
        [
            each._replace(values=upload(each.values), rows=upload(each.rows))
            for each in plan.batches
        ],
        plan.value_count,
        plan.row_count,
        Pattern(upper.shape, upload(upper.indptr), upload(upper.indices), canonical=True),
        *map(upload, (upper.data, plan.pivot_rows, order, places)),
    )


def _pool(first: Tensor, size: int) -> Tensor:
    """`first`, then zeros up to this many rows."""
    padding = zeros((size - first.shape[0], *first.shape[1:]), first.dtype, device=first.device)
    return concat([first, padding])


class _Orthogonal(LinearOperator):
    """Q with orthonormal columns, as the product of the fronts' own."""

    _is_capturable = True

    def __init__(self, a: SparseArray, analysis: _Analysis, stacks: list[Tensor]) -> None:
        super().__init__(a.dtype, a.shape, device=a.device)
        self._analysis, self._steps = analysis, list(zip(analysis.batches, stacks, strict=True))

    def _widened(self, x: Tensor) -> Tensor:
        assert self.dtype is not None
        return x.astype(systems.solving_dtype(x.runtime, self.dtype, x.dtype), copy=False)

    def _rmatmat(self, x: Tensor) -> Tensor:
        pool, columns = _pool(conj(self._widened(x)), self._analysis.row_count), x.shape[1]
        for batch, q in self._steps:
            count = q.shape[0] * q.shape[2]
            turned = q.mT @ take(pool, batch.rows, axis=0)
            pool[batch.first_row : batch.first_row + count] = turned.reshape(count, columns)
        return conj(take(pool, self._analysis.pivot_rows, axis=0))

    def _matmat(self, x: Tensor) -> Tensor:
        x, columns = self._widened(x), x.shape[1]
        pool = _pool(x[:0], self._analysis.row_count)
        pool[self._analysis.pivot_rows] = x
        for batch, q in reversed(self._steps):
            fronts, _, each = q.shape
            part = pool[batch.first_row : batch.first_row + fronts * each].copy()
            pool[batch.rows] = q @ part.reshape(fronts, each, columns)
        return pool[: self.shape[0]].copy()

    def _rmatvec(self, x: Tensor) -> Tensor:
        return self._rmatmat(x.reshape(x.shape[0], 1))

    def _matvec(self, x: Tensor) -> Tensor:
        return self._matmat(x.reshape(x.shape[0], 1))


class SparseQR(Factorization):
    """Applies the pseudo-inverse of `A`, where `A[:, perm]` equals `Q @ R`."""

    def __init__(self, op: str, a: SparseArray) -> None:
        matrix = systems.compressed(a.tocsr())
        super().__init__(op, matrix)
        pattern = systems.pattern_of(matrix)
        self._analysis = pattern.remembered("qr", lambda: _analysed(op, pattern))
        self.perm = self._analysis.order.copy()
        self._factor(matrix)

    def _factor(self, a: SparseArray) -> None:
        analysis, stacks = self._analysis, []
        pool = _pool(a.data, analysis.value_count)
        for batch in analysis.batches:
            q, r = qr(take(pool, batch.values))
            pool[batch.first_value : batch.first_value + r.size] = r.reshape(-1)
            stacks.append(q)
        self.Q = _Orthogonal(a, analysis, stacks)
        self.R = assembled(analysis.upper, take(pool, analysis.upper_places))
        diagonal = take(self.R.data, analysis.upper.indptr[:-1])
        self._check_rank(diagonal)
        self._sweep = Sweep.of(self.R, diagonal, lower=False)

    def _check_rank(self, diagonal: Tensor) -> None:
        """A column depends on the earlier ones if only rounding of it is left on the diagonal."""
        r, real = self.R, dt.real_dtype(diagonal.dtype)
        ratios = r._like(square(abs(r.data) / take(abs(diagonal), r.indices)))
        rounding = float(np.finfo(real).eps) * (8 + max(self.shape) ** 0.5)
        is_sound = ratios.T @ ones_like(diagonal, dtype=real) < rounding**-2
        if not reductions.all(is_sound).item():
            raise LinAlgError(
                f"{self._op}: the matrix is singular or short of full rank in {diagonal.dtype}, or "
                "is not finite; add rows of a multiple of the identity"
            )

    def _solve(self, b: Tensor, *, transposed: bool) -> Tensor:
        if transposed:
            y = self._sweep.solve(take(b, self._analysis.order, axis=0), transposed=True)
            return conj(self.Q @ conj(y))
        y = self.Q.rmatvec(b) if b.ndim == 1 else self.Q.rmatmat(b)
        return take(self._sweep.solve(y), self._analysis.places, axis=0)


def spqr(A: Any) -> SparseQR:
    """`A[:, perm] == Q @ R`, for a matrix of independent columns. Any other raises.

    `R` is a sparse array, and `Q` a `LinearOperator` with the shape of `A`. The result applies the
    pseudo-inverse, and has `solve(rhs, trans)` for least squares and `refactor(A)` for new values.

    >>> qr = nr.sparse.linalg.spqr(nr.sparse.csr_array([[3.0], [0.0], [4.0]]))
    >>> round(abs(qr.R.data.item()), 4), qr.Q.shape
    (5.0, (3, 1))
    """
    a = systems.two_axes("spqr", A, square=False)
    if a.shape[0] < a.shape[1]:
        raise ShapeError(
            f"spqr: shape {a.shape} has more columns than rows; factor the transpose, or use "
            "spqr_solve"
        )
    return SparseQR("spqr", a)


def spqr_solve(A: Any, b: TensorLike) -> Tensor:
    """The `x` that minimizes `norm(A @ x - b)`, and if `A` is wide the shortest such `x`.

    `b` is a vector or a matrix. A matrix that is short of full rank raises `LinAlgError`.

    >>> a = nr.sparse.csr_array([[1.0, 0.0], [0.0, 2.0], [1.0, 0.0]])
    >>> [round(x, 4) for x in nr.sparse.linalg.spqr_solve(a, [1.0, 2.0, 3.0]).tolist()]
    [2.0, 1.0]
    """
    a, rhs = systems.system("spqr_solve", A, b, square=False)
    if a.shape[0] < a.shape[1]:
        return SparseQR("spqr_solve", a.T).solve(rhs, "T")
    return SparseQR("spqr_solve", a).solve(rhs)
