"""Writes numrpy/scalar/special/coefficients.py: `python tools/fit_special.py [NAME ...]`.

Each entry is the Chebyshev series of a smooth function, found by interpolating mpmath's values at
Chebyshev nodes. With names, only those entries are fitted again. Numbers such as 7.2.2 are the
equations of the NIST Digital Library of Mathematical Functions.
"""

import functools
import runpy
import sys
import textwrap
from pathlib import Path

import mpmath as mp

TARGET = Path(__file__).parents[1] / "numrpy/scalar/special/coefficients.py"
NODES = 64
NEGLIGIBLE = 2.0**-57  # of the function's smallest magnitude
mp.mp.dps = 40
FITS = {}


def fit(low, high):
    def register(function):
        FITS[function.__name__.upper()] = function, low, high
        return function

    return register


@fit(0, 1)
def erf_near(square):
    """erf(x) / x, in x**2."""
    return mp.erf(mp.sqrt(square)) / mp.sqrt(square)


@fit(0, 0.25)
def erfcx(r):
    """erfcx(x) / r, in r = 1 / (x + 4)."""
    x = 1 / r - 4
    return mp.erfc(x) * mp.exp(x * x) / r


def erfinv_of(w):
    """erfinv(y) / y, where w = -log(1 - y**2)."""
    y = mp.sqrt(-mp.expm1(-w))
    log_complement = -w - mp.log1p(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_complement, mp.sqrt(w) * 0.9) / y


@fit(0, 6)
def erfinv_near(w):
    """erfinv(y) / y, in w = -log(1 - y**2)."""
    return erfinv_of(w)


@fit(2.375, 4.5)
def erfinv_middle(root_w):
    """erfinv(y) / y, in sqrt(w)."""
    return erfinv_of(root_w**2)


@fit(2.875, 6.75)
def erfinv_far(log_w):
    """erfinv(y) / (y sqrt(w)), in log(w)."""
    return erfinv_of(mp.exp(log_w)) / mp.exp(log_w / 2)


@fit(0, 0.25)
def sinpi(square):
    """sin(pi x) / x, in x**2."""
    return mp.sinpi(mp.sqrt(square)) / mp.sqrt(square)


@fit(0, 2)
def log_gamma_near(u):
    """log(gamma(1 + u)) / (u (u - 1))."""
    return mp.loggamma(1 + u) / (u * (u - 1))


@fit(0, 0.25)
def stirling(r):
    """x times the remainder of Stirling's formula (5.11.1), in r = 1 / x**2."""
    x = 1 / mp.sqrt(r)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


@fit(0, 2)
def digamma_near(u):
    """digamma(1 + u) / (1 + u - root), where digamma(root) = 0."""
    return mp.digamma(1 + u) / (1 + u - DIGAMMA_ROOT)


@fit(0, 0.125)
def digamma_far(r):
    """x**2 (log(x) - 1 / (2 x) - digamma(x)) (5.11.2), in r = 1 / x**2."""
    x = 1 / mp.sqrt(r)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / r


def family(name, low, high, description):
    """Fits a function of `(order, variable)` for the orders 0 and 1."""

    def register(function):
        for order in (0, 1):
            member = functools.partial(function, order)
            member.__name__, member.__doc__ = name.format(order), description.format(n=order)
            fit(low, high)(member)

    return register


@family("j{}_near", 0, 25, "(J{n}(x) / x**{n} - its value at 0) / x**2, in x**2.")
def _(n, square):
    x = mp.sqrt(square)
    return (mp.besselj(n, x) / x**n - mp.mpf(0.5) ** n) / square


@family("y{}_near", 0, 25, "Y{n}(x) / x**{n} without its logarithm and pole (10.8.1), in x**2.")
def _(n, square):
    x = mp.sqrt(square)
    return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)) / x**n


def hankel(order, x):
    """P + iQ of Hankel's expansion (10.17.5), by way of 13.6.10."""
    z = -2j * x
    return z ** (order + 0.5) * mp.hyperu(order + 0.5, 2 * order + 1, z)


@family("hankel_p{}", 0, 0.04, "Hankel's P of order {n}, in 1 / x**2.")
def _(n, r):
    return hankel(n, 1 / mp.sqrt(r)).real


@family("hankel_q{}", 0, 0.04, "x times Hankel's Q of order {n}, in 1 / x**2.")
def _(n, r):
    return hankel(n, 1 / mp.sqrt(r)).imag / mp.sqrt(r)


@family("i{}_far", 0, 0.125, "sqrt(x) exp(-x) I{n}(x), in 1 / x.")
def _(n, r):
    return mp.besseli(n, 1 / r) * mp.exp(-1 / r) / mp.sqrt(r)


@family("k{}_near", 0, 4, "K{n}(x) / x**{n} without its logarithm and pole (10.31.1), in x**2.")
def _(n, square):
    x = mp.sqrt(square)
    return (mp.besselk(n, x) + (-1) ** n * mp.log(x / 2) * mp.besseli(n, x) - n / x) / x**n


@family("k{}_far", 0, 0.5, "sqrt(x) exp(x) K{n}(x), in 1 / x.")
def _(n, r):
    return mp.besselk(n, 1 / r) * mp.exp(1 / r) / mp.sqrt(r)


def airy_order(derivative):
    """The order of the Bessel functions of z = 2/3 |x|**1.5 that give Airy's (9.6)."""
    return mp.mpf(1 + derivative) / 3


@family("ai{}_far", 0, 0.84, "Derivative {n} of Ai over its leading term (9.7.5), in 1 / z.")
def _(n, r):
    return mp.besselk(airy_order(n), 1 / r) * mp.exp(1 / r) * mp.sqrt(2 / (mp.pi * r))


@family("bi{}_far", 0, 0.105, "Derivative {n} of Bi over its leading term (9.7.7), in 1 / z.")
def _(n, r):
    both = mp.besseli(airy_order(n), 1 / r) + mp.besseli(-airy_order(n), 1 / r)
    return both * mp.exp(-1 / r) * mp.sqrt(mp.pi / (2 * r))


@family("airy_p{}", 0, 0.084, "Hankel's P for derivative {n} of Ai and Bi, in 1 / z**2.")
def _(n, r):
    return hankel(airy_order(n), 1 / mp.sqrt(r)).real


@family("airy_q{}", 0, 0.084, "z times Hankel's Q for derivative {n} of Ai and Bi, in 1 / z**2.")
def _(n, r):
    return hankel(airy_order(n), 1 / mp.sqrt(r)).imag / mp.sqrt(r)


@fit(0, 16)
def fresnel_s_near(fourth):
    """S(x) / x**3, in x**4."""
    return mp.fresnels(fourth**0.25) / fourth**0.75


@fit(0, 16)
def fresnel_c_near(fourth):
    """C(x) / x, in x**4."""
    return mp.fresnelc(fourth**0.25) / fourth**0.25


def fresnel_auxiliary(x):
    """g + if (7.2.10, 7.2.11)."""
    return (0.5 + 0.5j - mp.fresnelc(x) - 1j * mp.fresnels(x)) * mp.expjpi(-x * x / 2)


@fit(0, 0.0625)
def fresnel_f(r):
    """x f(x), in 1 / x**4."""
    return fresnel_auxiliary(r**-0.25).imag * r**-0.25


@fit(0, 0.0625)
def fresnel_g(r):
    """x**3 g(x), in 1 / x**4."""
    return fresnel_auxiliary(r**-0.25).real * r**-0.75


@fit(0, 0.5)
def ellipk(m):
    """K(m)."""
    return mp.ellipk(m)


@fit(0, 0.5)
def ellipd(m):
    """(K(m) - E(m)) / m."""
    return (mp.ellipk(m) - mp.ellipe(m)) / m


@fit(0, 0.5)
def ellipk_regular(p):
    """K(1 - p) + log(p) K(p) / pi (19.12.1)."""
    return mp.ellipk(1 - p) + mp.log(p) * mp.ellipk(p) / mp.pi


@fit(0, 0.5)
def ellipe_regular(p):
    """(E(1 - p) - 1) / p + log(p) (K(p) - E(p)) / (pi p) (19.12.2)."""
    return (mp.ellipe(1 - p) - 1) / p + mp.log(p) * ellipd(p) / mp.pi


def chebyshev(function, low, high):
    angles = [mp.pi * (node + mp.mpf(0.5)) / NODES for node in range(NODES)]
    values = [function(low + (high - low) * (1 + mp.cos(angle)) / 2) for angle in angles]
    series = [
        mp.fdot(values, [mp.cos(degree * angle) for angle in angles]) * 2 / NODES
        for degree in range(NODES)
    ]
    series[0] /= 2
    smallest = min(map(abs, values))
    while abs(series[-1]) < smallest * NEGLIGIBLE:
        series.pop()
    if len(series) > NODES - 8:
        raise ArithmeticError(f"{function.__name__} converges too slowly; split its interval")
    return [float(term) for term in series]


def entry(name, series):
    function, low, high = FITS[name]
    numbers = textwrap.fill(
        ", ".join(map(repr, series)) + ",", 100, initial_indent="    ", subsequent_indent="    "
    )
    return f"# {function.__doc__}\n{name} = Fit({low}, {high}, (\n{numbers}\n))\n"


def main(names):
    kept = runpy.run_path(str(TARGET)) if names else {}
    entries = [
        entry(name, kept[name].series if name in kept and name not in names else chebyshev(*how))
        for name, how in FITS.items()
    ]
    head = '"""Chebyshev series, written by tools/fit_special.py. Do not edit."""\n\n'
    head += "from numrpy.scalar.special.fits import Fit\n\n__all__: list[str] = []\n\n# fmt: off\n"
    TARGET.write_text(head + "\n".join(entries))


if __name__ == "__main__":
    main(sys.argv[1:])
