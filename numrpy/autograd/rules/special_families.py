"""Distribution functions and hypergeometric ones, by their argument but not by their parameters."""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy import special
from numrpy.autograd.registry import general, slopes
from numrpy.autograd.rules.special import ROOT_TAU, series
from numrpy.core.tensor import Tensor
from numrpy.ops.arithmetic import conj
from numrpy.ops.elementary import exp, log, log1p, rsqrt, sin, sqrt
from numrpy.ops.selection import clip, where
from numrpy.ops.transfer import asarray
from numrpy.special.hypergeometric_functions import legendre_op, lpmv_op

__all__: list[str] = []


def _log_gamma_density(a: Tensor, x: Tensor) -> Tensor:
    """For a large `a`, Stirling's series takes out the terms that would cancel."""
    is_large = (a > 20) & (x > 0.1 * a) & (x < math.inf)
    shape, point = where(is_large, a, 20), where(is_large, x, 20)
    excess, small = (point - shape) / shape, 1 / shape
    rest = small * series(small * small, (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188))
    large = shape * (log1p(excess) - excess) - rest - log(point * rsqrt(shape) * ROOT_TAU)
    plain = special.xlogy(a - 1, where(x == math.inf, 1, x)) - x - special.gammaln(a)
    return where(is_large, large, plain)


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return exp(_log_gamma_density(a, x))


def _beta_density(a: Tensor, b: Tensor, x: Tensor, complement: Tensor) -> Tensor:
    n = a + b
    parts = _log_gamma_density(a, n * x) + _log_gamma_density(b, n * complement)
    return n * exp(parts - _log_gamma_density(n, n))


def _chi_square_density(df: Tensor, x: Tensor) -> Tensor:
    return 0.5 * _gamma_density(0.5 * df, 0.5 * x)


def _t_density(df: Tensor, t: Tensor) -> Tensor:
    df = clip(df, None, 1e20)  # which is the normal distribution, to rounding
    return exp(-0.5 * (df + 1) * log1p(t * t / df) - special.betaln(0.5 * df, 0.5)) * rsqrt(df)


def _f_density(dfn: Tensor, dfd: Tensor, x: Tensor) -> Tensor:
    ratio = dfn / dfd
    complement = 1 / (1 + ratio * x)
    density = _beta_density(0.5 * dfn, 0.5 * dfd, ratio * x * complement, complement)
    return where(x == math.inf, 0, density * ratio * complement * complement)


slopes("special.gammainc", None, lambda g, a, b: g * _gamma_density(a, b))
slopes("special.gammaincc", None, lambda g, a, b: -g * _gamma_density(a, b))
slopes("special.gammaincinv", None, lambda g, a, y: g / _gamma_density(a, y))
slopes("special.gammainccinv", None, lambda g, a, y: -g / _gamma_density(a, y))
slopes("special.chdtr", None, lambda g, a, b: g * _chi_square_density(a, b))
slopes("special.chdtrc", None, lambda g, a, b: -g * _chi_square_density(a, b))
slopes("special.chdtri", None, lambda g, a, y: -g / _chi_square_density(a, y))
slopes("special.stdtr", None, lambda g, a, b: g * _t_density(a, b))
slopes("special.stdtrit", None, lambda g, a, y: g / _t_density(a, y))
slopes("special.betainc", None, None, lambda g, a, b, c: g * _beta_density(a, b, c, 1 - c))
slopes("special.betaincc", None, None, lambda g, a, b, c: -g * _beta_density(a, b, c, 1 - c))
slopes("special.betaincinv", None, None, lambda g, a, b, y: g / _beta_density(a, b, y, 1 - y))
slopes("special.fdtr", None, None, lambda g, a, b, c: g * _f_density(a, b, c))
slopes("special.fdtrc", None, None, lambda g, a, b, c: -g * _f_density(a, b, c))
slopes("special.fdtri", None, None, lambda g, a, b, y: g / _f_density(a, b, y))


def _hyp1f1(g: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return g * (a / b) * special.hyp1f1(a + 1, b + 1, where(a == 0, 0, c))


def _hyp2f1(g: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    return g * (a * b / c) * special.hyp2f1(a + 1, b + 1, c + 1, where(a * b == 0, 0, d))


slopes("special.hyp1f1", None, None, _hyp1f1)
slopes("special.hyp2f1", None, None, None, _hyp2f1)


def _legendre(g: Tensor, a: Tensor, b: Tensor, y: Tensor, whole: bool) -> Tensor:
    """DLMF 14.10.5, and near the ends, where that is 0 / 0, the hypergeometric series."""
    n, x = a, b
    is_mirrored = (x < 0) & (n == n.round())
    gap, size = 0.5 - 0.5 * where(is_mirrored, -x, x), n * (n + 1)
    is_near = abs(gap) * clip(abs(size), 20, None) < 1
    gap = where(is_near, gap, 0)
    total: Any = 1
    for k in range(12, 0, -1):
        total = 1 + total * gap * (1 - size / (k * (k + 1)))
    is_even = where(n < 0, -1 - n, n) % 2 == 0
    near = total * where(is_mirrored & is_even, -0.5 * size, 0.5 * size)
    far = n * (legendre_op(n - 1, x, whole=whole) - x * y) / where(is_near, 1, (1 - x) * (1 + x))
    return g * where(is_near, near, far)


def _associated(g: Tensor, a: Tensor, b: Tensor, c: Tensor, y: Tensor, whole: bool) -> Tensor:
    """DLMF 14.10.1 and 14.10.4, combined so that nothing cancels near the ends."""
    cosecant = rsqrt((1 - c) * (1 + c))
    return -g * cosecant * (lpmv_op(a + 1, b, c, whole=whole) + a * c * y * cosecant)


slopes("_special.eval_legendre", None, _legendre)
slopes("_special.lpmv", None, None, _associated)


def _harmonic_by_polar_angle(g: Tensor, operands: tuple[Any, ...]) -> Tensor:
    """By the operators that raise and lower the order, which hold at the poles too."""
    dtype = dt.real_dtype(g.dtype)
    n, m, theta, phi = (asarray(x, dtype=dtype, device=g.device) for x in operands)

    def neighbour(step: int) -> Tensor:
        size = sqrt(clip((n - step * m) * (n + step * m + 1), 0, None))
        return size * special.sph_harm_y(n, m + step, theta, phi) * exp(phi * (-1j * step))

    slope = 0.5 * (neighbour(1) - neighbour(-1))
    return g * conj(where(sin(theta) < 0, -slope, slope))  # SciPy takes the sine's magnitude


general(
    "special.sph_harm_y",
    None,
    None,
    _harmonic_by_polar_angle,
    lambda g, b, y: g * conj(y * b * 1j),
)
