"""The pseudoinverse, least squares, the polar form and the root of a covariance.

Unlike the singular vectors that give them, they are smooth at repeated singular values. So their
rules are written in their own results.
"""

import math
from collections.abc import Sequence
from typing import Any

from numrpy.autograd.registry import ZERO, Gradients, fitted, general, joint
from numrpy.autograd.rules.matrices import as_column, as_row, hermitian_from, onto_triangle, plus
from numrpy.core.tensor import Tensor
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.eigen import eigh
from numrpy.linalg.least_squares import default_tolerance, pinv
from numrpy.linalg.singular import svd
from numrpy.ops.selection import where
from numrpy.random.multivariate import rounding_among

__all__: list[str] = []


def _at_constant_rank(g: Tensor, a: Tensor, inverse: Tensor) -> Tensor:
    """Golub and Pereyra's formula, in an order that forms no matrix larger than `a`."""
    if a.shape[-2] < a.shape[-1]:
        return adjoint(_at_constant_rank(adjoint(g), adjoint(a), adjoint(inverse)))
    back = adjoint(inverse)
    overlap, columns = g @ back, adjoint(g) @ (inverse @ back)
    rows = adjoint(overlap) - adjoint(overlap) @ (inverse @ a)
    return back @ (rows - overlap) + columns - a @ (inverse @ columns)


def _by_truncation(g: Tensor, a: Tensor, rtol: Any) -> Tensor:
    """What that formula lacks where the singular values that are left out are not 0."""
    u, values, vh = svd(a, full_matrices=False)
    is_kept = values > rtol * values[..., :1]
    straddles = as_column(is_kept) & ~as_row(is_kept)
    kept, dropped = where(straddles, as_column(values), 1), where(straddles, as_row(values), 0)
    ratio = dropped / kept
    scale = ratio / ((kept - dropped) * (kept + dropped))
    turned, along = adjoint(vh @ g @ u), scale * ratio
    return u @ (turned * (along + along.mT) + adjoint(turned) * (scale + scale.mT)) @ vh


def _by_matrix(g: Tensor, a: Tensor, inverse: Tensor, rtol: Any) -> Tensor:
    """`rtol` is None if it leaves out nothing but rounding errors."""
    result = _at_constant_rank(g, a, inverse)
    return result if rtol is None else result + _by_truncation(g, a, rtol)


def _pinv(g: Tensor, a: Tensor, b: Tensor, y: Tensor, hermitian: bool, truncates: bool) -> Tensor:
    result = _by_matrix(g, hermitian_from(a) if hermitian else a, y, b if truncates else None)
    return onto_triangle(result) if hermitian else result


general("_pinv", _pinv, ZERO)


@joint("_lstsq _lstsq_of_shared")
def _lstsq(g: Any, a: Tensor, b: Tensor, rcond: float, wanted: Sequence[bool]) -> Gradients:
    by_solution, by_values = g
    by_a = by_b = None
    if by_solution is not None:
        inverse = pinv(a, rtol=rcond)
        by_b = adjoint(inverse) @ by_solution if wanted[1] else None
        if wanted[0]:
            by_inverse = fitted(by_solution @ adjoint(b), inverse._spec)
            by_a = _by_matrix(
                by_inverse, a, inverse, rcond if rcond > default_tolerance(a) else None
            )
    if by_values is not None and wanted[0]:
        u, _, vh = svd(a, full_matrices=False)
        by_a = plus(by_a, u * as_row(by_values) @ vh)
    return by_a, by_b


def _lyapunov_by_eigh(p: Tensor, c: Tensor) -> Tensor:
    values, v = eigh(p)
    return v @ (adjoint(v) @ c @ v / (as_row(values) + as_column(values))) @ adjoint(v)


_lyapunov: Any = routines.Solver("_lyapunov")  # (p, c) -> the x of p x + x p = c; p is Hermitian
_lyapunov.decomposition = _lyapunov_by_eigh


@joint("_lyapunov")
def _by_lyapunov(g: Tensor, a: Tensor, y: Tensor) -> Gradients:
    by_c = _lyapunov(a, g)
    return onto_triangle(-(by_c @ adjoint(y) + adjoint(y) @ by_c)), by_c


@joint("_covariance_root")
def _covariance_root(g: Any, y: Any) -> Gradients:
    """It is NaN unless the covariance is positive definite."""
    root, values = y
    if g[0] is None or not root.size:
        return [None]
    is_definite = as_column(values[..., :1] > rounding_among(values))
    return [onto_triangle(_lyapunov(root, g[0])) * where(is_definite, 1.0, math.nan)]


def _by_polar_factor(g: Tensor, a: Tensor, u: Tensor) -> Tensor:
    if a.shape[-2] < a.shape[-1]:
        return adjoint(_by_polar_factor(adjoint(g), adjoint(a), adjoint(u)))
    p, turn = adjoint(u) @ a, adjoint(u) @ g
    result = u @ _lyapunov(p, turn - adjoint(turn))
    if a.shape[-2] == a.shape[-1]:
        return result  # type: ignore[no-any-return]
    inverse = 2 * _lyapunov(p, routines.identities(p, p.shape))
    return result + (g - u @ turn) @ inverse  # type: ignore[no-any-return]


@joint("linalg.polar")
def _polar(g: Any, a: Tensor, y: Any, side: str) -> Gradients:
    """`P` is `Uᴴ a`, or on the left `a Uᴴ`."""
    (by_u, by_p), u, direct = g, y[0], None
    if by_p is not None:
        direct = u @ by_p if side == "right" else by_p @ u
        by_u = plus(by_u, a @ adjoint(by_p) if side == "right" else adjoint(by_p) @ a)
    return [plus(direct, _by_polar_factor(by_u, a, u))]
