"""Numbers with more digits or more range than a float, from floats of one type alone.

An exponential turns the absolute error of its argument into a relative one, so an exponent of 80
in `f32` needs 7 bits more than it has. No `f64` is used for that, since an adapter may lack it.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from numrpy.scalar import exponential
from numrpy.scalar import floats as fl
from numrpy.scalar.exact import constant_pair, multiply_pairs, ordered_two_sum, two_product, two_sum
from numrpy.scalar.ir import (
    Compound,
    Operand,
    Type,
    Value,
    fma,
    function,
    relaxed,
    rough_divide,
    select,
)
from numrpy.scalar.special.basics import exp_of_pair, reciprocal, sinpi

__all__: list[str] = []


class Fields(Compound):
    """The base of a dataclass that is a compound of its fields."""

    def parts(self: Any) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in dataclasses.fields(self))


@dataclass(eq=False)
class Wide(Fields):
    """The unevaluated sum `high + low`, with twice the digits. Infinities turn into NaN."""

    high: Value
    low: Value

    @staticmethod
    def of(x: Value) -> Wide:
        return Wide(x, x.type(0))

    @staticmethod
    def sum(a: Value, b: Value) -> Wide:
        return Wide(*two_sum(a, b))

    @staticmethod
    def product(a: Value, b: Value) -> Wide:
        return Wide(*two_product(a, b))

    @staticmethod
    def constant(number: Fraction | float, type: Type) -> Wide:
        return Wide(*constant_pair(Fraction(number), type))

    def like(self, other: Wide | Operand) -> Wide:
        if isinstance(other, Wide):
            return other
        return Wide.of(other) if isinstance(other, Value) else Wide.constant(other, self.high.type)

    def __neg__(self) -> Wide:
        return Wide(-self.high, -self.low)

    def __add__(self, other: Wide | Operand) -> Wide:
        return _wide_add(self, self.like(other))

    def __sub__(self, other: Wide | Operand) -> Wide:
        return self + -other

    def __rsub__(self, other: Operand) -> Wide:
        return -self + other

    def __mul__(self, other: Wide | Operand) -> Wide:
        return _wide_multiply(self, self.like(other))

    def __truediv__(self, other: Wide | Operand) -> Wide:
        return _wide_divide(self, self.like(other))

    def scaled(self, power_of_two: Operand) -> Wide:
        return Wide(self.high * power_of_two, self.low * power_of_two)

    def __abs__(self) -> Wide:
        return Wide(fl.fabs(self.high), fl.negate_if(fl.signbit(self.high), self.low))

    def is_whole(self) -> Value:
        return (fl.rint(self.high) == self.high) & (fl.rint(self.low) == self.low)

    def is_pole(self) -> Value:
        """Whether it is 0, -1, -2, ..."""
        return self.is_whole() & (self.high <= 0)

    def log(self) -> Wide:
        """Of the magnitude, with about 11 extra bits."""
        return wide_log(self.high) + rough_divide(self.low, self.high)

    def exp(self) -> Value:
        return exp_of_pair((self.high, self.low))

    def expm1(self) -> Value:
        result = exponential.expm1(self.high)
        is_corrected = fl.isfinite(result) & (fl.fabs(self.low) < 0.5)
        return select(is_corrected, fma(result + 1, self.low, result), result)

    def sinpi(self) -> Value:
        whole = fl.rint(self.high)
        halved = whole * 0.5
        return fl.negate_if(fl.rint(halved) != halved, sinpi((self.high - whole) + self.low))


@function
def _wide_add(a: Wide, b: Wide) -> Wide:
    total, error = two_sum(a.high, b.high)
    with relaxed():
        error = error + (a.low + b.low)
    return Wide(*ordered_two_sum(total, error))


@function
def _wide_multiply(a: Wide, b: Wide) -> Wide:
    return Wide(*ordered_two_sum(*multiply_pairs((a.high, a.low), (b.high, b.low))))


@function
def _wide_divide(a: Wide, b: Wide) -> Wide:
    guess = rough_divide(a.high, b.high)
    product, error = two_product(guess, b.high)
    rest = ((a.high - product) - error) + fma(-guess, b.low, a.low)
    return Wide(*ordered_two_sum(guess, rough_divide(rest, b.high)))


def wide_log(x: Value) -> Wide:
    """`log|x|` with about 11 extra bits, for finite nonzero `x`."""
    return Wide(*exponential.log_pair(x))


@dataclass(eq=False)
class Scaled(Fields):
    """`factor * exp(exponent)`, which may be far outside the range of a float."""

    factor: Value
    exponent: Wide

    def __mul__(self, other: Scaled | Operand) -> Scaled:
        if isinstance(other, Scaled):
            return Scaled(self.factor * other.factor, self.exponent + other.exponent)
        return Scaled(self.factor * other, self.exponent)

    def inverse(self) -> Scaled:
        return Scaled(reciprocal(self.factor), -self.exponent)

    def log(self) -> Wide:
        """Of the magnitude."""
        return self.exponent + wide_log(self.factor)

    def value(self) -> Value:
        return _scaled_value(self)


@function
def _scaled_value(x: Scaled) -> Value:
    half = x.exponent.scaled(0.5).exp()  # the whole could overflow where the product does not
    return select(fl.iszero(x.factor), x.factor, half * x.factor * half)
