"""Standard distributions, each by inverting its distribution function at one draw of bits.

The bits are a 64-bit word, or a `u32`. A draw `k` of `b` bits stands for `(k + 1/2) / 2**b`, which
is never 0 or 1. Both tails are computed from the distance to their own end, so each keeps every
bit, and `f32` and `f64` give the same number from the same word, to rounding.
"""

import math
import statistics
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from numrpy.random.words import Word
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exponential import log
from numrpy.scalar.ir import (
    F32,
    F64,
    I32,
    I64,
    U32,
    U64,
    Type,
    Value,
    Variable,
    builtin,
    fma,
    function,
    polynomial,
    select,
    when,
)
from numrpy.scalar.special import ndtri
from numrpy.scalar.trigonometric import tan

__all__: list[str] = []

Bits: TypeAlias = Word | Value
_TAIL = 5.0  # of -log(1 - x**2), where the polynomials of the normal quantile meet


def _top(bits: Bits) -> Value:
    return bits.high if isinstance(bits, Word) else bits


def uniform(bits: Bits, type: Type, precision: int = 0) -> Value:
    """In [0, 1), from as many of the top bits as the type holds, or `precision`: NumPy's value."""
    precision = precision or fl.format_of(type).precision
    if isinstance(bits, Word) and type == F64:
        return (bits.value >> (64 - precision)).bitcast(I64).to(F64) * 2.0**-precision
    return (_top(bits) >> (32 - precision)).bitcast(I32).to(type) * 2.0**-precision


def folded(bits: Bits, type: Type) -> tuple[Value, Value]:
    """Whether the draw is above 1/2, and its distance from the nearer end, in (0, 1/2]."""
    if isinstance(bits, Word) and type == F64:
        signed = bits.value.bitcast(I64)
        return signed < 0, fma((signed ^ (signed >> 63)).to(F64), 2.0**-64, 2.0**-65)
    signed = _top(bits).bitcast(I32)
    flip, rest = signed >> 31, type(2.0**-33)
    if isinstance(bits, Word):
        rest = fma((bits.low ^ flip.bitcast(U32)).to(type), 2.0**-64, 2.0**-65)
    return signed < 0, fma((signed ^ flip).to(type), 2.0**-32, rest)


def _centred(bits: Bits, type: Type) -> Value:
    """`2u - 1`, which is never 0."""
    if isinstance(bits, Word) and type == F64:
        return fma((bits.value ^ U64(2**63)).bitcast(I64).to(F64), 2.0**-63, 2.0**-64)
    return fma((_top(bits) ^ 2**31).bitcast(I32).to(type), 2.0**-31, 2.0**-32)


def _fitted(
    exact: Callable[[float], float], x: Value, low: float, high: float, degree: int
) -> Value:
    """The `f32` polynomial that equals `exact` at the Chebyshev points of [low, high]."""
    middle, radius = (low + high) / 2, (high - low) / 2
    nodes = radius * np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    coefficients = np.polyfit(nodes, [exact(middle + node) for node in nodes], degree)
    return polynomial(x - middle if middle else x, coefficients[::-1].astype(np.float32).tolist())


@function
def log_of_normal(x: Value) -> Value:
    """`log` to 2 ulp, without its special cases: `x` is positive, finite and not subnormal."""
    if x.type == F64:
        return log(x)
    pattern = x.bitcast(I32)
    exponent = (pattern - fl.bits_of(2 / 3, F32)) & -(1 << 23)
    f = (pattern - exponent).bitcast(F32) - 1
    curve = _fitted(lambda f: (math.log1p(f) - f) / f**2, f, -1 / 3, 1 / 3, 7)
    return fma(exponent.to(F32), math.log(2) * 2.0**-23, fma(f * f, curve, f))


@function
def rough_log(x: Value) -> Value:
    """The hardware's, in `f32`: within 3 ulp, or 2**-21 near 1."""
    return builtin("log", x)


def _quantile_ratio(w: float) -> float:
    """The normal quantile of `(1 + x) / 2` over `x`, where `w = -log(1 - x**2)`."""
    x = math.sqrt(-math.expm1(-w))
    return -statistics.NormalDist().inv_cdf(math.exp(-w) / (2 * (1 + x))) / x


@function
def normal(bits: Bits, type: Type) -> Value:
    """In `f32` by Giles's form (2010), which needs no division, to 4 ulp."""
    upper, distance = folded(bits, type)
    if type == F64:
        return fl.negate_if(upper, ndtri(distance))
    x = _centred(bits, type)
    w = -rough_log(distance * fma(distance, -4, 4))
    ratio = Variable(_fitted(_quantile_ratio, w, 0, _TAIL, 9))
    with when(w > _TAIL):
        root = builtin("sqrt", w)
        near = _fitted(lambda s: _quantile_ratio(s * s), root, math.sqrt(_TAIL), 4.0, 9)
        far = _fitted(lambda s: _quantile_ratio(s * s), root, 4.0, 6.7, 6)
        ratio.set(select(root < 4, near, far))
    return x * ratio.get()


@function
def exponential(bits: Bits, type: Type) -> Value:
    upper, distance = folded(bits, type)
    rest = 1 - distance
    lost = select(upper, 0, distance - (1 - rest))  # in rounding `rest`
    return lost - log_of_normal(select(upper, distance, rest))


def laplace(bits: Bits, type: Type) -> Value:
    upper, distance = folded(bits, type)
    return fl.negate_if(upper, log_of_normal(distance + distance))


def logistic(bits: Bits, type: Type) -> Value:
    upper, distance = folded(bits, type)
    return fl.negate_if(upper, log_of_normal(distance / (1 - distance)))


def gumbel(bits: Bits, type: Type) -> Value:
    return -log_of_normal(exponential(bits, type))


def rayleigh(bits: Bits, type: Type) -> Value:
    return sqrt(2 * exponential(bits, type))


def cauchy(bits: Bits, type: Type) -> Value:
    upper, distance = folded(bits, type)
    outer = distance < 0.25
    slope = tan(select(outer, distance, fl.fabs(_centred(bits, type)) * 0.5) * math.pi)
    return fl.negate_if(~upper, select(outer, 1 / slope, slope))


STANDARD: dict[str, Callable[[Bits, Type], Value]] = {
    f.__name__: f
    for f in (uniform, normal, exponential, laplace, logistic, gumbel, rayleigh, cauchy)
}
