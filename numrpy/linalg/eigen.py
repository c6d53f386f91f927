"""Eigenvalues and eigenvectors, of Hermitian matrices and of general ones."""

from typing import Literal, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg.arguments import fresh, inexact, one_of, square_shape
from numrpy.linalg.routines import MatrixRoutine

__all__ = ["eig", "eigh", "eigvals", "eigvalsh"]


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class Eigenproblem(MatrixRoutine):
    def __init__(self, name: str, *, hermitian: bool, vectors: bool) -> None:
        super().__init__(name)
        self.hermitian, self.vectors = hermitian, vectors

    def outcome(self, runtime: Runtime, x: Spec, **params: str) -> Outcome:
        square_shape(self.label, x)
        dtype = x.dtype if self.hermitian else dt.complex_dtype(x.dtype)
        values = fresh(x, x.shape[:-1], dt.real_dtype(dtype) if self.hermitian else dtype)
        return Outcome(x.dtype, (values, fresh(x, x.shape, dtype)) if self.vectors else (values,))


_eigh = Eigenproblem("linalg.eigh", hermitian=True, vectors=True)
_eigvalsh = Eigenproblem("linalg.eigvalsh", hermitian=True, vectors=False)
_eig = Eigenproblem("linalg.eig", hermitian=False, vectors=True)
_eigvals = Eigenproblem("linalg.eigvals", hermitian=False, vectors=False)


def _triangle(op: str, name: str) -> str:
    return one_of(op, "UPLO", name.upper() if isinstance(name, str) else name, ("L", "U"))


def eigh(x: TensorLike, /, UPLO: Literal["L", "U"] = "L") -> EigResult:
    """The ascending eigenvalues of a Hermitian matrix, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or with `UPLO="U"` the upper one.

    >>> nr.linalg.eigh([[2.0, 1.0], [1.0, 2.0]]).eigenvalues.tolist()
    [1.0, 3.0]
    """
    return EigResult(*_eigh(*inexact("eigh", x), UPLO=_triangle("eigh", UPLO)))


def eigvalsh(x: TensorLike, /, UPLO: Literal["L", "U"] = "L") -> Tensor:
    """The eigenvalues of `eigh` alone.

    >>> nr.linalg.eigvalsh([[2.0, 0.0], [0.0, -1.0]]).tolist()
    [-1.0, 2.0]
    """
    values: Tensor = _eigvalsh(*inexact("eigvalsh", x), UPLO=_triangle("eigvalsh", UPLO))
    return values


def eig(x: TensorLike, /) -> EigResult:
    """The eigenvalues, in no set order, and eigenvectors of length 1 as columns. Both are complex.

    Those of a real matrix are real or come in exact conjugate pairs, the upper one first. A
    defective matrix has nearly parallel eigenvectors; `schur` gives it an orthonormal basis.

    >>> nr.linalg.eig([[0.0, -1.0], [1.0, 0.0]]).eigenvalues.imag.tolist()
    [1.0, -1.0]
    """
    return EigResult(*_eig(*inexact("eig", x)))


def eigvals(x: TensorLike, /) -> Tensor:
    """The eigenvalues of `eig` alone.

    >>> nr.linalg.eigvals([[2.0, 5.0], [0.0, 3.0]]).tolist()
    [(2+0j), (3+0j)]
    """
    values: Tensor = _eigvals(*inexact("eigvals", x))
    return values
