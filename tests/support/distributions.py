"""Every one-dimensional distribution, with SciPy's as its oracle, and a test of fit."""

import math

import numpy as np
from scipy import stats


def _nearly_normal(mean, variance):
    """For counts too large for SciPy, whose skew is far below what a test can see."""
    return stats.norm(mean - 0.5, math.sqrt(variance))


# A method, its oracle, and its parameters: ordinary ones first, then the edges of its algorithms.
CONTINUOUS = {
    "random": (stats.uniform, [()]),
    "uniform": (lambda a, b: stats.uniform(a, b - a), [(-2, 5), (-1e30, 1e30)]),
    "standard_normal": (stats.norm, [()]),
    "normal": (stats.norm, [(3, 0.5), (0, 1e-20)]),
    "lognormal": (lambda m, s: stats.lognorm(s, scale=math.exp(m)), [(1, 0.5), (0, 12)]),
    "standard_exponential": (stats.expon, [()]),
    "exponential": (lambda s: stats.expon(0, s), [(3,), (1e30,)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "rayleigh": (lambda s: stats.rayleigh(0, s), [(2,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_gamma": (stats.gamma, [(2.5,), (1e-3,), (0.3,), (0.999,), (1,), (40,), (1e7,)]),
    "gamma": (lambda a, s: stats.gamma(a, 0, s), [(3, 2), (0.05, 1e5)]),
    "chisquare": (stats.chi2, [(3,), (0.01,), (1e6,)]),
    "beta": (stats.beta, [(2, 5), (0.5, 0.5), (1e-3, 2e-3), (0.02, 40), (1e6, 3e6), (1, 1e9)]),
    "f": (stats.f, [(3, 7), (0.1, 0.2), (1e5, 1e5)]),
    "standard_t": (stats.t, [(4,), (0.1,), (1,), (1e12,)]),
    "weibull": (stats.weibull_min, [(1.5,), (0.1,), (200,)]),
    "pareto": (stats.lomax, [(3,), (0.1,), (1e8,)]),
    "power": (stats.powerlaw, [(3,), (0.05,), (500,)]),
    "triangular": (
        lambda a, m, b: stats.triang((m - a) / (b - a), a, b - a),
        [(-1, 0, 3), (0, 0, 1), (0, 1, 1)],
    ),
    "wald": (lambda m, s: stats.invgauss(m / s, 0, s), [(2, 3), (1, 1e-4), (1, 1e4)]),
    "vonmises": (
        lambda m, k: stats.vonmises(max(k, 1e-9), m),
        [(0, 2), (0, 0), (0, 0.1), (0, 1e12)],
    ),
    "noncentral_chisquare": (stats.ncx2, [(3, 2), (0.2, 0.1), (1, 1e4)]),
    "noncentral_f": (stats.ncf, [(3, 9, 2), (0.5, 4, 100)]),
}
DISCRETE = {
    "integers": (stats.randint, [(-3, 17), (0, 2**31 - 1), (-(2**62), 2**61)]),
    "bernoulli": (stats.bernoulli, [(0.3,), (1e-3,), (0.999,)]),
    "poisson": (
        lambda m: stats.poisson(m) if m < 1e9 else _nearly_normal(m, m),
        [(3.5,), (1e-3,), (10.27,), (10.28,), (14.7,), (300.5,), (1e6,), (2**30,), (9e18,)],
    ),
    "binomial": (
        lambda n, p: stats.binom(n, p) if n * p < 1e8 else _nearly_normal(n * p, n * p * (1 - p)),
        [(30, 0.2), (1, 0.5), (20, 0.5), (21, 0.5), (100, 0.89), (10**4, 0.999), (10**9, 3e-9),
         (10**9, 2e-8), (2**31 - 1, 0.25), (2**62, 0.75)],
    ),
    "geometric": (stats.geom, [(0.3,), (0.99,), (1e-7,)]),
    "negative_binomial": (stats.nbinom, [(5, 0.4), (0.1, 0.01), (1e4, 0.999)]),
    "hypergeometric": (
        lambda good, bad, n: stats.hypergeom(good + bad, good, n),
        [(20, 30, 12), (1, 1, 1), (3, 2, 4), (900, 40, 800),
         (5, 10**6, 10**4), (10**4, 10**6, 10**5)],
    ),
    "zipf": (stats.zipf, [(2.5,), (8,)]),
    "logseries": (stats.logser, [(0.6,), (0.01,), (0.99,)]),
}  # fmt: skip
DISTRIBUTIONS = CONTINUOUS | DISCRETE
LEAST_P_VALUE = 1e-5
_LEVELS = np.concatenate([[2e-4, 2e-3], np.linspace(0, 1, 41)[1:-1], [0.998, 0.9998]])


def fit(sample, oracle):
    """The p-value of a chi-squared test, on bins that reach into both tails."""
    edges = oracle.ppf(_LEVELS)
    if sample.dtype.kind == "f":
        # Where floats are coarse or run out, a value stands for a range that must not be split.
        info = np.finfo(sample.dtype)
        edges = edges[(abs(edges) > info.tiny * 2**30) & (abs(edges) < info.max / 2**30)]
        edges = edges[abs(edges - 1) > 1000 * info.eps]
    edges = np.unique(edges.astype(sample.dtype))
    expected = np.diff(oracle.cdf(edges.astype(np.float64)), prepend=0, append=1) * sample.size
    observed = np.bincount(np.searchsorted(edges, sample), minlength=len(edges) + 1)
    possible = expected > 1e-6
    assert not np.isnan(sample).any() and not observed[~possible].any() and possible.sum() > 1
    excess = (observed - expected)[possible] ** 2 / expected[possible]
    return stats.chi2.sf(excess.sum(), possible.sum() - 1)


def share_that_differs(got, wanted, eps):
    """Of elements that differ by more than rounding could explain."""
    if got.dtype.kind != "f":
        return np.mean(abs(got - wanted) > abs(wanted) * eps * 4)
    typical, tiny = np.median(abs(wanted)), np.finfo(got.dtype).tiny * 2**30
    return np.mean(~np.isclose(got, wanted, rtol=500 * eps, atol=8 * eps * typical + tiny))
