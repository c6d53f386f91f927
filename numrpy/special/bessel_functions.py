"""Bessel functions of orders 0 and 1, and the Airy functions."""

from __future__ import annotations

from functools import partial

from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.mapping import Elementwise
from numrpy.scalar.special import bessel, waves
from numrpy.special import host, host_errors
from numrpy.special.definition import define

__all__ = ["airy", "i0", "i0e", "i1", "i1e", "j0", "j1", "k0", "k0e", "k1", "k1e", "y0", "y1"]


_j0 = define("j0", lambda x: bessel.first_kind(x, 0), partial(host.bessel, "j", 0))


def j0(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The Bessel function of the first kind, of order 0.

    >>> nr.special.j0([1.0])
    Tensor([0.76519769], dtype=float64, device='cpu')
    """
    return _j0.unary(x, out)


_j1 = define("j1", lambda x: bessel.first_kind(x, 1), partial(host.bessel, "j", 1))


def j1(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The Bessel function of the first kind, of order 1.

    >>> nr.special.j1([1.0])
    Tensor([0.44005059], dtype=float64, device='cpu')
    """
    return _j1.unary(x, out)


_y0 = define("y0", lambda x: bessel.second_kind(x, 0), partial(host.bessel, "y", 0))


def y0(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The Bessel function of the second kind, of order 0.

    >>> nr.special.y0([1.0])
    Tensor([0.08825696], dtype=float64, device='cpu')
    """
    return _y0.unary(x, out)


_y1 = define("y1", lambda x: bessel.second_kind(x, 1), partial(host.bessel, "y", 1))


def y1(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The Bessel function of the second kind, of order 1.

    >>> nr.special.y1([1.0])
    Tensor([-0.78121282], dtype=float64, device='cpu')
    """
    return _y1.unary(x, out)


_i0 = define("i0", lambda x: bessel.growing(x, 0, False))


def i0(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0.

    >>> nr.special.i0([1.0])
    Tensor([1.26606588], dtype=float64, device='cpu')
    """
    return _i0.unary(x, out)


_i0e = define("i0e", lambda x: bessel.growing(x, 0, True))


def i0e(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(-abs(x)) * i0(x)`, which stays in range.

    >>> nr.special.i0e([1000.0])
    Tensor([0.01261724], dtype=float64, device='cpu')
    """
    return _i0e.unary(x, out)


_i1 = define("i1", lambda x: bessel.growing(x, 1, False))


def i1(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1.

    >>> nr.special.i1([1.0])
    Tensor([0.5651591], dtype=float64, device='cpu')
    """
    return _i1.unary(x, out)


_i1e = define("i1e", lambda x: bessel.growing(x, 1, True))


def i1e(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(-abs(x)) * i1(x)`, which stays in range.

    >>> nr.special.i1e([1000.0])
    Tensor([0.01261093], dtype=float64, device='cpu')
    """
    return _i1e.unary(x, out)


_k0 = define("k0", lambda x: bessel.decaying(x, 0, False))


def k0(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The modified Bessel function of the second kind, of order 0.

    >>> nr.special.k0([1.0])
    Tensor([0.42102444], dtype=float64, device='cpu')
    """
    return _k0.unary(x, out)


_k0e = define("k0e", lambda x: bessel.decaying(x, 0, True))


def k0e(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) * k0(x)`, which stays in range.

    >>> nr.special.k0e([1000.0])
    Tensor([0.03962832], dtype=float64, device='cpu')
    """
    return _k0e.unary(x, out)


_k1 = define("k1", lambda x: bessel.decaying(x, 1, False))


def k1(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The modified Bessel function of the second kind, of order 1.

    >>> nr.special.k1([1.0])
    Tensor([0.60190723], dtype=float64, device='cpu')
    """
    return _k1.unary(x, out)


_k1e = define("k1e", lambda x: bessel.decaying(x, 1, True))


def k1e(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) * k1(x)`, which stays in range.

    >>> nr.special.k1e([1000.0])
    Tensor([0.03964813], dtype=float64, device='cpu')
    """
    return _k1e.unary(x, out)


def _airy_part(index: int, name: str) -> Elementwise:
    return define(
        name,
        lambda x: waves.airy(x, index >= 2, index % 2),
        partial(host.airy, index),
        host_error=host_errors.airy,
        is_public=False,
    )


AIRY_PARTS = list(map(_airy_part, range(4), ("airy_ai", "airy_aip", "airy_bi", "airy_bip")))


def airy(x: TensorLike, /) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The Airy functions and their derivatives: `Ai, Ai', Bi, Bi'`.

    >>> nr.special.airy([0.0])[0]
    Tensor([0.35502805], dtype=float64, device='cpu')
    """
    x = as_tensor("special.airy", x)
    ai, ai_slope, bi, bi_slope = (part.unary(x, None) for part in AIRY_PARTS)
    return ai, ai_slope, bi, bi_slope
