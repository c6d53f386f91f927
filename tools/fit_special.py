"""Writes numrpy/scalar/special/coefficients.py: `python tools/fit_special.py [NAME ...]`.

Each entry is the Chebyshev series of a smooth function, found by interpolating mpmath's values at
Chebyshev nodes. With names, only those entries are fitted again. Numbers such as 7.2.2 are the
equations of the NIST Digital Library of Mathematical Functions.
"""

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


@fit(0, 0.125)
def stirling(r):
    """x times the remainder of Stirling's formula (5.11.1), in r = 1 / x**2."""
    x = 1 / mp.sqrt(r)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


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
