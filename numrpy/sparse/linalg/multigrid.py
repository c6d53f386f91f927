"""Algebraic multigrid: a hierarchy of Galerkin operators, and the V-cycle over it."""

from __future__ import annotations

from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError
from numrpy.linalg.singular import svd
from numrpy.linalg.status import LinAlgError
from numrpy.ops import arithmetic
from numrpy.ops.arithmetic import subtract
from numrpy.ops.elementary import sqrt
from numrpy.ops.inspection import finfo
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import where
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg.coarsening import interpolation, row_sums
from numrpy.sparse.linalg.operators import LinearOperator, conj
from numrpy.sparse.linalg.problem import (
    count_of,
    device_of,
    entries_of,
    nonzero_diagonal,
    square_operator,
    tolerance_of,
    working_dtype,
)
from numrpy.sparse.linalg.vectors import inverse, plus_scaled

__all__ = ["amg"]

_MOST_DENSE = 32  # rows of a coarsest matrix, which is inverted
_MOST_ENTRIES = 6  # of all levels, in units of the first's
# Rows are scaled by their 1-norms, so the eigenvalues are at most 1. These are the reciprocals of
# the roots of Chebyshev's polynomial of degree 2 on [1/4, 1], the part that smoothing must damp.
_SWEEPS = tuple(1 / (0.625 + sign * 0.375 * 0.5**0.5) for sign in (1, -1))


class Level(NamedTuple):
    matrix: SparseArray
    weights: tuple[Tensor, ...]  # of the residual, in each of Jacobi's sweeps
    interpolation: SparseArray | None  # real, from the next level
    restriction: SparseArray | None

    def adjoint(self) -> Level:
        turned = self.matrix.T.tocsr()
        weights = tuple(map(conj, self.weights))
        return self._replace(matrix=turned._like(conj(turned.data)), weights=weights)


class Multigrid(LinearOperator):
    """One V-cycle. It smooths alike on the way down and up, so it is Hermitian if the matrix is."""

    _is_capturable = True

    def __init__(self, matrix: SparseArray, levels: list[Level], coarsest: Tensor | None) -> None:
        super().__init__(matrix.dtype, matrix.shape, device=matrix.device)
        self._matrix, self._levels, self._coarsest = matrix, levels, coarsest
        self._turned: Multigrid | None = None

    def _cycle(self, depth: int, b: Tensor) -> Tensor:
        if depth == len(self._levels):
            return self._coarsest @ b
        matrix, weights, up, down = self._levels[depth]
        x = weights[0] * b

        def residual() -> Tensor:
            image = matrix @ x
            return subtract(b, image, out=image)

        for each in weights[1:]:
            plus_scaled(x, each, residual(), out=x)
        if up is not None and down is not None:
            x += up @ self._cycle(depth + 1, down @ residual())
        for each in reversed(weights):
            plus_scaled(x, each, residual(), out=x)
        return x

    def _matvec(self, x: Tensor) -> Tensor:
        dtype = dt.promote_pair(self._matrix.dtype, x.dtype)
        return self._cycle(0, x.reshape(-1).astype(dtype, copy=False))

    def _adjoint(self) -> LinearOperator:
        if self._turned is None:
            coarsest = None if self._coarsest is None else conj(self._coarsest.T)
            self._turned = Multigrid(self._matrix, [x.adjoint() for x in self._levels], coarsest)
        return self._turned


def _level(matrix: SparseArray, up: SparseArray | None) -> Level:
    weights = conj(arithmetic.sign(matrix.diagonal())) * inverse(row_sums(matrix, abs(matrix.data)))
    up = None if up is None else up._like(up.data.astype(matrix.dtype, copy=False))
    down = None if up is None else up.T.tocsr()
    return Level(matrix, tuple(sweep * weights for sweep in _SWEEPS), up, down)


def _pseudoinverse(matrix: SparseArray, sizes: Tensor) -> Tensor:
    """`sizes` are those of the terms that each row sums, so what cancelled is known for noise."""
    scales: Tensor = inverse(sqrt(sizes))
    u, s, vh = svd(scales[:, None] * matrix.toarray() * scales)
    kept = where(s > 4 * float(finfo(s.dtype).eps), s, 0)
    return scales[:, None] * conj((u * inverse(kept) @ vh).T) * scales


def amg(A: Any, *, theta: float = 0.25, max_levels: int = 25) -> LinearOperator:
    """One V-cycle of algebraic multigrid, to precondition a matrix like an elliptic equation's.

    An entry is a strong connection if it has the opposite sign to the diagonal, and at least
    `theta` times the size of its row's largest such. If `A` is positive definite, so is the result.

    >>> a = nr.sparse.csr_array([[2.0, -1.0], [-1.0, 2.0]])
    >>> nr.sparse.linalg.cg(a, [0.0, 3.0], M=nr.sparse.linalg.amg(a))[0].round(3).tolist()
    [1.0, 2.0]
    """
    device = device_of("amg", A)
    matrix = entries_of("amg", A, device)
    dtype = working_dtype(device, square_operator("amg", "A", matrix, device))
    most = count_of("amg", "max_levels", max_levels, 25)
    if tolerance_of("amg", "theta", theta) > 1:
        raise InvalidValueError(f"amg: theta is {theta}; it must be from 0 to 1")
    matrix = finest = matrix._canonical().astype(dtype)
    if not isfinite(matrix.data).all().item():
        raise LinAlgError("amg: the matrix holds a NaN or an infinity; remove those first")
    nonzero_diagonal("amg", matrix)
    levels: list[Level] = []
    sizes, room = row_sums(matrix, abs(matrix.data)), (_MOST_ENTRIES - 1) * matrix.nnz
    while matrix.shape[0] > _MOST_DENSE:
        up = interpolation(matrix, float(theta)) if len(levels) + 1 < most and room > 0 else None
        level = _level(matrix, up)
        levels.append(level)
        if up is None or level.restriction is None:
            return Multigrid(finest, levels, None)
        matrix = (level.restriction @ (matrix @ level.interpolation))._canonical()
        sizes, room = (
            level.restriction._like(abs(level.restriction.data)) @ sizes,
            room - matrix.nnz,
        )
    return Multigrid(finest, levels, _pseudoinverse(matrix, sizes))
