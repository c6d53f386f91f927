"""LU, Cholesky and QR, and the determinants that LU gives."""

import math
from typing import Literal, NamedTuple, overload

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg import routines
from numrpy.linalg.arguments import inexact, one_of, square_shape
from numrpy.ops import arithmetic, elementary
from numrpy.ops.creation import arange
from numrpy.ops.diagonals import diagonal
from numrpy.ops.selection import where

__all__ = ["cho_factor", "cholesky", "det", "lu_factor", "qr", "slogdet"]


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def lu_factor(a: TensorLike) -> tuple[Tensor, Tensor]:
    """LU with partial pivoting: both factors in one matrix, and the row swapped with each row.

    L's unit diagonal is left out. A singular matrix has factors too, which `lu_solve` refuses.

    >>> lu, pivots = nr.linalg.lu_factor([[1.0, 2.0], [2.0, 2.0]])
    >>> lu.tolist(), pivots.tolist()
    ([[2.0, 2.0], [0.5, 1.0]], [1, 1])
    """
    return routines.lu(*inexact("lu_factor", a))  # type: ignore[no-any-return]


def cholesky(x: TensorLike, /, *, upper: bool = False) -> Tensor:
    """The lower triangle `L` with `x == L @ L.conj().mT`, or with `upper` its adjoint.

    Only that triangle of `x` is read. It raises `LinAlgError` unless `x` is positive definite.

    >>> nr.linalg.cholesky([[4.0, 2.0], [2.0, 10.0]]).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    (a,) = inexact("cholesky", x)
    square_shape("cholesky", a)
    factor: Tensor = routines.cholesky(a.mT).mT if upper else routines.cholesky(a)
    return factor


def cho_factor(a: TensorLike, lower: bool = False) -> tuple[Tensor, bool]:
    """`cholesky`, as the pair that `cho_solve` takes.

    >>> nr.linalg.cho_factor([[4.0]])
    (Tensor([[2.]], dtype=float64, device='cpu'), False)
    """
    return cholesky(a, upper=not lower), bool(lower)


@overload
def qr(x: TensorLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: TensorLike, /, mode: Literal["r"]) -> Tensor: ...
@overload
def qr(x: TensorLike, /, mode: Literal["raw"]) -> tuple[Tensor, Tensor]: ...
def qr(x: TensorLike, /, mode: str = "reduced") -> QRResult | Tensor | tuple[Tensor, Tensor]:
    """`Q` with orthonormal columns and upper triangular `R`, with `x == Q @ R`.

    For an m-by-n matrix, Q has min(m, n) columns, or m if `mode` is "complete". "r" gives R alone,
    and "raw" the Householder vectors and their factors, as NumPy lays them out.

    >>> q, r = nr.linalg.qr([[3.0], [4.0]])
    >>> q.shape, r.tolist()
    ((2, 1), [[-5.0]])
    """
    mode = one_of("qr", "mode", mode, ("reduced", "complete", "r", "raw"))
    results = routines.qr(*inexact("qr", x), mode=mode)
    return results if mode in ("r", "raw") else QRResult(*results)


def det(x: TensorLike, /) -> Tensor:
    """The determinant. `slogdet` serves where it would overflow or underflow.

    >>> nr.linalg.det([[1.0, 2.0], [3.0, 4.0]]).round(9).item()
    -2.0
    """
    return routines.det(*inexact("det", x))  # type: ignore[no-any-return]


def slogdet(x: TensorLike, /) -> SlogdetResult:
    """The determinant's sign and the logarithm of its magnitude: 0 and -inf if it is singular.

    >>> sign, logarithm = nr.linalg.slogdet([[0.0, 1.0], [1.0, 0.0]])
    >>> sign.item(), logarithm.item()
    (-1.0, 0.0)
    """
    return SlogdetResult(*routines.slogdet(*inexact("slogdet", x)))


def _signed_pivots(a: Tensor) -> Tensor:
    """Numbers whose product is the determinant."""
    factors, swaps = routines.lu(a)
    pivots = diagonal(factors, 0, -2, -1)
    return where(swaps == arange(a.shape[-1], dtype=dt.int32, device=a.device), pivots, -pivots)


def _sign_of_product(pivots: Tensor) -> Tensor:
    sign = arithmetic.sign(pivots).prod(-1)
    # Rounding moves a long complex product off the unit circle. Adding 0 clears a zero's sign.
    return (arithmetic.sign(sign) if sign.dtype in dt.COMPLEX else sign) + 0


def slogdet_by_lu(a: Tensor) -> tuple[Tensor, Tensor]:
    pivots = _signed_pivots(a)
    return _sign_of_product(pivots), elementary.log(abs(pivots)).sum(-1)


def det_by_lu(a: Tensor) -> Tensor:
    """The plain product, unless some part of it might leave the dtype's range."""
    pivots = _signed_pivots(a)
    logarithms = elementary.log(abs(pivots))
    is_safe = abs(logarithms).sum(-1) < 0.9 * math.log(dt.largest(logarithms.dtype))
    by_logarithms = _sign_of_product(pivots) * elementary.exp(logarithms.sum(-1))
    return where(is_safe, pivots.prod(-1), by_logarithms)


routines.det.decomposition = det_by_lu
routines.slogdet.decomposition = slogdet_by_lu  # type: ignore[assignment]
