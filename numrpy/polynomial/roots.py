"""From coefficients to roots, and back."""

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.layout import next_power_of_two
from numrpy.linalg.arguments import inexact
from numrpy.linalg.eigen import eigvals
from numrpy.linalg.status import LinAlgError
from numrpy.ops.creation import eye, ones
from numrpy.ops.decisions import anywhere
from numrpy.ops.joining import concat, stack, with_rank
from numrpy.ops.logic import isfinite
from numrpy.ops.polar import angle
from numrpy.ops.sorting import argsort, sort
from numrpy.ops.views import flip
from numrpy.polynomial.series import as_series, convolve, padded, trimmed

__all__ = ["polyfromroots", "polyroots"]


def polyroots(c: TensorLike) -> Tensor:
    """The companion matrix's sorted eigenvalues. The dtype is real if they and `c` all are.

    >>> nr.polynomial.polyroots([2, -3, 1]).round(9).tolist()
    [1.0, 2.0]
    """
    series = trimmed(*as_series("polyroots", c))
    degree, monic = len(series) - 1, -series[:-1] / series[-1:]
    if degree < 2:
        return monic
    if anywhere(~isfinite(monic)):
        raise LinAlgError(
            "polyroots: dividing by the last coefficient leaves a NaN or an infinity; remove "
            "those, or drop a last coefficient that is negligible"
        )
    # Hessenberg already, with the large elements at the top left, where QR keeps most digits.
    shift = eye(degree - 1, degree, dtype=series.dtype, device=series.device)
    roots = eigvals(concat([flip(monic)[None], shift]))
    is_real = series.dtype not in dt.COMPLEX and not anywhere(roots.imag != 0)
    return sort(roots.real if is_real else roots)


def polyfromroots(roots: TensorLike) -> Tensor:
    """The polynomial with these roots, and 1 as its last coefficient.

    >>> nr.polynomial.polyfromroots([1, 2]).tolist()
    [2.0, -3.0, 1.0]
    """
    values = with_rank(inexact("polyfromroots", roots)[0], 1)
    if values.ndim != 1:
        raise ShapeError(f"polyfromroots: roots of shape {values.shape} must be a vector")
    count = len(values)
    spare = next_power_of_two(max(count, 1)) - count
    units = ones(count + spare, values.dtype, device=values.device)
    # Partial products of roots spread evenly along the line, or around 0, have small coefficients.
    order = argsort(angle(values) if values.dtype in dt.COMPLEX else values)
    constants = concat([-values.take(order), units[:spare]])
    factors = stack([constants, padded(units[:count], 0, spare)], 1)
    while half := len(factors) // 2:
        factors = convolve(factors[:half], factors[half:])
    return factors[0, : count + 1]
