"""Reductions, scans, sorts and the matrix product."""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import general, multilinear
from numrpy.autograd.rules.elementwise import conjugated, quotient
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.layout import normalize_axes
from numrpy.ops import reductions
from numrpy.ops.arithmetic import abs, multiply, sign
from numrpy.ops.casting import astype
from numrpy.ops.creation import ones_like
from numrpy.ops.gather import take_along_axis
from numrpy.ops.joining import concat, section
from numrpy.ops.results import widened
from numrpy.ops.scans import cumulative_prod, cumulative_sum
from numrpy.ops.selection import where
from numrpy.ops.sorting import argsort
from numrpy.ops.views import expand_dims, flip, moveaxis, reshape, squeeze

__all__: list[str] = []


def _geometry(call: Call) -> reductions.Geometry:
    assert isinstance(call.op, reductions.Reduction)
    return call.op.geometry(call)


def _kept(x: Tensor, call: Call) -> Tensor:
    """A result, or its gradient, with the reduced axes back at size 1."""
    shape, axes, _, _ = _geometry(call)
    return reshape(x, [1 if axis in axes else size for axis, size in enumerate(shape)])


@batch_rule("reduce")
def _reduce(batched: BatchedCall) -> Any:
    call = batched.call
    shape, axes, _, _ = _geometry(call)
    values = batched.aligned(len(shape))
    reduction = call.params.get("reduction", call.op)
    if reduction.reducer.ordered and len(axes) != 1:
        if reduction is not call.op:
            return None
        flat = reshape(values[0], (batched.size, math.prod(shape)))
        return reshape(batched.run(flat, axis=1), (batched.size, *call.result.shape))
    shifted = tuple(axis + 1 for axis in axes)
    return batched.run(*values, axis=shifted[0] if len(shifted) == 1 else shifted)


def _extreme(g: Tensor, a: Tensor, y: Tensor, call: Call) -> Tensor:
    """Ties share the gradient equally."""
    y = _kept(y, call)
    is_chosen = where(y == y, a == y, a != a)
    counts = reductions.count_nonzero(is_chosen, axis=_geometry(call).axes, keepdims=True)
    share = widened(_kept(g, call))
    return where(is_chosen, share / astype(counts, dt.real_dtype(share.dtype)), 0)


def _deviation(g: Tensor, a: Tensor, call: Call) -> Tensor:
    a, where = widened(a), _geometry(call)
    deviations = a - reductions.mean(a, axis=where.axes, keepdims=True)
    return deviations * (widened(_kept(g, call)) / where.divisor)


def after_a_one(x: Tensor, axis: int) -> Tensor:
    """One place later along the axis, after a 1."""
    return concat([ones_like(section(x, axis, 0, 1)), section(x, axis, 0, -1)], axis)


def _prod(g: Tensor, a: Tensor, call: Call) -> Tensor:
    """The products before and after each element, which unlike a division holds at zeros."""
    axes, count = _geometry(call).axes, _geometry(call).count
    last = tuple(range(-len(axes), 0))
    moved = moveaxis(widened(a), axes, last)
    rows = reshape(moved, (*moved.shape[: a.ndim - len(axes)], count))
    axis = rows.ndim - 1
    before = after_a_one(cumulative_prod(rows, axis=axis), axis)
    after = flip(after_a_one(cumulative_prod(flip(rows, axis), axis=axis), axis), axis)
    others = moveaxis(reshape(before * after, moved.shape), last, axes)
    return multiply(_kept(g, call), conjugated(others))


multilinear("sum", lambda g, call: _kept(g, call))
multilinear("mean", lambda g, call: _kept(widened(g) / max(_geometry(call).count, 1), call))
multilinear(
    "_dot",
    lambda g, b, call: _kept(g, call) * conjugated(b),
    lambda g, a, call: _kept(g, call) * conjugated(a),
)
general("prod", _prod)
general("max min _nanmax _nanmin", _extreme)
general("_abs_max", lambda g, a, y, call: _extreme(g, abs(a), y, call) * sign(a))
general("var", lambda g, a, call: _deviation(2 * g, a, call))
general("std", lambda g, a, y, call: _deviation(quotient(widened(g), y), a, call))


def _suffix_sums(g: Tensor, axis: int) -> Tensor:
    return flip(cumulative_sum(flip(g, axis), axis=axis), axis)


def _cumulative_prod(g: Tensor, a: Tensor, axis: int) -> Tensor:
    """Solves `s[i] = g[i] + a[i + 1] * s[i + 1]` by doubling, so that it never divides by zero."""
    a, totals, size = conjugated(widened(a)), widened(g), a.shape[axis]
    links, gap = section(a, axis, 1, None), 1  # links[i] is the product of a[i + 1 : i + 1 + gap]
    while gap < size:
        ahead = section(totals, axis, 0, size - gap) + links * section(totals, axis, gap, None)
        totals = concat([ahead, section(totals, axis, size - gap, None)], axis)
        links = section(links, axis, 0, -gap) * section(links, axis, gap, None)
        gap *= 2
    return totals * after_a_one(cumulative_prod(a, axis=axis), axis)


def _sort(g: Tensor, a: Tensor, axis: int, descending: bool) -> Tensor:
    ranks = argsort(argsort(a, axis=axis, descending=descending), axis=axis)
    return take_along_axis(g, ranks, axis)


multilinear("cumulative_sum", _suffix_sums)
general("cumulative_prod", _cumulative_prod)
general("sort", _sort)


@batch_rule("scan sort argsort _sort_with_indices _topk _concat")
def _along_an_axis(batched: BatchedCall) -> Any:
    (axis,) = normalize_axes("vmap", batched.call.params["axis"], batched.call.operands[0].ndim)
    return batched.run(*batched.spread(), axis=axis + 1)


def as_matrices(g: Tensor, call: Call) -> Tensor:
    """With the axes that vector operands lack."""
    a, b = call.operands[:2]
    g = expand_dims(g, -1) if b.ndim == 1 else g
    return expand_dims(g, -2) if a.ndim == 1 else g


def _product_for(spec: Any, left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, summed over the batch and laid out as `spec` is, without a temporary."""
    if spec.ndim <= 2 < max(left.ndim, right.ndim) and left.shape[:-2] == right.shape[:-2]:
        inner = math.prod(right.shape[:-1])
        left = reshape(left.mT, (inner, left.shape[-2])).mT
        right = reshape(right, (inner, right.shape[-1]))
    is_column_major = spec.ndim > 1 and spec.strides[-2] == 1 != spec.strides[-1]
    return (right.mT @ left.mT).mT if is_column_major else left @ right


def matmul_left(g: Tensor, b: Tensor, call: Call) -> Tensor:
    rows = conjugated(expand_dims(b, 0) if b.ndim == 1 else b.mT)
    return _product_for(call.operands[0], as_matrices(g, call), rows)


def matmul_right(g: Tensor, a: Tensor, call: Call) -> Tensor:
    columns = conjugated(expand_dims(a, -1) if a.ndim == 1 else a.mT)
    product = _product_for(call.operands[1], columns, as_matrices(g, call))
    return squeeze(product, -1) if call.operands[1].ndim == 1 else product


multilinear("matmul", matmul_left, matmul_right)


@batch_rule("matmul")
def _matmul(batched: BatchedCall) -> Any:
    (left, right), shape = batched.call.operands, (batched.size, *batched.call.result.shape)
    a, b = batched.values
    if batched.mapped == [True, False] and right.ndim <= 2:
        return batched.run(a, b)
    if batched.mapped == [False, True] and right.ndim == 1 and left.ndim <= 2:
        return batched.run(b, a.T)
    a = expand_dims(a, -2) if left.ndim == 1 else a
    b = expand_dims(b, -1) if right.ndim == 1 else b
    batched.values = [a, b]
    return reshape(batched.run(*batched.aligned(max(left.ndim, right.ndim, 2))), shape)
