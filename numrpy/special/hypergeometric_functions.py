"""Hypergeometric functions, and among them Legendre's."""

from __future__ import annotations

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.mapping import Typing
from numrpy.scalar.special import hypergeometric, legendre
from numrpy.special import host, host_errors
from numrpy.special.definition import define, result_dtype

__all__ = ["eval_legendre", "hyp1f1", "hyp2f1", "lpmv", "sph_harm_y"]


_hyp1f1 = define("hyp1f1", hypergeometric.hyp1f1, host.hyp1f1)


def hyp1f1(a: TensorLike, b: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Kummer's confluent hypergeometric function.

    >>> nr.special.hyp1f1(1, 2, [1.0])
    Tensor([1.71828183], dtype=float64, device='cpu')
    """
    return _hyp1f1(a, b, x, out=out)


_hyp2f1 = define("hyp2f1", hypergeometric.hyp2f1, host_error=host_errors.hyp2f1)


def hyp2f1(
    a: TensorLike, b: TensorLike, c: TensorLike, x: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """Gauss's hypergeometric function.

    >>> nr.special.hyp2f1(1, 1, 2, [-1.0])
    Tensor([0.69314718], dtype=float64, device='cpu')
    """
    return _hyp2f1(a, b, c, x, out=out)


def _is_integer(degree: TensorLike) -> bool:
    """Whether its type says so. Then a much shorter kernel serves."""
    return isinstance(degree, int) or getattr(degree, "dtype", None) in dt.INTEGERS


legendre_op = define("eval_legendre", legendre.eval_legendre, host.eval_legendre, is_public=False)


def eval_legendre(n: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The Legendre polynomial of degree `n`, or for a fractional `n` the Legendre function.

    >>> nr.special.eval_legendre([1, 2, 3], 0.5)
    Tensor([ 0.5   , -0.125 , -0.4375], dtype=float64, device='cpu')
    """
    return legendre_op(n, x, out=out, whole=_is_integer(n))


lpmv_op = define("lpmv", legendre.lpmv, host.lpmv, is_public=False)


def lpmv(m: TensorLike, v: TensorLike, x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The associated Legendre function of order `m` and degree `v`, with the Condon-Shortley phase.

    >>> nr.special.lpmv(1, 1, [0.6])
    Tensor([-0.8], dtype=float64, device='cpu')
    """
    return lpmv_op(m, v, x, out=out, whole=_is_integer(v))


_sph_harm_y = define(
    "sph_harm_y", legendre.sph_harm_y, host.sph_harm_y, Typing(result_dtype, dt.complex_dtype)
)


def sph_harm_y(
    n: TensorLike,
    m: TensorLike,
    theta: TensorLike,
    phi: TensorLike,
    /,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The orthonormal spherical harmonic of degree `n` and order `m`.

    `theta` is the angle from the pole, and `phi` the azimuth.

    >>> nr.special.sph_harm_y(2, 1, [1.0], 0.5)
    Tensor([-0.30824046-0.16839253j], dtype=complex128, device='cpu')
    """
    return _sph_harm_y(n, m, theta, phi, out=out)
