"""A few eigenvalues and eigenvectors, with the spectral transformations of SciPy's functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import Device
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError
from numrpy.linalg.arguments import one_of
from numrpy.linalg.factorizations import lu_factor
from numrpy.linalg.status import LinAlgError
from numrpy.linalg.systems import lu_solve
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops import polar, reductions
from numrpy.ops.creation import arange, empty
from numrpy.ops.elementary import sin, sqrt
from numrpy.ops.gather import take
from numrpy.ops.inspection import finfo, result_type
from numrpy.ops.selection import minimum
from numrpy.ops.sorting import argsort
from numrpy.ops.views import imag, real
from numrpy.random.generator import default_rng
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.construction import eye_array
from numrpy.sparse.linalg.arnoldi import Arnoldi, ArpackError, ArpackNoConvergence, Search
from numrpy.sparse.linalg.lu import splu
from numrpy.sparse.linalg.operators import Apply, Functions, LinearOperator, MatrixOperator, conj
from numrpy.sparse.linalg.problem import (
    Callback,
    callback_of,
    count_of,
    device_of,
    may_capture,
    real_of,
    square_operator,
    tolerance_of,
    vector_of,
    working_dtype,
)
from numrpy.sparse.linalg.restarted import gmres
from numrpy.sparse.linalg.ritz import GeneralRitz, Ritz, hermitian_ritz
from numrpy.sparse.linalg.vectors import length

__all__ = ["eigs", "eigsh"]


def _from_both_ends(values: Tensor) -> Tensor:
    """The largest, the smallest, the second largest, and so on."""
    places = arange(values.size, device=values.device)
    return minimum(2 * places + 1, 2 * (values.size - 1 - places))


BY_MAGNITUDE: dict[str, Apply] = {"LM": lambda x: -abs(x), "SM": abs}
_HERMITIAN_RANKS = BY_MAGNITUDE | {"LA": lambda x: -x, "SA": lambda x: x, "BE": _from_both_ends}
_COMPLEX_RANKS = BY_MAGNITUDE | {
    "LR": lambda x: -x.real,
    "SR": lambda x: x.real,
    "LI": lambda x: -x.imag,
    "SI": lambda x: x.imag,
}
_REAL_RANKS = _COMPLEX_RANKS | {"LI": lambda x: -abs(x.imag), "SI": lambda x: abs(x.imag)}


def gain_of(apply: Apply, size: int, dtype: dt.DType, device: Device) -> Tensor:
    """A rough norm of an operator, from one product."""
    probe = sin(arange(1, size + 1, device=device).astype(dtype))
    return length(apply(probe)) / length(probe)  # type: ignore[no-any-return]


class Pencil:
    """The checked arguments of `A x = λ M x`."""

    def __init__(
        self, op: str, matrices: tuple[Any, Any, Any, Any], sigma: Any, v0: Any, tol: float
    ) -> None:
        self.op, self.device = op, device_of(op, *matrices, v0)
        self.A = square_operator(op, "A", matrices[0], self.device)
        self.size, self._is_inverse = self.A.shape[0], sigma is not None
        self.M, self.Minv, self.OPinv = (
            square_operator(op, name, x, self.device, self.size)
            for name, x in zip(("M", "Minv", "OPinv"), matrices[1:], strict=True)
        )
        if self.Minv and (sigma is not None or not self.M):
            raise InvalidValueError(f"{op}: Minv is for an M without sigma; omit it")
        if self.OPinv and sigma is None:
            raise InvalidValueError(f"{op}: OPinv is for a sigma; give one, or omit OPinv")
        self.dtype = working_dtype(self.device, self.A, self.M)
        self.v0 = None if v0 is None else vector_of(op, "v0", v0, self.device, self.size)
        if self.v0 is not None and not dt.casts_within_kind(self.v0.dtype, self.dtype):
            raise InvalidValueError(f"{op}: v0 is complex and A is not; pass a real vector")
        self.tol = max(tolerance_of(op, "tol", tol), float(finfo(self.dtype).eps))

    def _inverse(self, operator: LinearOperator) -> LinearOperator:
        """By LU factors where the entries are known, and else by iterating."""
        matrix = operator.A if isinstance(operator, MatrixOperator) else None
        solve: Apply
        if isinstance(matrix, SparseArray):
            return splu(matrix)
        if matrix is not None:
            solve = partial(lu_solve, lu_factor(matrix))
        else:
            solve = partial(self._iterated, operator)
        return Functions(operator.shape, solve, dtype=operator.dtype)

    def _iterated(self, operator: LinearOperator, b: Tensor) -> Tensor:
        rtol = max(self.tol, 100 * self.size**0.5 * float(finfo(self.dtype).eps))
        x, info = gmres(operator, b, rtol=rtol, restart=50, maxiter=max(self.size // 5, 20))
        if info:
            raise ArpackError(f"{self.op}: gmres could not invert an operator; pass OPinv or Minv")
        return x

    def _shifted(self, sigma: complex) -> LinearOperator:
        dtype = result_type(self.dtype, sigma)
        m = self.M or MatrixOperator(eye_array(self.size, device=self.device, dtype=dtype))
        if isinstance(self.A, MatrixOperator) and isinstance(m, MatrixOperator):
            return MatrixOperator(self.A.A.astype(dtype) - m.A.astype(dtype) * sigma)
        return self.A - m * sigma  # type: ignore[no-any-return]

    def transformed(self, sigma: complex | None, numerator: Any) -> LinearOperator:
        """`M⁻¹ A` without `sigma`, and otherwise `(A - sigma M)⁻¹` times `numerator`, if any."""
        if sigma is None:
            return (self.Minv or self._inverse(self._typed_m())) @ self.A if self.M else self.A  # type: ignore[no-any-return]
        try:
            inverse = self.OPinv or self._inverse(self._shifted(sigma))
        except LinAlgError as error:
            raise LinAlgError(
                f"{self.op}: the matrix is singular or not finite when shifted by sigma={sigma}; "
                "if that is an eigenvalue, move sigma a little"
            ) from error
        return inverse @ numerator if numerator else inverse

    def _typed_m(self) -> LinearOperator:
        is_matrix = isinstance(self.M, MatrixOperator)
        return MatrixOperator(self.M.A.astype(self.dtype)) if is_matrix else self.M

    def solve(
        self,
        operators: tuple[LinearOperator, LinearOperator | None],
        sizes: tuple[Any, Any, Any],
        rng: Any,
        ritz_of: Callable[[Tensor, Apply], Ritz],
        rank: Apply,
        finish: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
        callback: Callback,
        *,
        sharpens: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """`operators` are the one to iterate and the metric. `finish` undoes the transformation."""
        op, size, watch = self.op, self.size, callback_of(self.op, callback)
        count, maxiter = (
            count_of(op, "k", sizes[0], 6),
            count_of(op, "maxiter", sizes[2], 10 * size),
        )
        if count > size:
            raise InvalidValueError(f"{op}: k is {count}; there are only {size} values")
        least = min(count + (2 if op == "eigs" else 1), size)
        width = min(count_of(op, "ncv", sizes[1], max(2 * count + 1, 20), least), size)
        if isinstance(rng, np.random.Generator | np.random.RandomState):
            rng = int.from_bytes(rng.bytes(8))
        generator = default_rng(0 if rng is None else rng, device=self.device)

        def draw() -> Tensor:
            return (generator.random(size, dtype=dt.float32) - 0.5).astype(self.dtype)

        operator = operators[0]._state_product_in(self.dtype, self.device)
        metric = operators[1] and operators[1]._product_in(self.dtype)
        captures = may_capture(self.device, *operators)
        none = empty((0, size), self.dtype, device=self.device)
        arnoldi = Arnoldi(
            op, operator, metric, draw, captures, ritz_of, self._is_inverse, sharpens, none
        )
        start = draw() if self.v0 is None else self.v0.astype(self.dtype)
        report = None if watch is None else lambda *pairs: watch(finish(*pairs)[0])
        found = arnoldi.solve(start, Search(count, width, maxiter, self.tol, rank, report))
        values, vectors = finish(found.values, found.vectors)
        if not found.is_complete:
            raise ArpackNoConvergence(
                f"{op}: {values.size} of {count} eigenvectors converged in {maxiter} restarts; "
                "raise maxiter, ncv or tol, or give a sigma near the wanted values",
                values,
                vectors,
            )
        return values, vectors


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
    *,
    callback: Callback = None,
) -> Any:
    """`k` ascending eigenvalues of `A x = λ M x`, and eigenvectors as columns, for a Hermitian `A`.

    `which` takes the largest or smallest by magnitude ("LM", "SM") or by value ("LA", "SA"), or
    both ends ("BE"). With `sigma` it refers to `1 / (λ - sigma)`, so "LM" finds the nearest. For
    the `mode` "buckling" the numerator is `λ`, and for "cayley" it is `λ + sigma`. `callback`,
    which SciPy lacks, gets the `k` values as they stand at each restart.

    >>> a = nr.sparse.csr_array([[2.0, 1.0, 0.0], [1.0, 2.0, 0.0], [0.0, 0.0, 7.0]])
    >>> nr.sparse.linalg.eigsh(a, k=2)[0].round(3).tolist()
    [3.0, 7.0]
    """
    pencil = Pencil("eigsh", (A, M, Minv, OPinv), sigma, v0, tol)
    rank = _HERMITIAN_RANKS[one_of("eigsh", "which", which, tuple(_HERMITIAN_RANKS))]
    mode = one_of("eigsh", "mode", mode, ("normal", "buckling", "cayley"))
    shift = None if sigma is None else real_of("eigsh", "sigma", sigma)
    if mode != "normal" and not shift:
        raise InvalidValueError(f"eigsh: mode {mode!r} needs a sigma other than 0")
    metric = pencil.A if mode == "buckling" else pencil.M
    operator = pencil.transformed(shift, metric)
    if mode == "cayley":
        operator = operator**0 + operator * (2 * shift)  # type: ignore[operator]

    def finish(values: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        if shift is not None and mode == "normal":
            values = shift + 1 / values
        elif shift is not None:
            values = shift * (values + (mode == "cayley")) / (values - 1)
        order = argsort(values)
        return take(values, order), take(vectors, order, axis=1)

    # The last product is safe where every larger value is wanted too, and needed for a singular M.
    sharpens = shift is not None and (which == "LM" or (bool(pencil.M) and mode == "normal"))
    sizes = k, ncv, maxiter
    pairs = pencil.solve(
        (operator, metric), sizes, rng, hermitian_ritz, rank, finish, callback, sharpens=sharpens
    )
    return pairs if return_eigenvectors else pairs[0]


def _times(operator: LinearOperator | None, vectors: Tensor, is_real: bool) -> Tensor:
    """A real operator's function is never given a complex tensor."""
    if operator is None:
        return vectors
    if is_real:
        return polar.complex(operator.matmat(vectors.real), operator.matmat(vectors.imag))
    return operator.matmat(vectors)


def _require_eigenpairs(pencil: Pencil, values: Tensor, vectors: Tensor) -> None:
    """One part of a complex inverse can give two eigenvalues one image, and mix their vectors."""
    images = _times(pencil.M, vectors, is_real=True) * values
    errors = vector_norm(_times(pencil.A, vectors, is_real=True) - images, axis=0)
    gain = gain_of(pencil.A.matvec, pencil.size, pencil.dtype, pencil.device)
    sizes = gain * vector_norm(vectors, axis=0) + vector_norm(images, axis=0)
    allowed = max(10 * pencil.tol, float(finfo(pencil.dtype).eps) ** (1 / 3))
    if (errors > allowed * sizes).any().item():
        raise ArpackError(
            "eigs: for a real A, this complex sigma and OPpart cannot tell two eigenvalues apart; "
            "make A complex, or move sigma"
        )


def eigs(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: complex | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    OPpart: str | None = None,
    rng: Any = None,
    *,
    callback: Callback = None,
) -> Any:
    """As `eigsh` for any square `A`. The results are complex, and in no set order.

    `which` takes the largest or smallest by magnitude ("LM", "SM"), real part ("LR", "SR") or
    imaginary part ("LI", "SI"), which for a real `A` counts without its sign. For a real `A` and a
    complex `sigma`, `OPpart` chooses the real ("r") or imaginary ("i") part of the shifted inverse.

    >>> a = nr.sparse.csr_array([[1.0, 5.0, 0.0], [0.0, 2.0, 5.0], [0.0, 0.0, 7.0]])
    >>> nr.sparse.linalg.eigs(a, k=1)[0].real.round(3).tolist()
    [7.0]
    """
    pencil = Pencil("eigs", (A, M, Minv, OPinv), sigma, v0, tol)
    is_real = pencil.dtype not in dt.COMPLEX
    ranks = _REAL_RANKS if is_real else _COMPLEX_RANKS
    rank = ranks[one_of("eigs", "which", which, tuple(ranks))]
    part = one_of("eigs", "OPpart", OPpart and OPpart.lower(), (None, "r", "i"))
    shift = None if sigma is None else complex(sigma)
    takes_part = is_real and shift is not None and shift.imag != 0
    if part and not takes_part and (part == "i" or shift is None or not is_real):
        raise InvalidValueError("eigs: OPpart is for a real A and a complex sigma; omit it")
    operator = whole = pencil.transformed(
        shift if shift is None or shift.imag else shift.real, pencil.M
    )
    if takes_part:
        chosen = imag if part == "i" else real
        operator = Functions(whole.shape, lambda x: chosen(whole @ x))

    def finish(values: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        if pencil.M is None and not takes_part:
            return values if shift is None else shift + 1 / values, vectors
        masses = reductions.sum(conj(vectors) * _times(pencil.M, vectors, is_real), axis=0)
        if takes_part:
            values = (
                reductions.sum(conj(vectors) * _times(pencil.A, vectors, is_real), axis=0) / masses
            )
        elif shift is not None:
            values = shift + 1 / values
        return values, vectors / sqrt(abs(masses))

    pairs = pencil.solve(
        (operator, None), (k, ncv, maxiter), rng, GeneralRitz(), rank, finish, callback
    )
    if takes_part:
        _require_eigenpairs(pencil, *pairs)
    return pairs if return_eigenvectors else pairs[0]
