"""The error function, the normal distribution, and their inverses."""

from __future__ import annotations

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.scalar.special import error
from numrpy.special.definition import define

__all__ = ["erf", "erfc", "erfcinv", "erfcx", "erfinv", "log_ndtr", "ndtr", "ndtri"]


_erf = define("erf", error.erf)


def erf(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The error function.

    >>> nr.special.erf([0.0, 1.0])
    Tensor([0.        , 0.84270079], dtype=float64, device='cpu')
    """
    return _erf.unary(x, out)


_erfc = define("erfc", error.erfc)


def erfc(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 - erf(x)`, without cancellation.

    >>> nr.special.erfc([10.0])
    Tensor([2.08848758e-45], dtype=float64, device='cpu')
    """
    return _erfc.unary(x, out)


_erfcx = define("erfcx", error.erfcx)


def erfcx(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(x**2) * erfc(x)`, which does not underflow.

    >>> nr.special.erfcx([100.0])
    Tensor([0.00564161], dtype=float64, device='cpu')
    """
    return _erfcx.unary(x, out)


_erfinv = define("erfinv", error.erfinv)


def erfinv(y: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse of `erf`.

    >>> nr.special.erfinv([0.5, 1.0])
    Tensor([0.47693628,        inf], dtype=float64, device='cpu')
    """
    return _erfinv.unary(y, out)


_erfcinv = define("erfcinv", error.erfcinv)


def erfcinv(y: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse of `erfc`.

    >>> nr.special.erfcinv([1e-100])
    Tensor([15.0655747], dtype=float64, device='cpu')
    """
    return _erfcinv.unary(y, out)


_ndtr = define("ndtr", error.ndtr)


def ndtr(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The standard normal distribution function.

    >>> nr.special.ndtr([0.0, 1.96])
    Tensor([0.5      , 0.9750021], dtype=float64, device='cpu')
    """
    return _ndtr.unary(x, out)


_log_ndtr = define("log_ndtr", error.log_ndtr)


def log_ndtr(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(ndtr(x))`, accurate in both tails.

    >>> nr.special.log_ndtr([-100.0])
    Tensor([-5005.52420869], dtype=float64, device='cpu')
    """
    return _log_ndtr.unary(x, out)


_ndtri = define("ndtri", error.ndtri)


def ndtri(p: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The standard normal quantile: the inverse of `ndtr`.

    >>> nr.special.ndtri([0.975])
    Tensor([1.95996398], dtype=float64, device='cpu')
    """
    return _ndtri.unary(p, out)
