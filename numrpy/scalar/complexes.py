"""Complex numbers as two IR values, and their arithmetic as NumPy does it."""

from __future__ import annotations

import math
from typing import TypeAlias

from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import hypot
from numrpy.scalar.ir import BOOL, Compound, Value, function, select

__all__: list[str] = []


class Complex(Compound):
    """Ordered by real part and then by imaginary part, as in NumPy."""

    def __init__(self, real: Value, imag: Value) -> None:
        self.real, self.imag = real, imag

    def parts(self) -> tuple[Value, Value]:
        return self.real, self.imag

    def like(self, real: float, imag: float = 0) -> Complex:
        """A constant of the same precision."""
        return Complex(self.real.type(real), self.real.type(imag))

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Complex | Value) -> Complex:
        if isinstance(other, Value):
            return Complex(self.real * other, self.imag * other)
        (a, b), (c, d) = self.parts(), other.parts()
        return Complex(a * c - b * d, a * d + b * c)

    def __truediv__(self, other: Complex | Value) -> Complex:
        if isinstance(other, Value):
            return Complex(self.real / other, self.imag / other)
        return _divide(self, other)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __eq__(self, other: Complex) -> Value:  # type: ignore[override]
        return (self.real == other.real) & (self.imag == other.imag)

    def __ne__(self, other: Complex) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Complex) -> Value:
        by_real = (self.real < other.real) & ~fl.isnan(self.imag) & ~fl.isnan(other.imag)
        return by_real | ((self.real == other.real) & (self.imag < other.imag))

    def __le__(self, other: Complex) -> Value:
        return (self < other) | (self == other)

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)

    def times_i(self) -> Complex:
        return Complex(-self.imag, self.real)

    def over_i(self) -> Complex:
        return Complex(self.imag, -self.real)


Scalar: TypeAlias = Value | Complex


@function
def _divide(top: Complex, bottom: Complex) -> Complex:
    """Smith's method: dividing through by the larger part keeps squares from overflowing."""
    by_zero = top / fl.fabs(bottom.real)
    zero = fl.iszero(bottom.real) & fl.iszero(bottom.imag)
    turn = fl.fabs(bottom.real) < fl.fabs(bottom.imag)
    a, b = select(turn, top.over_i(), top).parts()
    c, d = select(turn, bottom.over_i(), bottom).parts()
    ratio = d / c
    return select(zero, by_zero, Complex(a + b * ratio, b - a * ratio) / (c + d * ratio))


def modulus(z: Complex) -> Value:
    return hypot(z.real, z.imag)


def sign(z: Complex) -> Complex:
    """`z / |z|`; one infinite part gives that axis' direction."""
    x, y = z.parts()
    along_real = select(fl.isinf(y), z.like(math.nan, math.nan), Complex(fl.sign(x), x.type(0)))
    infinite = select(fl.isinf(x), along_real, Complex(x.type(0), fl.sign(y)))
    scaled = z * select(fl.isinf(modulus(z)), 0.5, x.type(1))
    result = select(fl.isinf(x) | fl.isinf(y), infinite, scaled / modulus(scaled))
    return select(nonzero(z), result, z.like(0))


def isnan(x: Scalar) -> Value:
    """For a value of any type."""
    if isinstance(x, Complex):
        return fl.isnan(x.real) | fl.isnan(x.imag)
    return fl.isnan(x) if x.type.kind == "f" else BOOL(False)


def nonzero(x: Scalar) -> Value:
    """For a value of any type."""
    if isinstance(x, Complex):
        return nonzero(x.real) | nonzero(x.imag)
    if x.type == BOOL:
        return x
    return ~fl.iszero(x) if x.type.kind == "f" else x != 0
