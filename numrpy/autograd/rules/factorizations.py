"""LU, Cholesky, QR and the determinants.

The factors of a matrix of deficient rank have no derivative, and their gradient is NaN.
"""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.autograd.registry import Gradients, general, joint, missing
from numrpy.autograd.rules.elementwise import conjugated
from numrpy.autograd.rules.matrices import (
    as_column,
    as_row,
    epsilon,
    hermitian_from,
    left_divided,
    on_diagonal,
    onto_triangle,
    plus,
    right_divided,
    with_nan_pivots,
    without_complement,
)
from numrpy.autograd.rules.reductions import after_a_one
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.factorizations import det, det_by_lu
from numrpy.linalg.schur_forms import diagonal_of
from numrpy.linalg.singular import svd
from numrpy.ops.creation import arange, zeros_like
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import tril, triu
from numrpy.ops.gather import take_along_axis
from numrpy.ops.joining import concat
from numrpy.ops.logic import isfinite
from numrpy.ops.scans import cumulative_prod
from numrpy.ops.selection import clip, where
from numrpy.ops.sorting import argsort
from numrpy.ops.views import broadcast_to, flip

__all__: list[str] = []


def _row_order(pivots: Tensor, rows: int) -> Tensor:
    """Which row of the matrix each row of its factors stands for, without swapping one by one.

    Row `i` ends with what its partner held before step `i`. That came from the last earlier step
    with the same partner, which had it from the last step that chose its own row, and so on.
    """
    batch, count = pivots.shape[:-1], pivots.shape[-1]
    places = arange(rows, dtype=pivots.dtype, device=pivots.device)
    steps = places[:count]

    def last_to_choose(partners: Tensor) -> Tensor:
        earlier = steps < as_column(places[: partners.shape[-1]])
        return where(earlier & (as_row(pivots) == as_column(partners)), steps, -1).max(-1)

    sources = last_to_choose(steps)
    sources = where(sources < 0, steps, sources)
    for _ in range((count - 1).bit_length()):
        sources = take_along_axis(sources, sources, -1)
    partners = concat([pivots, broadcast_to(places[count:], (*batch, rows - count))], -1)
    last = last_to_choose(partners)
    return where(last < 0, partners, take_along_axis(sources, clip(last, 0, None), -1))


def _unswapped(x: Tensor, pivots: Tensor) -> Tensor:
    return take_along_axis(x, as_column(argsort(_row_order(pivots, x.shape[-2]), axis=-1)), -2)


def _between_inverses(factors: Tensor, x: Tensor) -> Tensor:
    """`L⁻ᴴ x U⁻ᴴ`."""
    both = adjoint(with_nan_pivots(factors))
    return right_divided(left_divided(both, x, lower=False, unit=True), both, lower=True)


@joint("linalg.lu_factor")
def _lu(g: Any, y: Any) -> Gradients:
    (whole, _), (packed, pivots) = g, y
    if not packed.size:
        return [None]
    (m, n), k = packed.shape[-2:], pivots.shape[-1]
    factors, own = packed[..., :k, :k], whole[..., :k, :k]
    if m < n:
        rest = left_divided(adjoint(factors), whole[..., k:], lower=False, unit=True)
        own = own - tril(rest @ adjoint(packed[..., k:]), -1)
    elif m > n:
        rest = right_divided(whole[..., k:, :], adjoint(with_nan_pivots(factors)), lower=True)
        own = own - triu(adjoint(packed[..., k:, :]) @ rest)
    lower = where(on_diagonal(factors), 1, tril(factors))
    middle = tril(adjoint(lower) @ tril(own, -1), -1) + triu(triu(own) @ adjoint(triu(factors)))
    swapped = _between_inverses(factors, middle)
    return [_unswapped(swapped if m == n else concat([swapped, rest], -1 if m < n else -2), pivots)]


def _cholesky(g: Tensor, y: Tensor) -> Tensor:
    middle = 0.5 * hermitian_from(adjoint(y) @ tril(g))
    return onto_triangle(
        right_divided(left_divided(adjoint(y), middle, lower=False), y, lower=True)
    )


general("linalg.cholesky", _cholesky)


def _qr_keeping_both(call: Call, a: Tensor) -> tuple[Any, Any]:
    mode = call.params["mode"]
    if mode == "raw":
        raise missing(call, ' in the mode "raw"')
    both = call.op(a, mode="reduced" if mode == "r" else mode)
    return both[1] if mode == "r" else both, both


@joint("linalg.qr", _qr_keeping_both)
def _qr(g: Any, residuals: Any, mode: str) -> Gradients:
    (q, r), (by_q, by_r) = residuals, (None, g) if mode == "r" else g
    if not (k := min(r.shape[-2:])):
        return [None]
    q, by_q = without_complement("qr", q, by_q, k)
    square, rest = r[..., :k, :k], None
    by_square = None if by_r is None else triu(by_r[..., :k, :k])
    if by_r is not None and r.shape[-1] > k:
        rest = q @ by_r[..., k:]
        by_q = plus(by_q, q @ (r[..., k:] @ adjoint(by_r[..., k:])))
    middle = plus(
        None if by_square is None else square @ adjoint(by_square),
        None if by_q is None else -(adjoint(by_q) @ q),
    )
    rounding = 4 * epsilon(r) * abs(square).max(-2, keepdims=True)
    divisor = adjoint(with_nan_pivots(square, rounding))
    first = right_divided(plus(by_q, q @ hermitian_from(middle)), divisor, lower=True)
    if r.shape[-1] == k:
        return [first]
    return [concat([first, zeros_like(r[..., k:]) if rest is None else rest], -1)]


@joint("linalg.slogdet")
def _slogdet(g: Any, a: Tensor, y: Any) -> Gradients:
    by_sign, by_size = g
    if by_sign is not None and a.dtype in dt.COMPLEX:
        by_size = plus(by_size, (by_sign * conjugated(y[0])).imag * 1j)
    if by_size is None or not a.size:
        return [None]
    factors, pivots = routines.lu(a)
    inverse = _unswapped(_between_inverses(factors, routines.identities(a, a.shape)), pivots)
    return [by_size[..., None, None] * inverse]


def _products_of_others(x: Tensor) -> Tensor:
    """For each element of a row. Unlike a division, it holds at zeros."""
    axis = x.ndim - 1
    before, after = (
        after_a_one(cumulative_prod(each, axis=axis), axis) for each in (x, flip(x, -1))
    )
    return before * flip(after, -1)


def _phase(u: Tensor, vh: Tensor) -> Tensor:
    return det(u @ vh)[..., None, None]


def _adjugate_of(a: Tensor) -> Tensor:
    """The determinant times the inverse, from one LU, so that their errors cancel; or by SVD."""
    size, (factors, pivots) = det_by_lu(a)[..., None, None], routines.lu(a)
    identity, is_finite = routines.identities(a, a.shape), isfinite(a).all((-2, -1), keepdims=True)
    is_singular = (abs(size) < float(np.finfo(a.dtype).tiny)) & is_finite
    factors = where(is_singular | ~is_finite, identity, factors)
    inverse = routines.lu_solve(factors, pivots, identity, trans=0)
    result = where(is_finite, size * inverse, math.nan)
    if not anywhere(is_singular):
        return result
    u, values, vh = svd(where(is_singular, a, identity))
    by_svd = _phase(u, vh) * adjoint(u * as_row(_products_of_others(values)) @ vh)
    return where(is_singular, by_svd, result)


_adjugate = routines.Square("_adjugate")
_adjugate.decomposition = _adjugate_of


def _by_adjugate(g: Tensor, a: Tensor) -> Any:
    """It never divides, so it holds at every rank."""
    u, values, vh = svd(a)
    same = on_diagonal(a)
    minors = where(same, 0, _products_of_others(where(same, 1, as_row(values))))
    turned = vh @ g @ u
    middle = where(
        same, (minors * as_row(diagonal_of(turned))).sum(-1, keepdims=True), -minors * turned
    )
    return conjugated(_phase(u, vh)) * (u @ middle @ vh)


general("_adjugate", _by_adjugate)
general("linalg.det", lambda g, a: g[..., None, None] * adjoint(_adjugate(a)))
