"""The matrix exponential."""

import math
import operator
from itertools import accumulate

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg.arguments import inexact
from numrpy.linalg.routines import Square, identities
from numrpy.linalg.scaling import peak_of, unit_of
from numrpy.ops.creation import eye
from numrpy.ops.diagonals import diagonal, tril, triu
from numrpy.ops.elementary import exp, log2
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import maximum, minimum, where

__all__ = ["expm"]

_STRIDE = 4  # the Taylor polynomial is evaluated by Horner's rule in this power
_HARMLESS_SQUARINGS = 4  # each doubles the relative error


def one_norm(a: Tensor) -> Tensor:
    """Of shape `[..., 1, 1]`."""
    return abs(a).sum(-2, keepdims=True).max(-1, keepdims=True)


def _diagonal_if_triangular(a: Tensor) -> Tensor | None:
    """A mask of the diagonals of the triangular matrices, or None if there are none."""
    is_full = tril(a, -1).any((-2, -1), keepdims=True) & triu(a, 1).any((-2, -1), keepdims=True)
    if is_full.all().item():
        return None
    return ~is_full & eye(a.shape[-1], dtype=dt.bool_, device=a.device)


def scaled_and_squared(a: Tensor) -> Tensor:
    """A Taylor polynomial of `a / 2**s`, squared `s` times. It takes nothing but products.

    `s` follows from the norms of powers, as in Al-Mohy and Higham's method, since too large an `s`
    loses accuracy. It brings them below 1, where the series' tail is below the rounding error.
    As there, a triangle's diagonal is set exactly at each squaring, or its large entries would
    round its small ones away.
    """
    degree, headroom = (20, 2.0**200) if a.dtype in dt.WIDE else (12, 2.0**16)
    peak = peak_of(a)
    early = maximum(unit_of(peak) / headroom, 1)  # so that no power overflows
    first = a * (1 / early)
    second = first @ first
    powers = [first, second, second @ first, second @ second]
    roots = [one_norm(power) ** (1 / k) for k, power in enumerate(powers[1:], 2)]
    reach = maximum(roots[1], minimum(roots[0], roots[2]))
    late = 2 * unit_of(maximum(reach, 0.5))
    squarings = where(isfinite(peak), (log2(early) + log2(late)).round(), 0)
    shrinks = accumulate([1 / late] * _STRIDE, operator.mul)  # exact, unlike a power
    powers = [identities(a, a.shape), *map(operator.mul, powers, shrinks)]
    del first, second

    result = powers[_STRIDE] * (1 / math.factorial(degree))
    for start in range(degree - _STRIDE, -1, -_STRIDE):
        for k in reversed(range(_STRIDE)):
            result = result + powers[k] * (1 / math.factorial(start + k))
        if start:
            result = powers[_STRIDE] @ result
    del powers
    count = int(squarings.max().item())
    is_known = _diagonal_if_triangular(a) if count > _HARMLESS_SQUARINGS else None
    exponents = diagonal(a, 0, -2, -1)[..., None] / early / late
    for done in range(count):
        squared = result @ result
        if is_known is not None:
            exponents = exponents + exponents
            squared = where(is_known, exp(exponents), squared)
        result = where(squarings > done, squared, result) if squarings.size > 1 else squared
    return where(isfinite(peak), result, math.nan)


_expm = Square("linalg.expm")
_expm.decomposition = scaled_and_squared


def expm(A: TensorLike) -> Tensor:
    """The exponential of each matrix. One that holds a NaN or an infinity gives NaNs.

    >>> nr.linalg.expm([[0.0, 2.0], [0.0, 0.0]]).round(6).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    return _expm(*inexact("expm", A))  # type: ignore[no-any-return]
