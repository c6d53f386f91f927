"""What factorizations share: each is an operator that applies the inverse of its matrix."""

from abc import ABC, abstractmethod
from typing import Any

import numrpy as nr
from numrpy.core.operands import common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg import systems
from numrpy.sparse.linalg.operators import LinearOperator, conj

__all__: list[str] = []


class Factorization(LinearOperator, ABC):
    def __init__(self, op: str, a: SparseArray) -> None:
        super().__init__(a.dtype, a.shape[::-1], device=a.device)
        self._op, self._analysed = op, a._like(a.data)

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

    def _same_entries(self, a: Any) -> SparseArray:
        """A new matrix, stored as the analysed one is."""
        like = self._analysed
        new = systems.two_axes("refactor", a, like.device, square=False)
        common_runtime("refactor", (like.data, new.data))
        new = systems.compressed(new.asformat(like.format))
        is_same = new._structure is like._structure or (
            (new.shape, new.nnz) == (like.shape, like.nnz)
            and (nr.all(new.indptr == like.indptr) & nr.all(new.indices == like.indices)).item()
        )
        if not is_same:
            raise InvalidValueError(
                f"refactor: a matrix of shape {new.shape} with {new.nnz} values does not store the "
                f"entries that were analysed (shape {like.shape}, {like.nnz} values); call "
                f"{self._op} again"
            )
        return like._like(new.data)
