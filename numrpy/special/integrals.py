"""Complete elliptic integrals, and Fresnel's."""

from __future__ import annotations

from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.mapping import Elementwise
from numrpy.scalar.special import elliptic, waves
from numrpy.special import host_errors
from numrpy.special.definition import define, scipy_special

__all__ = ["ellipe", "ellipk", "ellipkm1", "fresnel"]


_ellipk = define("ellipk", elliptic.ellipk)


def ellipk(m: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The complete elliptic integral of the first kind, of `m = k**2`.

    >>> nr.special.ellipk([0.5])
    Tensor([1.85407468], dtype=float64, device='cpu')
    """
    return _ellipk.unary(m, out)


_ellipkm1 = define("ellipkm1", elliptic.ellipkm1)


def ellipkm1(p: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`ellipk(1 - p)`, accurate for small `p`.

    >>> nr.special.ellipkm1([1e-100])
    Tensor([116.51554901], dtype=float64, device='cpu')
    """
    return _ellipkm1.unary(p, out)


_ellipe = define("ellipe", elliptic.ellipe)


def ellipe(m: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The complete elliptic integral of the second kind, of `m = k**2`.

    >>> nr.special.ellipe([0.5, 1.0])
    Tensor([1.35064388, 1.        ], dtype=float64, device='cpu')
    """
    return _ellipe.unary(m, out)


def _fresnel_part(index: int, name: str) -> Elementwise:
    return define(
        name,
        lambda x: waves.fresnel(x, index == 1),
        lambda x: scipy_special().fresnel(x)[index],
        host_error=host_errors.fresnel,
        is_public=False,
    )


_fresnel_s, _fresnel_c = _fresnel_part(0, "fresnel_s"), _fresnel_part(1, "fresnel_c")


def fresnel(x: TensorLike, /) -> tuple[Tensor, Tensor]:
    """`S, C`: the integrals of `sin(pi t**2 / 2)` and `cos(pi t**2 / 2)` from 0 to `x`.

    >>> [round(float(part), 6) for part in nr.special.fresnel(1.0)]
    [0.438259, 0.779893]
    """
    x = as_tensor("special.fresnel", x)
    return _fresnel_s.unary(x, None), _fresnel_c.unary(x, None)
