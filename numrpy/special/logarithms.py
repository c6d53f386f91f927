"""Logistic functions, entropies, and the Box-Cox transform."""

from __future__ import annotations

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.scalar.special import information
from numrpy.special.definition import define

__all__ = ["boxcox", "entr", "expit", "log_expit", "logit", "rel_entr", "xlog1py", "xlogy"]


_expit = define("expit", information.expit)


def expit(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The logistic function, `1 / (1 + exp(-x))`.

    >>> nr.special.expit([0.0, -1000.0])
    Tensor([0.5, 0. ], dtype=float64, device='cpu')
    """
    return _expit.unary(x, out)


_log_expit = define("log_expit", information.log_expit)


def log_expit(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(expit(x))`, accurate in both tails.

    >>> nr.special.log_expit([-1000.0])
    Tensor([-1000.], dtype=float64, device='cpu')
    """
    return _log_expit.unary(x, out)


_logit = define("logit", information.logit)


def logit(p: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(p / (1 - p))`: the inverse of `expit`.

    >>> nr.special.logit([0.5, 0.75])
    Tensor([0.        , 1.09861229], dtype=float64, device='cpu')
    """
    return _logit.unary(p, out)


_xlogy = define("xlogy", information.xlogy)


def xlogy(x: TensorLike, y: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x * log(y)`, and 0 where `x` is 0.

    >>> nr.special.xlogy([0.0, 1.0], [0.0, 2.0])
    Tensor([0.        , 0.69314718], dtype=float64, device='cpu')
    """
    return _xlogy.binary(x, y, out)


_xlog1py = define("xlog1py", information.xlog1py)


def xlog1py(x: TensorLike, y: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x * log1p(y)`, and 0 where `x` is 0.

    >>> nr.special.xlog1py([0.0, 1.0], [-1.0, 1.0])
    Tensor([0.        , 0.69314718], dtype=float64, device='cpu')
    """
    return _xlog1py.binary(x, y, out)


_entr = define("entr", information.entr)


def entr(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`-x * log(x)`: a term of the entropy.

    >>> nr.special.entr([0.0, 0.5])
    Tensor([0.        , 0.34657359], dtype=float64, device='cpu')
    """
    return _entr.unary(x, out)


_rel_entr = define("rel_entr", information.rel_entr)


def rel_entr(x: TensorLike, y: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x * log(x / y)`: a term of the relative entropy.

    >>> nr.special.rel_entr([0.0, 0.5], 0.25)
    Tensor([0.        , 0.34657359], dtype=float64, device='cpu')
    """
    return _rel_entr.binary(x, y, out)


_boxcox = define("boxcox", information.boxcox)


def boxcox(x: TensorLike, lmbda: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`(x**lmbda - 1) / lmbda`, and `log(x)` where `lmbda` is 0.

    >>> nr.special.boxcox(4, [0.0, 0.5])
    Tensor([1.38629436, 2.        ], dtype=float64, device='cpu')
    """
    return _boxcox.binary(x, lmbda, out)
