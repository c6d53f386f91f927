"""Schur and QZ forms, and functions of a triangle. They need eigenvalues that are apart.

With `dZ = Z Ω`, the change of a form is `Zᴴ dA Z + T Ω - Ω T`. A torque is the gradient by the skew
`Ω`. Entries that the form holds fixed, such as its zeros, may be given any gradient, so each rule
finds those that cancel the torque. Then the gradient by `A` is that by `T`, turned back.
"""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.registry import Gradients, joint, missing
from numrpy.autograd.rules.elementwise import conjugated
from numrpy.autograd.rules.matrices import (
    PHASES,
    as_column,
    as_row,
    diagonal_matrix,
    epsilon,
    left_divided,
    on_diagonal,
    require_invariance,
)
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.errors import DerivativeError
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.routines import identities
from numrpy.linalg.scaling import peak_of, unit_of
from numrpy.linalg.schur_forms import complex_form, diagonal_of, spread
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.creation import zeros_like
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import triu
from numrpy.ops.joining import concat
from numrpy.ops.rearranging import roll
from numrpy.ops.selection import where

__all__: list[str] = []

_TURNS = "the rotation of a 2x2 block"


def _is_negligible(gaps: Tensor, sizes: Tensor | float) -> Tensor:
    """Dividing by such a gap would leave under half the digits of a smooth function's slope."""
    return abs(gaps) <= math.sqrt(epsilon(gaps)) * sizes


def _require_gaps(op: str, gaps: Tensor, sizes: Any) -> None:
    if anywhere(_is_negligible(gaps, sizes) & ~on_diagonal(gaps)):
        raise DerivativeError(
            f"{op}: some eigenvalues are too close together for a derivative of the triangular "
            "form; use 64 bits, or eigvals, expm, logm, sqrtm or signm"
        )


def _commutator(x: Tensor, y: Tensor) -> Tensor:
    return x @ y - y @ x


def _skew(x: Tensor) -> Tensor:
    return x - adjoint(x)


def _filled(g: Any, y: Any) -> list[Tensor]:
    return [zeros_like(x) if by is None else by for by, x in zip(g, y, strict=True)]


def _with_column(found: Tensor, column: Tensor, rows: slice) -> Tensor:
    """In front of `found`, a column that is 0 outside these rows."""
    blank = zeros_like(found[..., :1])
    whole = concat([blank[..., : rows.start, :], column, blank[..., rows.stop :, :]], -2)
    return concat([whole, found], -1)


def _uncommuted(op: str, t: Tensor, c: Tensor, *, lower: bool) -> Tensor:
    """The strictly triangular `Y` for which `Tᴴ Y - Y Tᴴ` is `c` in that triangle, by columns."""
    back, n, values = adjoint(t), t.shape[-1], diagonal_of(t)
    _require_gaps(op, as_row(values) - as_column(values), peak_of(t))
    found = zeros_like(c[..., :1])  # it ends with a spare column
    for j in reversed(range(n)):
        rows, here = slice(j + 1, n) if lower else slice(0, j), slice(j, j + 1)
        block = back[..., rows, rows]
        side = c[..., rows, here] + found[..., rows, :-1] @ back[..., j + 1 :, here]
        shifted = where(on_diagonal(block), block - back[..., here, here], block)
        found = _with_column(found, left_divided(shifted, side, lower=True), rows)
    return found[..., :-1]


def _per_block(op: str, torque: Tensor, gap: Tensor, is_block: Tensor, *scales: Tensor) -> Tensor:
    """Each real block's torque over its relative gap. Without a gap, the block turns freely."""
    along = where(is_block, diagonal_of(torque, -1), 0)
    is_free = ~is_block | _is_negligible(gap, 1)
    require_invariance(op, _TURNS, as_row(where(is_free, along, 0)), *scales)
    return where(is_free, 0, along / where(is_free, 1, gap))


@joint("linalg.schur")
def _schur(g: Any, y: Any) -> Gradients:
    (by_t, by_z), (t, z) = _filled(g, y), y
    if not t.size:
        return [None]
    turn, scales = adjoint(z) @ by_z, (by_z, by_t * peak_of(t))
    torque = _skew(turn + _commutator(adjoint(t), by_t))
    if t.dtype in dt.COMPLEX:
        require_invariance("schur", PHASES, as_row(diagonal_of(torque)), *scales)
        return [z @ (by_t - _uncommuted("schur", t, torque, lower=True)) @ adjoint(z)]
    if t.shape[-1] > 1:  # a block's two diagonal entries stay equal
        is_block = diagonal_of(t, -1) != 0
        below = where(is_block, diagonal_of(t, -1), 1)
        share = _per_block("schur", torque, 1 + diagonal_of(t, 1) / below, is_block, *scales)
        first, second = spread(share / (2 * below), 0)
        by_t = by_t + diagonal_matrix(second - first, t)
        torque = _skew(turn + _commutator(adjoint(t), by_t))
    triangle, basis = complex_form(t, identities(t, t.shape))
    lower = _uncommuted("schur", triangle, adjoint(basis) @ torque @ basis, lower=True)
    return [z @ (by_t - (basis @ lower @ adjoint(basis)).real) @ adjoint(z)]


@joint("_triangular_function")
def _triangular_function(g: Tensor, a: Tensor, y: Tensor, kind: str, call: Call) -> Gradients:
    """From `T dX - dX T = X dT - dT X`."""
    if kind != "function":
        raise missing(call)
    upper = _uncommuted("funm", a, g, lower=False)
    return triu(_commutator(adjoint(y), upper)), diagonal_of(g - _commutator(adjoint(a), upper))


def _unpaired(s: Tensor, t: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """The strictly lower `X` and `Y` that cancel both torques of a triangular pencil.

    Below the diagonal, `Sᴴ X + Tᴴ Y` is `right` and `X Sᴴ + Y Tᴴ` is `-left`.
    """
    units = [unit_of(peak_of(x.detach())) for x in (s, t)]
    s, t, n = adjoint(s / units[0]), adjoint(t / units[1]), s.shape[-1]
    p, q = diagonal_of(s), diagonal_of(t)
    lengths = (abs(p) ** 2 + abs(q) ** 2) ** 0.5
    gaps = as_row(p) * as_column(q) - as_column(p) * as_row(q)
    _require_gaps("qz", gaps, as_row(lengths) * as_column(lengths))
    x = y = zeros_like(s[..., :1])
    for j in reversed(range(n)):
        rows, here = slice(j + 1, n), slice(j, j + 1)
        p, q = s[..., here, here], t[..., here, here]
        known = x[..., rows, :-1] @ s[..., rows, here] + y[..., rows, :-1] @ t[..., rows, here]
        share = -(left[..., rows, here] + known) / (conjugated(p) * p + conjugated(q) * q)
        first, second = conjugated(p) * share, conjugated(q) * share
        side = right[..., rows, here] - s[..., rows, rows] @ first - t[..., rows, rows] @ second
        free = left_divided(q * s[..., rows, rows] - p * t[..., rows, rows], side, lower=True)
        x, y = _with_column(x, first + q * free, rows), _with_column(y, second - p * free, rows)
    return x[..., :-1] / units[0], y[..., :-1] / units[1]


def _complex_bases(s: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    """The rotations on the left and the right that make a real pencil's blocks triangular."""
    is_first, is_second = spread(diagonal_of(s, -1) != 0, False)
    sizes = where(is_first | is_second, diagonal_of(t), 1)
    _, left = complex_form(s / as_row(sizes), identities(s, s.shape))
    right = left * where(as_row(is_first), 1 / as_column(sizes), as_column(sizes))
    return left, right / vector_norm(right, axis=-2, keepdims=True)


@joint("linalg.qz")
def _qz(g: Any, y: Any) -> Gradients:
    (by_s, by_t, by_q, by_z), (s, t, q, z) = _filled(g, y), y
    if not s.size:
        return None, None

    def torques(by_t: Tensor) -> tuple[Tensor, Tensor]:
        left = adjoint(q) @ by_q - by_s @ adjoint(s) - by_t @ adjoint(t)
        return _skew(left), _skew(adjoint(z) @ by_z + adjoint(s) @ by_s + adjoint(t) @ by_t)

    (left, right), sizes = torques(by_t), diagonal_of(t).real
    scales = by_q, by_z, by_s * peak_of(s), by_t * peak_of(t)
    if s.dtype in dt.COMPLEX:  # the diagonal of T stays real
        require_invariance("qz", PHASES, as_row(diagonal_of(left + right)), *scales)
        by_t = by_t - diagonal_matrix(diagonal_of(right) / (2 * sizes), t)
        x, w = _unpaired(s, t, *torques(by_t))
    elif s.shape[-1] > 1:  # and so do its blocks stay diagonal
        is_block = diagonal_of(s, -1) != 0
        total = where(is_block, sizes[..., 1:] + sizes[..., :-1], 1)
        gap = (sizes[..., 1:] - sizes[..., :-1]) / total
        even = _per_block("qz", left + right, gap, is_block, *scales)
        odd = where(is_block, diagonal_of(left - right, -1), 0)
        above, below = (
            diagonal_matrix(spread(each / (2 * total), 0)[0], t)
            for each in (even + odd, even - odd)
        )
        by_t = by_t - roll(above, 1, -1) - roll(below, 1, -2)
        (left, right), (u, v) = torques(by_t), _complex_bases(s, t)
        pencil = (triu(adjoint(u) @ each @ v) for each in (s, t))
        found = _unpaired(*pencil, adjoint(u) @ left @ u, adjoint(v) @ right @ v)  # type: ignore[call-arg]
        x, w = ((u @ each @ adjoint(v)).real for each in found)
    else:
        x = w = zeros_like(s)
    return q @ (by_s - x) @ adjoint(z), q @ (by_t - w) @ adjoint(z)
