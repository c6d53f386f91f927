"""What factorizations share: each is an operator that applies the inverse of its matrix."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

from numrpy.core.operands import common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import top_tracer
from numrpy.errors import DerivativeError, InvalidValueError
from numrpy.ops import reductions
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg import systems
from numrpy.sparse.linalg.operators import LinearOperator, conj

__all__: list[str] = []


def _constant(op: str, a: SparseArray) -> SparseArray:
    tracer = top_tracer((a.data,))
    if tracer is not None and not tracer.is_idle():
        raise DerivativeError(
            f"{op} has no derivative with respect to the matrix, and cannot be mapped over one; "
            "detach() its data, or use spsolve or spsolve_triangular"
        )
    return a


class Factorization(LinearOperator, ABC):
    _is_capturable = True

    def __init__(self, op: str, a: SparseArray) -> None:
        super().__init__(a.dtype, a.shape[::-1], device=a.device)
        self._op, self._analysed = op, _constant(op, a)._like(a.data)

    @abstractmethod
    def _factor(self, a: SparseArray) -> None:
        """Take these values, with whatever analysis there already is."""

    @abstractmethod
    def _solve(self, b: Tensor, *, transposed: bool) -> Tensor:
        """For a vector or a matrix of at least this dtype."""

    def solve(self, rhs: TensorLike, trans: str = "N") -> Tensor:
        """For a vector or a matrix. `trans` is "N", "T" (the transpose) or "H" (the adjoint)."""
        if trans not in ("N", "T", "H"):
            raise InvalidValueError(f"solve: trans is {trans!r}; give 'N', 'T' or 'H'")
        assert self.dtype is not None
        rows = self.shape[1 if trans == "N" else 0]
        b = systems.right_side("solve", rhs, rows, self._analysed.data, self.dtype)
        if trans == "H":
            return conj(self._solve(conj(b), transposed=True))
        return self._solve(b, transposed=trans == "T")

    def _matmat(self, x: Tensor) -> Tensor:
        return self.solve(x)

    def _rmatmat(self, x: Tensor) -> Tensor:
        return self.solve(x, "H")

    _matvec, _rmatvec = _matmat, _rmatmat

    def refactor(self, A: Any) -> Self:
        """The factorization of a matrix with the same stored entries, from the same analysis."""
        matrix, result = self._same_entries(A), copy.copy(self)
        result.dtype = matrix.dtype
        result._factor(matrix)
        return result

    def _same_entries(self, a: Any) -> SparseArray:
        """A new matrix, stored as the analysed one is."""
        like = self._analysed
        new = systems.two_axes("refactor", a, like.device, square=False)
        common_runtime("refactor", (like.data, new.data))
        new = systems.compressed(new.asformat(like.format))
        is_same = new._structure is like._structure or (
            (new.shape, new.nnz) == (like.shape, like.nnz)
            and reductions.all(new.indptr == like.indptr).item()
            and reductions.all(new.indices == like.indices).item()
        )
        if not is_same:
            raise InvalidValueError(
                f"refactor: a matrix of shape {new.shape} with {new.nnz} values does not store the "
                f"entries that were analysed (shape {like.shape}, {like.nnz} values); call "
                f"{self._op} again"
            )
        return _constant("refactor", like._like(new.data))
