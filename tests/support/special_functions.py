"""Each special function with its mpmath oracle and its test points, for the suite and the docs."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import mpmath as mp
import numpy as np
import scipy.special as sp

import numrpy as nr
from tests.support import special_oracles as exact

BOUNDS = {nr.float32: 1e-5, nr.float64: 1e-12}
SMALL = (0, 0.5, 1, 2, 3, -0.5, -1, -2)
EDGES = (*SMALL, np.inf, -np.inf, np.nan)


class Draw:
    """Random points, of which each call gives one column."""

    def __init__(self, rng, count, dtype):
        self.rng, self.count, self.decades = rng, count, -np.log10(np.finfo(dtype).tiny) - 1
        self.digits = -np.log10(np.finfo(dtype).epsneg)

    def between(self, low, high):
        return self.rng.uniform(low, high, self.count)

    def whole(self, low, high):
        return np.rint(self.between(low, high))

    def powers(self, low=-np.inf, high=np.inf):
        """Of ten, as far as the dtype reaches."""
        return 10 ** self.between(max(low, -self.decades), min(high, self.decades))

    def mixed(self, *columns):
        return np.choose(self.rng.integers(len(columns), size=self.count), columns)

    def positive(self, high=np.inf):
        return self.mixed(self.between(0, 10), self.powers(-2, 3), self.powers(high=high))

    def real(self, high=np.inf):
        return self.positive(high) * self.rng.choice([-1, 1], self.count)

    def near_one(self):
        return 1 - self.powers(-self.digits, 0)

    def probability(self):
        return self.mixed(self.between(0, 1), self.powers(-36, 0), self.near_one())

    def shape(self):
        return self.mixed(self.between(0, 10), self.powers(-3, 5))


@dataclass(eq=False)
class Entry:
    function: Callable
    oracle: Callable
    points: Callable  # from a Draw, to one column or a tuple of them
    floor: Callable = lambda *args: 0  # the size of the values around a zero
    edges: Sequence = EDGES  # all their combinations give what SciPy gives
    part: int | None = None  # of several results
    integers: int = 0  # how many leading arguments are passed as int16
    variant: str = ""
    host_domain: Callable | None = None  # where the CPU meets the bound of float64

    @property
    def name(self):
        return self.function.__name__ + (self.variant if self.part is None else f"[{self.part}]")

    def __call__(self, *columns):
        kinds = [nr.int16] * self.integers + [None] * len(columns)
        result = self.function(*map(nr.asarray, columns, kinds))
        return (result if self.part is None else result[self.part]).numpy()


ENTRIES: dict[str, Entry] = {}


def entry(*args, **kwargs):
    made = Entry(*args, **kwargs)
    ENTRIES[made.name] = made


@cache
def reference(name, dtype, count):
    """Columns of points, and mpmath's values there."""
    chosen = ENTRIES[name]
    draw = Draw(np.random.default_rng(zlib.crc32(name.encode())), count, dtype)
    with np.errstate(all="ignore"), mp.workdps(50):
        columns = np.atleast_2d(chosen.points(draw)).astype(dtype)
        values = np.array([complex(chosen.oracle(*map(mp.mpf, row))) for row in columns.T.tolist()])
    known = ~np.isnan(values)
    return columns[:, known], values[known] if values[known].imag.any() else values[known].real


def errors(name, got, columns, values, device=None):
    """Relative to the value, or to the floor near a zero. NaN where `got` is.

    It is 0 outside the domain that docs/special.md states for the device.
    """
    domain = ENTRIES[name].host_domain if device == "cpu" and got.dtype == nr.float64 else None
    is_outside = domain is not None and ~domain(*columns)
    underflow = np.finfo(got.dtype).tiny * 1e3
    with np.errstate(all="ignore"):
        scale = np.maximum(np.abs(values), ENTRIES[name].floor(*columns.astype(np.float64)))
        error = np.abs(got - values) / scale
        error = np.where(np.isnan(error) & ~np.isnan(got), np.inf, error)
        both_overflow = np.isinf(got) & (got == values.astype(got.dtype))
        both_underflow = np.maximum(np.abs(got), np.abs(values)) < underflow
        return np.where(both_overflow | both_underflow | is_outside, 0, error)


def _off_poles(draw):
    x = draw.real()
    return np.where(x < -1e4, draw.between(-200, 0), x)


def _pole_or(function, limit=mp.nan):
    return lambda x: limit if x <= 0 and x == int(x) else function(x)


def _log_ndtr(x):
    tail = mp.log(exact.erfcx(abs(x) / mp.sqrt(2)) / 2) - x * x / 2
    return tail if x < 0 else mp.log1p(-mp.exp(tail))


entry(nr.special.erf, mp.erf, Draw.real)
entry(nr.special.erfc, mp.erfc, lambda d: d.mixed(d.real(9), d.between(0, 27)))
entry(nr.special.erfcx, exact.erfcx, lambda d: d.mixed(d.positive(), d.between(-27, 0)))
entry(nr.special.erfinv, mp.erfinv, lambda d: d.probability() * d.mixed(-1, 1))
entry(nr.special.erfcinv, exact.erfcinv, lambda d: d.mixed(d.between(0, 2), d.powers(high=0)))
entry(nr.special.ndtr, mp.ncdf, lambda d: d.mixed(d.real(9), d.between(-38, 0)))
entry(nr.special.log_ndtr, _log_ndtr, Draw.real)
entry(
    nr.special.ndtri,
    lambda p: -mp.sqrt(2) * exact.erfcinv(2 * p),
    lambda d: d.mixed(d.probability(), d.powers(high=0)),
)

entry(nr.special.gamma, _pole_or(mp.gamma), _off_poles)
entry(nr.special.rgamma, mp.rgamma, _off_poles)
entry(nr.special.gammasgn, _pole_or(lambda x: mp.sign(mp.gamma(x))), _off_poles)
entry(nr.special.gammaln, _pole_or(lambda x: mp.loggamma(x).real), _off_poles, lambda x: x < -2)
entry(nr.special.digamma, _pole_or(mp.digamma), _off_poles, lambda x: x < 0)
entry(
    nr.special.polygamma,
    lambda n, x: mp.psi(int(n), x),
    lambda d: (n := d.whole(0, 30), np.where(n % 4 == 1, d.between(-200, 0), d.powers(-3, 6))),
    edges=SMALL,
)
entry(nr.special.zeta, mp.zeta, lambda d: d.real(3), lambda s: _zeta_envelope(s))
entry(
    nr.special.zeta,
    exact.hurwitz_zeta,
    lambda d: (1 + d.powers(-5, 1.5), d.powers(-3, 6)),
    edges=SMALL,
    variant="(x, q)",
)


def _zeta_envelope(s):
    return np.where(s < -1, np.exp(sp.gammaln(1 - s) + s * np.log(2 * np.pi)) / 8, 0)


def _beta_points(draw):
    is_positive = draw.between(0, 1) < 0.7
    return [np.where(is_positive, draw.shape(), draw.between(-30, 30)) for _ in range(2)]


entry(nr.special.beta, mp.beta, _beta_points, edges=(0, 0.5, 1, 2, 3, -0.5, -2))
entry(
    nr.special.betaln,
    lambda a, b: mp.log(abs(mp.beta(a, b))),
    _beta_points,
    lambda a, b: 1,
    edges=SMALL,
)
entry(nr.special.binom, mp.binomial, _beta_points, edges=(*SMALL, np.nan))


def _gamma_points(draw, scale=1):
    a = draw.shape()
    spread = np.abs(a + np.sqrt(a) * draw.between(-13, 13))
    return scale * a, scale * draw.mixed(spread, spread, draw.powers(-3, 3))


def _odds_points(draw):
    """Shapes, and odds from all over the distribution."""
    a, b = draw.shape(), draw.shape()
    spread = np.sqrt(1 / (a + 1) + 1 / (b + 1))
    return a, b, (a + 1) / (b + 1) * np.exp(spread * draw.between(-9, 9))


def _unit_points(draw):
    a, b, odds = _odds_points(draw)
    return a, b, np.minimum(odds / (1 + odds), 1 - 10**-draw.digits)


def _f_points(draw):
    a, b, odds = _odds_points(draw)
    return 2 * a, 2 * b, odds * b / a


def _quantile_points(shapes):
    return lambda draw: [*(draw.shape() for _ in range(shapes)), draw.probability()]


for side, (of_gamma, of_chi_square, of_beta, of_f) in enumerate(
    [
        (nr.special.gammainc, nr.special.chdtr, nr.special.betainc, nr.special.fdtr),
        (nr.special.gammaincc, nr.special.chdtrc, nr.special.betaincc, nr.special.fdtrc),
    ]
):
    entry(of_gamma, lambda a, x, side=side: exact.gamma_tails(a, x)[side], _gamma_points)
    entry(
        of_chi_square,
        lambda df, x, side=side: exact.gamma_tails(df / 2, x / 2)[side],
        partial(_gamma_points, scale=2),
    )
    entry(
        of_beta, lambda a, b, x, side=side: exact.beta_tails(a, b, x / (1 - x))[side], _unit_points
    )
    entry(
        of_f,
        lambda m, n, x, side=side: exact.beta_tails(m / 2, n / 2, m * x / n)[side],
        _f_points,
    )
entry(nr.special.gammaincinv, exact.gammaincinv, _quantile_points(1))
entry(nr.special.gammainccinv, exact.gammainccinv, _quantile_points(1))
entry(nr.special.chdtri, lambda df, q: 2 * exact.gammainccinv(df / 2, q), _quantile_points(1))
entry(
    nr.special.betaincinv,
    lambda a, b, p: 1 / (1 + 1 / exact.odds_quantile(a, b, p)),
    _quantile_points(2),
    edges=(*SMALL, np.nan),
)
entry(
    nr.special.fdtri,
    lambda m, n, p: n / m * exact.odds_quantile(m / 2, n / 2, p),
    _quantile_points(2),
)
entry(nr.special.stdtr, exact.stdtr, lambda d: (d.mixed(d.shape(), d.powers(0, 15)), d.real(30)))
entry(nr.special.stdtrit, exact.stdtrit, _quantile_points(1))


def _wave(power, start):
    """A tenth of an envelope that goes as `abs(x)**power`, where `start` says that it applies."""
    return lambda x: np.where(start(x), 0.06 * np.abs(x) ** power, 0)


for order, (j, y, i, ie, k, ke) in enumerate(
    [
        (
            nr.special.j0,
            nr.special.y0,
            nr.special.i0,
            nr.special.i0e,
            nr.special.k0,
            nr.special.k0e,
        ),
        (
            nr.special.j1,
            nr.special.y1,
            nr.special.i1,
            nr.special.i1e,
            nr.special.k1,
            nr.special.k1e,
        ),
    ]
):
    entry(j, partial(mp.besselj, order), Draw.real, _wave(-0.5, lambda x: np.abs(x) > 2))
    entry(y, partial(mp.bessely, order), Draw.positive, _wave(-0.5, lambda x: x > 0.5))
    entry(i, partial(mp.besseli, order), Draw.real)
    entry(ie, lambda x, n=order: mp.besseli(n, x) * mp.exp(-abs(x)), Draw.real)
    entry(k, partial(mp.besselk, order), Draw.positive)
    entry(ke, lambda x, n=order: mp.besselk(n, x) * mp.exp(x), Draw.positive)
for part in range(4):
    entry(
        nr.special.airy,
        partial((mp.airyai, mp.airybi)[part // 2], derivative=part % 2),
        lambda d: d.mixed(d.real(0), d.between(-10, 10), -d.powers(0, 4.5)),
        _wave(part % 2 / 2 - 0.25, lambda x: x < -0.5),
        part=part,
    )
entry(nr.special.fresnel, mp.fresnels, lambda d: d.real(18), part=0)
entry(nr.special.fresnel, mp.fresnelc, lambda d: d.real(18), part=1)
entry(nr.special.ellipk, mp.ellipk, lambda d: d.mixed(d.probability(), -d.positive()))
entry(nr.special.ellipe, mp.ellipe, lambda d: d.mixed(d.probability(), -d.positive()))
entry(nr.special.ellipkm1, lambda p: mp.pi / (2 * mp.agm(1, mp.sqrt(p))), Draw.positive)


def _parameter(draw):
    return draw.mixed(draw.between(-10, 10), draw.whole(-10, 10))


def _lower_parameter(draw):
    return draw.mixed(draw.between(-10, 10), draw.whole(1, 10))


def _legendre_points(draw, degree):
    return np.rint(degree * draw.between(-1, 1)), degree, draw.between(-1, 1)


def _legendre_envelope(m, v, x):
    """A tenth of it, where the function oscillates."""
    height = np.exp((sp.gammaln(v + m + 1) - sp.gammaln(v - m + 1)) / 2) / np.sqrt(v + 1)
    return np.where(np.abs(m) < (v + 1) * np.sqrt(1 - x * x), height / 10, 0)


entry(
    nr.special.hyp1f1,
    partial(mp.hyp1f1, zeroprec=500),
    lambda d: (_parameter(d), _lower_parameter(d), d.mixed(d.between(-50, 50), -d.powers(-3, 6))),
    edges=(0, 0.25, 1, 3, -1, -1.5, -2, np.nan),
    host_domain=lambda a, b, x: b > 0,
)
entry(
    nr.special.hyp2f1,
    partial(mp.hyp2f1, zeroprec=500),
    lambda d: (
        _parameter(d),
        _parameter(d),
        _lower_parameter(d),
        d.mixed(d.between(-1, 1), -d.powers(0, 6), 1 - d.powers(-6, 0)),
    ),
    edges=(0.25, 1, 3, -1.5),
    host_domain=lambda a, b, c, x: (
        ((c > 0) & (np.abs(x) <= 0.5)) | (a == np.rint(a)) & (a <= 0) | (b == np.rint(b)) & (b <= 0)
    ),
)
entry(
    nr.special.eval_legendre,
    mp.legendre,
    lambda d: (d.mixed(d.whole(0, 20), d.whole(0, 500)), d.mixed(d.between(-1, 1), d.near_one())),
    lambda n, x: 0.1 / np.sqrt(n + 1),
    edges=(0, 1, 2, 3, -1, -2),
    integers=1,
)
entry(
    nr.special.eval_legendre,
    mp.legendre,
    lambda d: (d.between(-20, 20), d.between(-1, 2)),
    lambda n, x: 0.02,
    edges=SMALL,
    variant=", any degree",
)
entry(
    nr.special.lpmv,
    exact.lpmv,
    lambda d: _legendre_points(d, d.whole(0, 60)),
    _legendre_envelope,
    edges=(0, 1, 2, 3, -1, -2),
    integers=2,
)
entry(
    nr.special.lpmv,
    exact.lpmv,
    lambda d: _legendre_points(d, d.between(0, 20)),
    _legendre_envelope,
    edges=(0, 0.5, 1, -1, -0.25),
    variant=", any degree",
    host_domain=lambda m, v, x: v <= 10,
)
entry(
    nr.special.sph_harm_y,
    mp.spherharm,
    lambda d: (
        n := d.whole(0, 100),
        np.rint(n * d.between(-1, 1)),
        *(d.between(0, t) for t in (3.14, 7)),
    ),
    lambda n, m, theta, phi: 0.03 * (np.abs(m) < (n + 1) * np.sin(theta)),
    edges=(0, 1, 2, -1),
    integers=2,
)

entry(nr.special.expit, lambda x: 1 / (1 + mp.exp(-x)), lambda d: d.real(9))
entry(nr.special.log_expit, lambda x: -mp.log1p(mp.exp(-x)), lambda d: d.real(9))
entry(nr.special.logit, lambda p: mp.log(p / (1 - p)), Draw.probability)
entry(nr.special.xlogy, lambda x, y: x * mp.log(y), lambda d: (d.real(), d.positive()))
entry(nr.special.xlog1py, lambda x, y: x * mp.log1p(y), lambda d: (d.real(), d.positive()))
entry(nr.special.entr, lambda x: -x * mp.log(x), Draw.positive)
entry(
    nr.special.rel_entr,
    lambda x, y: x * mp.log(x / y),
    lambda d: (x := d.positive(), d.mixed(d.positive(), x * d.near_one())),
)
entry(
    nr.special.boxcox,
    lambda x, power: mp.expm1(power * mp.log(x)) / power,
    lambda d: (d.positive(), d.mixed(d.between(-3, 3), d.powers(-9, 0))),
)
