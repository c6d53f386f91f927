"""Special functions of one variable, and their simple relatives.

Where the usual formula for a slope cancels, or is 0 / 0, a series stands in for it. Each side of
such a choice gets a harmless argument where it is not chosen, so that it adds no NaN to the next
derivative.
"""

import math
import operator
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from numrpy import special
from numrpy.autograd.registry import ZERO, general, slopes
from numrpy.autograd.rules.elementwise import quotient
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.ops import reductions
from numrpy.ops.arithmetic import sign
from numrpy.ops.elementary import cos, exp, log, log1p, rsqrt, sin
from numrpy.ops.results import widened
from numrpy.ops.selection import where
from numrpy.ops.views import reshape
from numrpy.special.bessel_functions import AIRY_PARTS

__all__: list[str] = []

_ROOT_PI, ROOT_TAU = math.sqrt(math.pi), math.sqrt(math.tau)


def series(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


def running_products(first: float, ratios: Sequence[float]) -> list[float]:
    return list(accumulate(ratios, operator.mul, initial=first))


def _erfcx_slope(x: Tensor, y: Tensor) -> Tensor:
    """Far out, DLMF 7.12.1."""
    is_far = x > 10
    small = 1 / where(is_far, x, 10)
    terms = running_products(-1 / _ROOT_PI, [-k - 1.5 for k in range(14)])
    far = small * small * series(small * small, terms)
    return where(is_far, far, 2 * where(is_far, 0, x) * y - 2 / _ROOT_PI)


def _log_ndtr_slope(x: Tensor, y: Tensor) -> Tensor:
    is_left = x < 0
    left = (2 / ROOT_TAU) / special.erfcx(where(is_left, x, 0) * -math.sqrt(0.5))
    return where(is_left, left, exp(where(is_left, 0, x * x * -0.5 - y)) / ROOT_TAU)


slopes("special.erf", lambda g, a: g * exp(-a * a) * (2 / _ROOT_PI))
slopes("special.erfc", lambda g, a: g * exp(-a * a) * (-2 / _ROOT_PI))
slopes("special.erfcx", lambda g, a, y: g * _erfcx_slope(a, y))
slopes("special.erfinv", lambda g, y: g * exp(y * y) * (_ROOT_PI / 2))
slopes("special.erfcinv", lambda g, y: g * exp(y * y) * (-_ROOT_PI / 2))
slopes("special.ndtr", lambda g, a: g * exp(a * a * -0.5) / ROOT_TAU)
slopes("special.log_ndtr", lambda g, a, y: g * _log_ndtr_slope(a, y))
slopes("special.ndtri", lambda g, y: g * exp(y * y * 0.5) * ROOT_TAU)


def _rgamma_slope(x: Tensor, y: Tensor) -> Tensor:
    """Reflected on the left, where it is finite at the poles of `digamma`."""
    is_left = x < 0.5
    turn = special.gamma(where(is_left, 1 - x, 1)) * cos(where(is_left, x, 0) * math.pi)
    return where(is_left, turn, 0) - y * special.digamma(where(is_left, 1 - x, x))


def _digamma_rise(x: Tensor, step: Tensor) -> Tensor:
    """`digamma(x + step) - digamma(x)`. For large arguments, DLMF 5.11.2."""

    def tail(small: Tensor) -> Tensor:
        return series(small * small, (0, 1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132))

    is_far = (x > 20) & (x + step > 20)
    start, length = where(is_far, x, 20), where(is_far, step, 0)
    ratio, last = length / start, 1 / (start + length)
    far = log1p(ratio) + 0.5 * ratio * last + (tail(1 / start) - tail(last))
    return where(is_far, far, special.digamma(x + step) - special.digamma(x))


slopes("special.gamma", lambda g, a, y: g * y * special.digamma(a))
slopes("special.gammaln", lambda g, a: g * special.digamma(a))
general("special.gammasgn", ZERO)
slopes("special.rgamma", lambda g, a, y: g * _rgamma_slope(a, y))
slopes("special.digamma", lambda g, a: g * special.polygamma(1, a))
slopes("special.polygamma", None, lambda g, a, b: g * special.polygamma(a + 1, b))
slopes("_special.zeta", None, lambda g, a, b: -g * a * special.zeta(a + 1, b))
slopes(
    "special.beta",
    lambda g, a, b, y: -g * y * _digamma_rise(a, b),
    lambda g, a, b, y: -g * y * _digamma_rise(b, a),
)
slopes(
    "special.betaln",
    lambda g, a, b: -g * _digamma_rise(a, b),
    lambda g, a, b: -g * _digamma_rise(b, a),
)
slopes(
    "special.binom",
    lambda g, a, b, y: g * y * _digamma_rise(a - b + 1, b),
    lambda g, a, b, y: g * y * _digamma_rise(b + 1, a - 2 * b),
)


def _over_argument(x: Tensor, y: Tensor, square_sign: int, scale: Any = 1) -> Tensor:
    """`y / x`, where `y` is `scale` times `j1(x)` or, with a `square_sign` of 1, `i1(x)`."""
    is_near = abs(x) < 0.1
    small = where(is_near, x, 0)
    terms = running_products(0.5, [square_sign / (4 * k * (k + 1)) for k in range(1, 6)])
    return where(is_near, series(small * small, terms) * scale, y / where(is_near, 1, x))


def _scaled_slope(x: Tensor, order: int, is_growing: bool, near: Tensor) -> Tensor:
    """Of a scaled modified Bessel function. Far out, DLMF 10.40.1 and 10.40.2 replace `near`."""
    is_far = abs(x) > 40 if is_growing else x > 40
    size, turn = where(is_far, abs(x), 40), -1 if is_growing else 1
    ratios = [turn * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k) for k in range(1, 14)]
    terms = running_products(1 / ROOT_TAU if is_growing else ROOT_TAU / 2, ratios)
    far = series(1 / size, [-(k + 0.5) * term for k, term in enumerate(terms)]) * rsqrt(size) / size
    return where(is_far, far if order else far * sign(x), near)


def _i1e_slope(x: Tensor, y: Tensor) -> Tensor:
    near = special.i0e(x) - _over_argument(x, y, 1, exp(-abs(x))) - sign(x) * y
    return _scaled_slope(x, 1, True, near)


slopes("special.j0", lambda g, a: -g * special.j1(a))
slopes("special.j1", lambda g, a, y: g * (special.j0(a) - _over_argument(a, y, -1)))
slopes("special.y0", lambda g, a: -g * special.y1(a))
slopes("special.y1", lambda g, a, y: g * (special.y0(a) - y / a))
slopes("special.i0", lambda g, a: g * special.i1(a))
slopes("special.i1", lambda g, a, y: g * (special.i0(a) - _over_argument(a, y, 1)))
slopes("special.k0", lambda g, a: -g * special.k1(a))
slopes("special.k1", lambda g, a, y: -g * (special.k0(a) + y / a))
slopes("special.i0e", lambda g, a, y: g * _scaled_slope(a, 0, True, special.i1e(a) - sign(a) * y))
slopes("special.i1e", lambda g, a, y: g * _i1e_slope(a, y))
slopes("special.k0e", lambda g, a, y: g * _scaled_slope(a, 0, False, y - special.k1e(a)))
slopes("special.k1e", lambda g, a, y: g * _scaled_slope(a, 1, False, y - special.k0e(a) - y / a))

slopes("_special.airy_ai", lambda g, a: g * AIRY_PARTS[1](a))
slopes("_special.airy_aip", lambda g, a: g * a * AIRY_PARTS[0](a))
slopes("_special.airy_bi", lambda g, a: g * AIRY_PARTS[3](a))
slopes("_special.airy_bip", lambda g, a: g * a * AIRY_PARTS[2](a))
slopes("_special.fresnel_s", lambda g, a: g * sin(a * a * (math.pi / 2)))
slopes("_special.fresnel_c", lambda g, a: g * cos(a * a * (math.pi / 2)))


def _elliptic_slope(m: Tensor, half: float, numerator: Tensor, denominator: Tensor) -> Tensor:
    """Of `pi / 2 * hyp2f1(half, 0.5, 1, m)`. It is the quotient, except near 0."""
    is_near = abs(m) < 0.1
    ratios = [(half + k) * (0.5 + k) / (k * (k + 1)) for k in range(1, 17)]
    near = series(where(is_near, m, 0), running_products(half * math.pi / 4, ratios))
    return where(is_near, near, numerator / where(is_near, 1, denominator))


def _ellipk_slope(m: Tensor, complement: Tensor, y: Tensor) -> Tensor:
    return _elliptic_slope(m, 0.5, special.ellipe(m) / complement - y, 2 * m)


slopes("special.ellipk", lambda g, a, y: g * _ellipk_slope(a, 1 - a, y))
slopes("special.ellipkm1", lambda g, a, y: -g * _ellipk_slope(1 - a, a, y))
slopes("special.ellipe", lambda g, a, y: g * _elliptic_slope(a, -0.5, y - special.ellipk(a), 2 * a))


def _weighted_reciprocal(weight: Tensor, x: Tensor) -> Tensor:
    """`weight / x`, and 0 where both are 0."""
    return weight / where((weight == 0) & (x == 0), 1, x)


def _boxcox_by_power(x: Tensor, power: Tensor, y: Tensor) -> Tensor:
    is_near = abs(power * log(x)) < 0.5
    logarithm = log(where(is_near, x, 1))
    terms = [(k + 1) / math.factorial(k + 2) for k in range(15)]
    near = logarithm * logarithm * series(power * logarithm, terms)
    return where(is_near, near, (special.xlogy(x**power, x) - y) / where(is_near, 1, power))


slopes("special.expit", lambda g, a, y: g * y * special.expit(-a))
slopes("special.log_expit", lambda g, a: g * special.expit(-a))
slopes("special.logit", lambda g, a: g / (a * (1 - a)))
slopes("special.xlogy", lambda g, b: g * log(b), lambda g, a, b: g * _weighted_reciprocal(a, b))
slopes(
    "special.xlog1py",
    lambda g, b: g * log1p(b),
    lambda g, a, b: g * _weighted_reciprocal(a, 1 + b),
)
slopes("special.entr", lambda g, a: -g * (1 + log(a)))
slopes(
    "special.rel_entr",
    lambda g, a, b: g * (1 + log(a / b)),
    lambda g, a, b: -g * _weighted_reciprocal(a, b),
)
slopes(
    "special.boxcox",
    lambda g, a, b: g * a ** (b - 1),
    lambda g, a, b, y: g * _boxcox_by_power(a, b, y),
)


def _logsumexp(g: Tensor, a: Tensor, y: Tensor, call: Call) -> Tensor:
    """The softmax, normalized again since `y` is rounded. Infinite terms share equally."""
    assert isinstance(call.op, reductions.Reduction)
    axes = call.op.geometry(call).axes
    kept = [1 if axis in axes else size for axis, size in enumerate(a.shape)]
    a, top = widened(a), reshape(widened(y.detach()), kept)
    if y.dtype != top.dtype and a.size:  # it may be too far off to keep the terms in range
        top = reductions.max(a.detach(), axis=axes, keepdims=True)
    terms = exp(where((a == top) & (abs(top) == math.inf), 0, a - top))
    return terms * quotient(reshape(widened(g), kept), terms.sum(axes, keepdims=True))


general("_special.logsumexp", _logsumexp)
