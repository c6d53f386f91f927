"""The matrix exponential."""

import math
import operator
from itertools import accumulate

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg.arguments import inexact
from numrpy.linalg.routines import Square, identities
from numrpy.linalg.scaling import peak_of, unit_of
from numrpy.ops.elementary import log2
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import maximum, minimum, where

__all__ = ["expm"]

_STRIDE = 4  # the Taylor polynomial is evaluated by Horner's rule in this power


def one_norm(a: Tensor) -> Tensor:
    """Of shape `[..., 1, 1]`."""
    return abs(a).sum(-2, keepdims=True).max(-1, keepdims=True)


def scaled_and_squared(a: Tensor) -> Tensor:
    """A Taylor polynomial of `a / 2**s`, squared `s` times. It takes nothing but products.

    `s` follows from the norms of powers, as in Al-Mohy and Higham's method, since too large an `s`
    loses accuracy. It brings them below 1, where the series' tail is below the rounding error.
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
    for done in range(int(squarings.max().item())):
        squared = result @ result
        result = where(squarings > done, squared, result) if squarings.size > 1 else squared
    return where(isfinite(peak), result, math.nan)


_expm = Square("linalg.expm")
_expm.decomposition = scaled_and_squared


def expm(a: TensorLike, /) -> Tensor:
    """The exponential of each matrix. One that holds a NaN or an infinity gives NaNs.

    >>> nr.linalg.expm([[0.0, 2.0], [0.0, 0.0]]).round(6).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    return _expm(*inexact("expm", a))  # type: ignore[no-any-return]
