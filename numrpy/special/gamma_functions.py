"""The gamma and beta functions, and their relatives."""

from __future__ import annotations

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.scalar.special import beta as scalar_beta
from numrpy.scalar.special import gamma as scalar_gamma
from numrpy.scalar.special import zeta as scalar_zeta
from numrpy.special import host, host_errors
from numrpy.special.definition import define, scipy_special

__all__ = [
    "beta",
    "betaln",
    "binom",
    "digamma",
    "gamma",
    "gammaln",
    "gammasgn",
    "polygamma",
    "psi",
    "rgamma",
    "zeta",
]


_gamma = define("gamma", scalar_gamma.gamma)


def gamma(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The gamma function: `(x - 1)!` at whole numbers.

    >>> nr.special.gamma([5.0, 0.5])
    Tensor([24.        ,  1.77245385], dtype=float64, device='cpu')
    """
    return _gamma.unary(x, out)


_gammaln = define("gammaln", scalar_gamma.gammaln)


def gammaln(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(abs(gamma(x)))`.

    >>> nr.special.gammaln([1000.0])
    Tensor([5905.22042321], dtype=float64, device='cpu')
    """
    return _gammaln.unary(x, out)


_gammasgn = define("gammasgn", scalar_gamma.gammasgn)


def gammasgn(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The sign of `gamma(x)`.

    >>> nr.special.gammasgn([-0.5, 0.5])
    Tensor([-1.,  1.], dtype=float64, device='cpu')
    """
    return _gammasgn.unary(x, out)


_rgamma = define("rgamma", scalar_gamma.rgamma)


def rgamma(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 / gamma(x)`, which is 0 at the poles.

    >>> nr.special.rgamma([-1.0, 3.0])
    Tensor([0. , 0.5], dtype=float64, device='cpu')
    """
    return _rgamma.unary(x, out)


_digamma = define("digamma", scalar_gamma.digamma)


def digamma(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The derivative of `gammaln`. Also named `psi`.

    >>> nr.special.digamma([1.0])
    Tensor([-0.57721566], dtype=float64, device='cpu')
    """
    return _digamma.unary(x, out)


psi = digamma


_polygamma = define("polygamma", scalar_zeta.polygamma, host.polygamma)


def polygamma(n: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The `n`th derivative of `digamma`.

    >>> nr.special.polygamma(1, [1.0])
    Tensor([1.64493407], dtype=float64, device='cpu')
    """
    return _polygamma.binary(n, x, out)


_riemann_zeta = define(
    "riemann_zeta", scalar_zeta.riemann_zeta, lambda s: scipy_special().zeta(s), is_public=False
)
_zeta = define("zeta", scalar_zeta.hurwitz_zeta, host.zeta, is_public=False)


def zeta(x: TensorLike, q: TensorLike | None = None, *, out: Tensor | None = None) -> Tensor:
    """Hurwitz's sum of `(k + q)**-x` over `k >= 0`; without `q`, Riemann's zeta function.

    >>> nr.special.zeta([2.0, -1.0])
    Tensor([ 1.64493407, -0.08333333], dtype=float64, device='cpu')
    """
    return _riemann_zeta.unary(x, out) if q is None else _zeta.binary(x, q, out)


_beta = define("beta", scalar_beta.beta, host_error=host_errors.beta)


def beta(a: TensorLike, b: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`gamma(a) * gamma(b) / gamma(a + b)`.

    >>> nr.special.beta([2.0], 3)
    Tensor([0.08333333], dtype=float64, device='cpu')
    """
    return _beta.binary(a, b, out)


_betaln = define("betaln", scalar_beta.betaln, host_error=host_errors.betaln)


def betaln(a: TensorLike, b: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(abs(beta(a, b)))`.

    >>> nr.special.betaln([1000.0], 2000)
    Tensor([-1911.87461421], dtype=float64, device='cpu')
    """
    return _betaln.binary(a, b, out)


_binom = define("binom", scalar_beta.binom, host_error=host_errors.binom)


def binom(n: TensorLike, k: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The binomial coefficient, for real `n` and `k`.

    >>> nr.special.binom(5, [2.0, 2.5])
    Tensor([10.        , 10.86497745], dtype=float64, device='cpu')
    """
    return _binom.binary(n, k, out)
