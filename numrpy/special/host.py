"""Calls of SciPy that need care: some of its loops have no bound, and some paths lose digits."""

from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.special.definition import scipy_special

__all__: list[str] = []

_MAX_DEGREE = 1_000_000


def _whole(x: Array) -> tuple[Any, Any]:
    """Where `x` is a degree or order that SciPy can loop over, and those as integers."""
    is_whole = (x == np.rint(x)) & (np.abs(x) <= _MAX_DEGREE)
    return is_whole, np.where(is_whole, x, 0).astype(np.long)


def eval_legendre(n: Array, x: Array, whole: bool) -> Any:
    """For a float degree SciPy sums a series, which cancels where its recurrence would not."""
    is_whole, degree = _whole(n)
    result = scipy_special().eval_legendre(degree, x)
    if is_whole.all():
        return result
    other = np.where(is_whole | (np.abs(n) > _MAX_DEGREE), np.nan, n)
    by_series = scipy_special().eval_legendre(other, x) + 0 * other
    fractional = np.where(np.abs(x) < 1, lpmv(np.zeros(()), other, x, False), by_series)
    return np.where(is_whole, result, fractional)


def lpmv(m: Array, v: Array, x: Array, whole: bool) -> Any:
    is_valid = _whole(m)[0] & (np.abs(v) <= _MAX_DEGREE)
    result = scipy_special().lpmv(np.where(is_valid, m, 0), np.where(is_valid, v, 0), x)
    return np.where(is_valid, result, np.nan)


def sph_harm_y(n: Array, m: Array, theta: Array, phi: Array) -> Any:
    (has_degree, degree), (has_order, order) = _whole(n), _whole(m)
    result = scipy_special().sph_harm_y(degree, order, theta, phi)
    return np.where(has_degree & has_order, result, complex(np.nan, np.nan))


def hyp1f1(a: Array, b: Array, x: Array) -> Any:
    """SciPy takes time in proportion to a positive `x`, long after the result has overflowed."""
    scipy = scipy_special()
    is_polynomial, has_pole = ((each <= 0) & (each == np.floor(each)) for each in (a, b))
    is_far = (x > 1e7) & ~is_polynomial
    sign = np.where(has_pole, 1, scipy.gammasgn(a) * scipy.gammasgn(b))
    far = np.where(np.maximum(np.abs(a), np.abs(b)) <= 1e5, sign * np.inf, np.nan)
    return np.where(is_far, far, scipy.hyp1f1(a, b, np.where(is_far, 0, x)))


def zeta(s: Array, q: Array) -> Any:
    """SciPy adds the terms below zero one by one. They are also a difference of two zetas."""
    function = scipy_special().zeta
    is_far = (q < -100) & (q != np.floor(q)) & (s == np.floor(s))
    if not is_far.any():
        return function(s, q)
    start = np.where(is_far, q - np.floor(q), q)
    mirrored = [function(s, np.where(is_far, 1 - each, 1)) for each in (start, q)]
    return function(s, start) + np.where(is_far, (-1) ** s * (mirrored[0] - mirrored[1]), 0)


def polygamma(n: Array, x: Array) -> Any:
    """DLMF 25.11.12, as SciPy has it, but with the zeta above."""
    scipy = scipy_special()
    return np.where(n == 0, scipy.digamma(x), (-1) ** (n + 1) * scipy.gamma(n + 1) * zeta(n + 1, x))


def bessel(kind: str, order: int, x: Array) -> Any:
    """Far out, `j0` and its siblings round the phase, so there DLMF 10.17.5 serves."""
    scipy = scipy_special()
    result = np.asarray(getattr(scipy, f"{kind}{order}")(x))
    is_far = (np.abs(x) > 500) & np.isfinite(result)
    far = x[is_far]
    size = np.abs(far)
    ratios = [(4 * order**2 - (2 * k - 1) ** 2) / (8 * k) * 1j / size for k in range(1, 7)]
    turn = np.exp(-0.25j * np.pi * (2 * order + 1)) * np.exp(1j * size)
    hankel = (
        np.sqrt(2 / np.pi) / np.sqrt(size) * turn * (1 + np.cumprod(ratios, axis=0).sum(axis=0))
    )
    result[is_far] = hankel.real * np.sign(far) ** order if kind == "j" else hankel.imag
    return result


def airy(part: int, x: Array) -> Any:
    """SciPy gives NaN for Bi where it overflows."""
    limit = (0.0, -0.0, np.inf, np.inf)[part]
    return np.where((x > 104.5) & (x < np.inf), limit, scipy_special().airy(x)[part])


def stdtrit(df: Array, p: Array) -> Any:
    """SciPy 1.17 gives +inf at `p = 0`."""
    return np.copysign(scipy_special().stdtrit(df, p), p - 0.5)
