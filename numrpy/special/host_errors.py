"""Where SciPy loses digits: estimates of its relative error, from its result and the operands."""

from typing import Any

import numpy as np

from numrpy.core.runtime import Array

__all__: list[str] = []

_EPSILON = 2.0**-52


def _of_log_gammas(size: Array) -> Any:
    """A difference of logarithms of gammas keeps the rounding of the largest."""
    return 2 * _EPSILON * size * np.log(size)


def _of_rounded_sum(total: Array, size: Array) -> Any:
    """Near a pole, gamma magnifies the rounding of its argument."""
    gap = np.abs(total - np.rint(total))
    return np.where((total < 0.5) & (gap > 0), _EPSILON * size / gap, 0)


def beta(result: Array, a: Array, b: Array) -> Any:
    return _of_log_gammas(np.abs(a) + np.abs(b)) + _of_rounded_sum(a + b, np.abs(a + b))


def betaln(result: Array, a: Array, b: Array) -> Any:
    return beta(result, a, b) / np.maximum(np.abs(result), 1)


def binom(result: Array, n: Array, k: Array) -> Any:
    is_product = (k == np.floor(k)) & (k >= 0) & (k < 20)
    size = np.abs(n - k) + np.abs(k) + 2
    poles = sum(_of_rounded_sum(each, size) for each in (n - k + 1, k + 1, n + 2))
    return np.where(is_product, 0, _of_log_gammas(size) + poles)


def gamma_tail(result: Array, a: Array, x: Array) -> Any:
    """Away from the mean, a tail is the exponential of a difference of large terms."""
    is_tail = (np.abs(x - a) > 0.4 * a) & (result > 0) & (result < 0.5)
    return np.where(is_tail, _of_log_gammas(a + 1), 0)


def chi_square_tail(result: Array, df: Array, x: Array) -> Any:
    return gamma_tail(result, df / 2, x / 2)


def airy(result: Array, x: Array) -> Any:
    """The phase is rounded, and from about -1e6 on there is only NaN."""
    return np.where(np.isnan(result), 1, 10 * _EPSILON * np.maximum(-x, 0) ** 1.5)


def fresnel(result: Array, x: Array) -> Any:
    """The phase is rounded, until the wave is itself below the rounding."""
    return np.minimum(2 * _EPSILON * np.abs(x), 2 / np.abs(x))


def hyp2f1(result: Array, a: Array, b: Array, c: Array, x: Array) -> Any:
    """A polynomial can lose every digit. Other series take too long on NumPy arrays."""
    first, second = ((each < -1) & (each >= -200) & (each == np.floor(each)) for each in (a, b))
    return first | second


def quantile(result: Array, *operands: Array) -> Any:
    """The search may give up, or stop short where the result or its square leaves the range."""
    size = np.abs(result)
    return np.isnan(size) | ((size > 0) & (size < 1e-290)) | ((size > 1e150) & (size < np.inf))


def gamma_quantile(result: Array, shape: Array, p: Array) -> Any:
    """It is about a power `1 / shape`, which magnifies rounding."""
    return np.where(result > 0, 8 * _EPSILON / shape, 0)


def beta_quantile(result: Array, a: Array, b: Array, p: Array) -> Any:
    """Far in the lower tail, the search may also end at a wrong value."""
    return (quantile(result) | ((p > 0) & (p < 1e-15))) + gamma_quantile(result, np.fmin(a, b), p)
