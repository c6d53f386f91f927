"""Polynomial approximations: one Chebyshev series serves both precisions, cut short for `f32`."""

from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from numrpy.scalar.floats import format_of
from numrpy.scalar.ir import Type, Value, fma, polynomial, relaxed

__all__: list[str] = []


class Fit(NamedTuple):
    """A function on `[low, high]`, to a few ulp away from its zeros."""

    low: float
    high: float
    series: tuple[float, ...]

    @relaxed()
    def __call__(self, x: Value) -> Value:
        scale = 2 / (self.high - self.low)
        return polynomial(fma(x, scale, -1 - self.low * scale), _monomials(self.series, x.type))


@cache
def _monomials(series: tuple[float, ...], type: Type) -> list[Fraction]:
    """The coefficients of powers, from those terms of the series that the type can tell."""
    smallest = np.abs(np.polynomial.chebyshev.chebval(np.linspace(-1, 1, 9), series)).min()
    count = len(series)
    while sum(map(abs, series[count - 1 :])) < smallest * format_of(type).epsilon:
        count -= 1
    powers = [Fraction(0)] * count
    previous, current = [0, 1], [1]  # T(-1) and T(0)
    for term in series[:count]:
        for degree, weight in enumerate(current):
            powers[degree] += weight * Fraction(term)
        doubled = [0, *(2 * weight for weight in current)]
        following = [a - b for a, b in zip(doubled, [*previous, 0, 0], strict=False)]
        previous, current = current, following
    return powers
