"""Incomplete gamma and beta functions, their inverses, and the distributions that they give."""

from __future__ import annotations

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.scalar.special import incomplete_beta, incomplete_gamma
from numrpy.special import host, host_errors
from numrpy.special.definition import define

__all__ = [
    "betainc",
    "betaincc",
    "betaincinv",
    "chdtr",
    "chdtrc",
    "chdtri",
    "fdtr",
    "fdtrc",
    "fdtri",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
    "stdtr",
    "stdtrit",
]


_gammainc = define("gammainc", incomplete_gamma.gammainc, host_error=host_errors.gamma_tail)


def gammainc(a: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The regularized lower incomplete gamma function.

    >>> nr.special.gammainc(2, [1.0])
    Tensor([0.26424112], dtype=float64, device='cpu')
    """
    return _gammainc.binary(a, x, out)


_gammaincc = define("gammaincc", incomplete_gamma.gammaincc, host_error=host_errors.gamma_tail)


def gammaincc(a: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 - gammainc(a, x)`, without cancellation.

    >>> nr.special.gammaincc(2, [100.0])
    Tensor([3.75727674e-42], dtype=float64, device='cpu')
    """
    return _gammaincc.binary(a, x, out)


_gammaincinv = define(
    "gammaincinv", incomplete_gamma.gammaincinv, host_error=host_errors.gamma_quantile
)


def gammaincinv(a: TensorLike, p: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The `x` at which `gammainc(a, x)` is `p`.

    >>> nr.special.gammaincinv(2, [0.5])
    Tensor([1.67834699], dtype=float64, device='cpu')
    """
    return _gammaincinv.binary(a, p, out)


_gammainccinv = define(
    "gammainccinv", incomplete_gamma.gammainccinv, host_error=host_errors.gamma_quantile
)


def gammainccinv(a: TensorLike, q: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The `x` at which `gammaincc(a, x)` is `q`.

    >>> nr.special.gammainccinv(2, [1e-30])
    Tensor([73.38683172], dtype=float64, device='cpu')
    """
    return _gammainccinv.binary(a, q, out)


_betainc = define("betainc", incomplete_beta.betainc)


def betainc(a: TensorLike, b: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The regularized incomplete beta function.

    >>> nr.special.betainc(2, 3, [0.5])
    Tensor([0.6875], dtype=float64, device='cpu')
    """
    return _betainc(a, b, x, out=out)


_betaincc = define("betaincc", incomplete_beta.betaincc)


def betaincc(
    a: TensorLike, b: TensorLike, x: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """`1 - betainc(a, b, x)`, without cancellation.

    >>> nr.special.betaincc(2, 3, [0.5])
    Tensor([0.3125], dtype=float64, device='cpu')
    """
    return _betaincc(a, b, x, out=out)


_betaincinv = define("betaincinv", incomplete_beta.betaincinv, host_error=host_errors.beta_quantile)


def betaincinv(
    a: TensorLike, b: TensorLike, p: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """The `x` at which `betainc(a, b, x)` is `p`.

    >>> nr.special.betaincinv(2, 3, [0.6875])
    Tensor([0.5], dtype=float64, device='cpu')
    """
    return _betaincinv(a, b, p, out=out)


_chdtr = define("chdtr", incomplete_gamma.chdtr, host_error=host_errors.chi_square_tail)


def chdtr(df: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The chi-square distribution function.

    >>> nr.special.chdtr(2, [1.0])
    Tensor([0.39346934], dtype=float64, device='cpu')
    """
    return _chdtr.binary(df, x, out)


_chdtrc = define("chdtrc", incomplete_gamma.chdtrc, host_error=host_errors.chi_square_tail)


def chdtrc(df: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The chi-square survival function.

    >>> nr.special.chdtrc(1, [3.84])
    Tensor([0.05004352], dtype=float64, device='cpu')
    """
    return _chdtrc.binary(df, x, out)


_chdtri = define("chdtri", incomplete_gamma.chdtri, host_error=host_errors.gamma_quantile)


def chdtri(df: TensorLike, q: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The `x` at which `chdtrc(df, x)` is `q`.

    >>> nr.special.chdtri(1, [0.05])
    Tensor([3.84145882], dtype=float64, device='cpu')
    """
    return _chdtri.binary(df, q, out)


_stdtr = define("stdtr", incomplete_beta.stdtr)


def stdtr(df: TensorLike, t: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Student's t distribution function.

    >>> nr.special.stdtr(1, [1.0])
    Tensor([0.75], dtype=float64, device='cpu')
    """
    return _stdtr.binary(df, t, out)


_stdtrit = define("stdtrit", incomplete_beta.stdtrit, host.stdtrit, host_error=host_errors.quantile)


def stdtrit(df: TensorLike, p: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The `t` at which `stdtr(df, t)` is `p`.

    >>> nr.special.stdtrit(10, [0.975])
    Tensor([2.22813885], dtype=float64, device='cpu')
    """
    return _stdtrit.binary(df, p, out)


_fdtr = define("fdtr", incomplete_beta.fdtr)


def fdtr(
    dfn: TensorLike, dfd: TensorLike, x: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """The F distribution function.

    >>> nr.special.fdtr(2, 10, [1.0])
    Tensor([0.59812243], dtype=float64, device='cpu')
    """
    return _fdtr(dfn, dfd, x, out=out)


_fdtrc = define("fdtrc", incomplete_beta.fdtrc)


def fdtrc(
    dfn: TensorLike, dfd: TensorLike, x: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """The F survival function.

    >>> nr.special.fdtrc(2, 10, [4.1])
    Tensor([0.05007755], dtype=float64, device='cpu')
    """
    return _fdtrc(dfn, dfd, x, out=out)


_fdtri = define("fdtri", incomplete_beta.fdtri, host_error=host_errors.beta_quantile)


def fdtri(
    dfn: TensorLike, dfd: TensorLike, p: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """The `x` at which `fdtr(dfn, dfd, x)` is `p`.

    >>> nr.special.fdtri(2, 10, [0.95])
    Tensor([4.10282102], dtype=float64, device='cpu')
    """
    return _fdtri(dfn, dfd, p, out=out)
