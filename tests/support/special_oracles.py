"""mpmath's values of the special functions that it lacks, or is slow at for large parameters."""

import itertools

import mpmath as mp
import scipy.special


def _fraction(terms):
    """`a1 / (b1 + a2 / (b2 + ...))`, as a quotient of the two three-term recurrences."""
    tops, bottoms, value = (1, 0), (0, 1), 0
    for a, b in terms:
        tops, bottoms = ((pair[1], b * pair[1] + a * pair[0]) for pair in (tops, bottoms))
        previous, value = value, tops[1] / bottoms[1]
        if abs(value - previous) <= abs(value) * mp.eps * 1e3:
            return value


def gamma_tails(a, x):
    """By DLMF 8.5.1 and 8.9.2."""
    weight = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
    if x < a + 8:
        lower = weight / a * mp.hyp1f1(1, a + 1, x, maxterms=10**6)
        return lower, 1 - lower
    upper = weight * _fraction(
        (k * (a - k) if k else 1, x - a + 2 * k + 1) for k in itertools.count()
    )
    return 1 - upper, upper


def beta_tails(a, b, odds):
    """At `x / (1 - x) = odds`, by DLMF 8.17.22."""
    if odds > (a + 1) / (b + 1):
        return beta_tails(b, a, 1 / odds)[::-1]
    x = odds / (1 + odds)

    def terms():
        yield mp.mpf(1), 1
        for m in itertools.count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), 1

    lower = x**a * (1 + odds) ** -b / (a * mp.beta(a, b)) * _fraction(terms())
    return lower, 1 - lower


def _quantile(tails, p, start):
    """The positive argument at which `tails` gives `p` and `1 - p`, refined from SciPy's.

    NaN, which leaves the point out, where SciPy has none to start from.
    """
    if not 1e-300 < start < 1e150:
        return mp.nan
    side, goal = (0, mp.log(p)) if p < 0.5 else (1, mp.log1p(-p))
    near = mp.log(start), mp.log(start) + 1e-9
    return mp.exp(mp.findroot(lambda t: mp.log(tails(mp.exp(t))[side]) - goal, near, tol=1e-36))


def gammaincinv(a, p):
    start = scipy.special.gammaincinv(float(a), float(p))
    return _quantile(lambda x: gamma_tails(a, x), p, start)


def gammainccinv(a, q):
    start = scipy.special.gammainccinv(float(a), float(q))
    return _quantile(lambda x: gamma_tails(a, x)[::-1], q, start)


def odds_quantile(a, b, p):
    x = scipy.special.betaincinv(float(a), float(b), float(p))
    y = 1 - x if x < 0.5 else scipy.special.betainccinv(float(b), float(a), float(p))
    return _quantile(lambda odds: beta_tails(a, b, odds), p, x / y if y > 1e-300 else mp.nan)


def stdtr(df, t):
    tail = beta_tails(df / 2, mp.mpf(0.5), df / t**2)[0] / 2
    return tail if t < 0 else 1 - tail


def stdtrit(df, p):
    return mp.sign(p - 0.5) * mp.sqrt(df / odds_quantile(df / 2, mp.mpf(0.5), 2 * min(p, 1 - p)))


def erfcinv(q):
    if q > 1:
        return -erfcinv(2 - q)
    start = scipy.special.erfcinv(float(q))
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), (start, start + 1e-9))


def erfcx(x):
    return mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi) if x > 100 else mp.erfc(x) * mp.exp(x * x)


def hurwitz_zeta(s, q):
    """mpmath's error is absolute, so small values need more digits."""
    with mp.workdps(mp.mp.dps + int(s * mp.log10(max(q, 1)))):
        return mp.zeta(s, q)


def lpmv(m, v, x):
    """From the negative order by DLMF 14.9.3, since mpmath reaches a positive one by a limit."""
    below = mp.legenp(v, -abs(m), x)
    return below * (-1) ** m * mp.gamma(v + m + 1) * mp.rgamma(v - m + 1) if m > 0 else below
