"""Incomplete factorizations, as preconditioners."""

from __future__ import annotations

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError
from numrpy.linalg.status import LinAlgError
from numrpy.ops import reductions, views
from numrpy.ops.elementary import sqrt
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.logic import isfinite
from numrpy.ops.reductions import argmin
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.elimination import Elimination, Factors
from numrpy.sparse.linalg.factorization import Factorization
from numrpy.sparse.linalg.operators import conj
from numrpy.sparse.linalg.triangular import Sweep
from numrpy.sparse.structure import Pattern

__all__ = ["ic0", "ilu0", "iluk"]


def _filled(pattern: Any, level: int) -> Any:
    """With the fill up to `level`: entries of levels p and q make one of level p + q + 1."""
    from scipy import sparse

    lowers, uppers, newest, last_grown = [], [], pattern, 0
    for reached in range(1, level + 1):
        if reached > 2 * last_grown + 1:  # no pair is left that could make more
            break
        lowers.append(sparse.tril(newest, -1, "csr"))
        uppers.append(sparse.triu(newest, 1, "csr"))
        products = (left @ right for left, right in zip(lowers, uppers[::-1], strict=True))
        newest = sum(products, sparse.csr_array(pattern.shape, dtype=bool)) > pattern
        pattern, last_grown = pattern + newest, reached if newest.nnz else last_grown
    return pattern


def _lu_analysis(pattern: Pattern, level: int) -> Elimination:
    host = systems.host_pattern(pattern)
    rows = levels.rows_of(host.indptr)
    return Elimination(pattern.indices.runtime, _filled(host, level), rows, host.indices)


def _cholesky_analysis(pattern: Pattern) -> tuple[Elimination, Tensor, Tensor]:
    """For the lower triangle and its mirror image, with the entries that each of those takes."""
    from scipy.sparse import csr_array

    runtime, (indptr, columns) = pattern.indices.runtime, levels.host_indices(pattern)
    rows = levels.rows_of(indptr)
    kept, mirrored = np.flatnonzero(columns <= rows), np.flatnonzero(columns < rows)
    i = np.concatenate([rows[kept], columns[mirrored]])
    j = np.concatenate([columns[kept], rows[mirrored]])
    filled = csr_array((np.ones(i.size, bool), (i, j)), pattern.shape)
    elimination = Elimination(runtime, filled, i, j)
    return elimination, levels.uploaded(runtime, kept), levels.uploaded(runtime, mirrored)


class Incomplete(Factorization):
    """Applies the inverse of `L @ U`. Both are sparse arrays, L in CSR and U in CSC."""

    def __init__(self, op: str, a: Any, level: int) -> None:
        matrix = systems.compressed(systems.two_axes(op, a, square=True).tocsr())
        super().__init__(op, matrix)
        self._level = level
        self._factor(matrix)

    def _factor(self, a: SparseArray) -> None:
        pattern = systems.pattern_of(a)
        analysis = pattern.remembered(
            ("ilu", self._level), lambda: _lu_analysis(pattern, self._level)
        )
        self.L, self.U, pivots = factors = analysis.factors(a.data)
        self._check(factors, pivots != 0, "zero")
        self._sweeps = Sweep.of(self.L, None, lower=True), Sweep.of(self.U, pivots, lower=False)

    def _check(self, factors: Factors, is_sound: Tensor, fault: str) -> None:
        lower, upper, pivots = factors
        if (reductions.all(is_sound) & systems.all_finite(lower.data, upper.data)).item():
            return
        is_sound = is_sound & isfinite(pivots)
        row = argmin(is_sound.astype(dt.int32)).item()
        what = "an entry" if is_sound[row].item() else f"the pivot of row {row}"
        raise LinAlgError(
            f"{self._op}: the factorization broke down, since {what} is {fault} or not finite; "
            "add a multiple of the identity to the matrix, or use splu, which pivots"
        )

    @property
    def nnz(self) -> int:
        """Of `L` and `U` together."""
        return self.L.nnz + self.U.nnz

    def _solve(self, b: Tensor, *, transposed: bool) -> Tensor:
        first, second = self._sweeps[::-1] if transposed else self._sweeps
        return second.solve(first.solve(b, transposed=transposed), transposed=transposed)


class IncompleteCholesky(Incomplete):
    def _factor(self, a: SparseArray) -> None:
        pattern = systems.pattern_of(a)
        analysis, kept, mirrored = pattern.remembered("ic", lambda: _cholesky_analysis(pattern))
        factors = analysis.factors(concat([take(a.data, kept), conj(take(a.data, mirrored))]))
        unit, pivots = factors.lower, views.real(factors.pivots)
        self._check(factors, pivots > 0, "not positive")
        roots = sqrt(pivots)
        self.L = unit._like(unit.data * take(roots, unit.indices))
        self.U = self.L.T._like(conj(self.L.data))
        self._sweeps = (
            Sweep.of(unit, None, lower=True),
            Sweep.of(factors.upper, pivots, lower=False),
        )


def iluk(A: Any, k: int = 1) -> Incomplete:
    """Incomplete LU that keeps the fill of levels up to `k`: `L @ U` equals `A` on that pattern.

    The result is a `LinearOperator` that applies the inverse, with `L`, `U`, `solve(rhs, trans)`
    and `refactor(A)`. The pattern is analysed on the host. A zero pivot raises `LinAlgError`.

    >>> a = nr.sparse.csr_array([[4.0, 1.0, 1.0], [1.0, 4.0, 0.0], [1.0, 0.0, 4.0]])
    >>> nr.sparse.linalg.iluk(a, 0).L.nnz, nr.sparse.linalg.iluk(a, 1).L.nnz
    (5, 6)
    """
    level = layout.as_int("iluk", "k", k)
    if level < 0:
        raise InvalidValueError(f"iluk: k is {level}; give a level of fill of 0 or more")
    return Incomplete("iluk", A, level)


def ilu0(A: Any) -> Incomplete:
    """Incomplete LU on the stored entries of `A` and its diagonal. See `iluk`.

    >>> m = nr.sparse.linalg.ilu0(nr.sparse.csr_array([[2.0, 1.0], [4.0, 6.0]]))
    >>> m.U.toarray().tolist(), (m @ [3.0, 10.0]).tolist()
    ([[2.0, 1.0], [0.0, 4.0]], [1.0, 1.0])
    """
    return Incomplete("ilu0", A, 0)


def ic0(A: Any) -> Incomplete:
    """Incomplete Cholesky of a Hermitian matrix, of which only the lower triangle is read.

    `U` is the adjoint of `L`, and `L @ U` equals `A` on its pattern. A pivot that is not positive
    raises `LinAlgError`. The result is used like that of `iluk`.

    >>> m = nr.sparse.linalg.ic0(nr.sparse.csr_array([[4.0, 2.0], [2.0, 10.0]]))
    >>> nr.round(m.L.toarray(), 4).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    return IncompleteCholesky("ic0", A, 0)
