"""Polynomials as coefficients from the constant upward, as in `numpy.polynomial.polynomial`."""

from numrpy.polynomial.arithmetic import polyadd, polydiv, polymul, polysub
from numrpy.polynomial.calculus import polyder, polyint, polyval
from numrpy.polynomial.roots import polyfromroots, polyroots

__all__ = [
    "polyadd",
    "polyder",
    "polydiv",
    "polyfromroots",
    "polyint",
    "polymul",
    "polyroots",
    "polysub",
    "polyval",
]
