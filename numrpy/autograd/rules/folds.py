"""Folded products: distances and semiring products.

The backward pass makes the terms again, in blocks of rows, and sums them in the kernel that makes
them. Ties share the gradient equally, and at a distance of 0 it is 0.
"""

from collections.abc import Callable, Sequence
from typing import Any

from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import Gradients, joint
from numrpy.autograd.rules.elementwise import quotient, winners_share
from numrpy.autograd.rules.matrices import plus
from numrpy.core.tensor import Tensor
from numrpy.graph.fuse import fuse
from numrpy.ops import reductions
from numrpy.ops.arithmetic import sign
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange
from numrpy.ops.folded_product import _COMBINE, Fold, row_starts
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to

__all__: list[str] = []

# Terms in a block. A derivative of this rule does hold them, and an index must fit in 32 bits.
_BLOCK_ON_CPU, _BLOCK = 1 << 20, 1 << 27

_Slope = Callable[[Tensor, Tensor, Tensor], Tensor]  # from the gradient, this side and the other
_SLOPES: dict[str, tuple[_Slope, _Slope]] = {
    "plus": (lambda g, a, b: g,) * 2,
    "minus": (lambda g, a, b: g, lambda g, b, a: -g),
    "gap": (lambda g, a, b: g * sign(a - b),) * 2,
    "min": (lambda g, a, b: winners_share(g, (a < b) | (a != a), a == b),) * 2,
    "max": (lambda g, a, b: winners_share(g, (a > b) | (a != a), a == b),) * 2,
}


def _square(condensed: Tensor, size: int) -> Tensor:
    """With zeros on and below the diagonal."""
    places = arange(size, device=condensed.device)
    is_above = places[:, None] < places
    positions = (row_starts(size, condensed) - places - 1)[:, None] + places
    return where(is_above, take(condensed, where(is_above, positions, 0), axis=-1), 0)


def _terms(fold: Fold, y: Tensor, a: Tensor, b: Tensor, weights: Any) -> tuple[Tensor, Tensor]:
    """Without the weights, and with them."""
    plain = astype(_COMBINE[fold.combine](a, b), y.dtype, copy=False)
    return plain, plain if weights is None else plain * weights


def _is_chosen(terms: Tensor, y: Tensor) -> Tensor:
    return (terms == y) | (terms != terms)


def _by_terms(fold: Fold, g: Tensor, y: Tensor, terms: Tensor) -> Tensor:
    if fold.reduce in ("min", "max"):
        return where(_is_chosen(terms, y), g, 0)
    if fold.reduce == "sum":
        return g
    if fold.reduce == "squares":
        return 2 * g * terms
    shares = quotient(terms, y)
    if fold.reduce == "length":
        return g * shares
    return g * sign(shares) * abs(where(shares == 0, 1, shares)) ** (fold.power - 1)


def _ties(fold: Fold, y: Tensor, *operands: Any) -> Tensor:
    is_chosen = _is_chosen(_terms(fold, y, *operands)[1], y)
    return reductions.sum(astype(is_chosen, y.dtype), axis=-2, keepdims=True)


def _summed(position: int, fold: Fold, g: Tensor, y: Tensor, a: Any, b: Any, w: Any) -> Tensor:
    """One operand's gradient. The terms' last axes are the row, the term and the column."""
    plain, terms = _terms(fold, y, a, b, w)
    g = _by_terms(fold, g, y, terms)
    if position == 2:
        return reductions.sum(g * plain, axis=(-3, -1))
    pair = (b, a) if position else (a, b)
    g = _SLOPES[fold.combine][position](g if w is None else g * w, *pair)
    return reductions.sum(g, axis=-3 if position else -1)


@joint("_folded_product")
def _folded_product(
    g: Tensor, operands: Any, y: Tensor, fold: Fold, condensed: bool, wanted: Sequence[bool]
) -> Gradients:
    a, b, weights = operands
    (m, k), varies = a.shape[-2:], fold.combine in _SLOPES
    positions = [i for i, is_wanted in enumerate(wanted) if is_wanted and (varies or i == 2)]
    if not (g.size and k and positions):
        return [None] * 3
    if condensed:
        g, y = _square(g, m), _square(y, m)
    limit = _BLOCK_ON_CPU if g.runtime.backend == "cpu" else _BLOCK
    step = max(limit // (g.size // m * k), 1)
    shared = b[..., None, :, :], None if weights is None else weights[:, None]
    rows, totals = [], [None] * 3
    for start in range(0, m, step):
        block = slice(start, start + step)
        share, values = g[..., block, None, :], (y[..., block, None, :], a[..., block, :, None])
        if fold.reduce in ("min", "max"):
            share = quotient(share, fuse(_ties)(fold, *values, *shared))
        spread = broadcast_to(share, (*share.shape[:-2], k, share.shape[-1]))
        for i in positions:
            part: Any = fuse(_summed)(i, fold, spread, *values, *shared)
            if i == 0:
                rows.append(part)
            else:
                totals[i] = plus(totals[i], part)
    return concat(rows, -2) if rows else None, *totals[1:]


@batch_rule("_folded_product")
def _for_all(batched: BatchedCall) -> Any:
    if batched.mapped[2]:
        return None
    return batched.run(*batched.aligned(max(x.ndim for x in batched.call.operands[:2])))
