"""Sums, products and quotients of polynomials. Trailing zeros are dropped, as in NumPy."""

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import NumrpyError
from numrpy.linalg import routines
from numrpy.ops.creation import zeros
from numrpy.ops.decisions import anywhere
from numrpy.ops.joining import concat
from numrpy.ops.rearranging import sliding_window_view
from numrpy.ops.views import flip
from numrpy.polynomial.series import as_series, convolve, padded, trimmed

__all__ = ["polyadd", "polydiv", "polymul", "polysub"]

_BLOCK = 256  # the coefficients of a quotient that one triangular system gives


class ZeroPolynomialError(NumrpyError, ZeroDivisionError):
    """The divisor is 0."""


def _aligned(op: str, c1: TensorLike, c2: TensorLike) -> list[Tensor]:
    series = as_series(op, c1, c2)
    length = max(map(len, series))
    return [c if len(c) == length else padded(c, 0, length - len(c)) for c in series]


def polyadd(c1: TensorLike, c2: TensorLike) -> Tensor:
    """The sum of two polynomials.

    >>> nr.polynomial.polyadd([1, 2, 3], [1, 1]).tolist()
    [2.0, 3.0, 3.0]
    """
    a, b = _aligned("polyadd", c1, c2)
    return trimmed(a + b)


def polysub(c1: TensorLike, c2: TensorLike) -> Tensor:
    """The difference of two polynomials.

    >>> nr.polynomial.polysub([1, 2, 3], [0, 1, 3]).tolist()
    [1.0, 1.0]
    """
    a, b = _aligned("polysub", c1, c2)
    return trimmed(a - b)


def polymul(c1: TensorLike, c2: TensorLike) -> Tensor:
    """The product of two polynomials, summed directly, so that small coefficients stay accurate.

    >>> nr.polynomial.polymul([1, 1], [-1, 1]).tolist()
    [-1.0, 0.0, 1.0]
    """
    return trimmed(convolve(*as_series("polymul", c1, c2)))


def polydiv(c1: TensorLike, c2: TensorLike) -> tuple[Tensor, Tensor]:
    """The quotient and the remainder of two polynomials.

    >>> [each.tolist() for each in nr.polynomial.polydiv([1, 0, 1], [1, 1])]
    [[-1.0, 1.0], [2.0]]
    """
    rest, divisor = as_series("polydiv", c1, c2)
    divisor = trimmed(divisor)
    zero, degree = zeros(1, rest.dtype, device=rest.device), len(divisor) - 1
    if anywhere(divisor[-1:] == 0):
        raise ZeroPolynomialError(
            "polydiv: the divisor is 0; it needs a nonzero coefficient, and under vmap one degree"
        )
    if not degree:
        return trimmed(rest) / divisor, zero
    if len(rest) <= degree:
        return zero, trimmed(rest).copy()
    # Long division is substitution with a triangle of shifted copies of the reversed divisor.
    block = min(_BLOCK, len(rest) - degree)
    leading = flip(divisor)[:block]
    triangle = flip(sliding_window_view(padded(leading, block - 1, block - len(leading)), block), 0)
    parts, length = [], max(len(trimmed(rest)) - degree, 1)
    while (count := min(block, len(rest) - degree)) > 0:
        system = triangle[:count, :count], rest[-count:, None]
        parts.append(routines.solve_triangular(*system, lower=False, unit=False, op=None)[:, 0])
        start = len(rest) - count - degree
        changed = rest[start:-count] - convolve(parts[-1], divisor)[:degree]
        rest = concat([rest[:start], changed])
    return concat(parts[::-1])[:length], trimmed(rest)
