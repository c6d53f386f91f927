"""Scaled dot-product attention, which never stores the full matrix of scores."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, Strides
from numrpy.nn.dropout import dropout
from numrpy.nn.promotion import PRODUCT_DTYPES, in_common_dtype
from numrpy.ops import creation, elementary, joining, reductions, selection, views
from numrpy.random import Generator

__all__ = ["scaled_dot_product_attention"]

NAME = "nn.scaled_dot_product_attention"
MAX_DEPTH = 1 << 16  # of a head: one GPU thread sums over it
BLOCK_SCORES = 1 << 24  # that the composite holds at a time


class Geometry(NamedTuple):
    """A call's sizes, and each operand's strides over `batch` and its own last two axes.

    The last axis of `batch` counts the query heads that share one head of keys and values.
    """

    batch: Shape
    queries: int
    keys: int
    depth: int  # of a query or key
    width: int  # of a value
    strides: Mapping[str, Strides]  # of "query", "key", "value" and, if there is one, "mask"
    scale: float
    result_shape: Shape


def _shared_heads(query: Spec, key: Spec, value: Spec) -> int:
    """With grouped heads: how many heads of keys and values there are."""
    shapes = f"the query, key and value have shapes {query.shape}, {key.shape} and {value.shape}"
    if min(query.ndim, key.ndim, value.ndim) < 3:
        raise ShapeError(f"{NAME}: {shapes}; enable_gqa needs [..., heads, length, size]")
    (heads,) = layout.broadcast_shapes(
        f"{NAME} (heads of the key and value)", (key.shape[-3:-2], value.shape[-3:-2])
    )
    if query.shape[-3] != heads and (heads == 0 or query.shape[-3] % heads):
        raise ShapeError(f"{NAME}: {shapes}; the query's heads must be a multiple of {heads}")
    return heads


def _batch_of(query: Spec, key: Spec, value: Spec, enable_gqa: bool) -> tuple[Shape, int]:
    """The result's leading axes, and how many neighbours along the last share keys and values."""
    leading = [x.shape[:-2] for x in (query, key, value)]
    if not enable_gqa:
        batch = layout.broadcast_shapes(f"{NAME} (batch and heads, without enable_gqa)", leading)
        is_shared = batch and all(shape[-1:] in ((), (1,)) for shape in leading[1:])
        return batch, max(batch[-1], 1) if is_shared else 1
    shared, heads = _shared_heads(query, key, value), query.shape[-3]
    outer = layout.broadcast_shapes(f"{NAME} (batch axes)", [shape[:-1] for shape in leading])
    return (*outer, heads), heads // shared if heads else 1


def geometry_of(
    query: Spec, key: Spec, value: Spec, mask: Spec | None, scale: float | None, enable_gqa: bool
) -> Geometry:
    if (
        min(query.ndim, key.ndim, value.ndim) < 2
        or query.shape[-1] != key.shape[-1]
        or key.shape[-2] != value.shape[-2]
    ):
        raise ShapeError(
            f"{NAME}: the query, key and value have shapes {query.shape}, {key.shape} and "
            f"{value.shape}; they must be [..., L, E], [..., S, E] and [..., S, Ev]"
        )
    (queries, depth), (keys, width) = query.shape[-2:], value.shape[-2:]
    if depth > MAX_DEPTH:
        raise ShapeError(f"{NAME}: a head of {depth:,} is past {MAX_DEPTH:,}; use more heads")
    batch, group = _batch_of(query, key, value, enable_gqa)
    scores = (*batch, queries, keys)
    if mask is not None and dt.kind(mask.dtype) not in "bf":
        raise UnsupportedDTypeError(
            f"{NAME}: attn_mask is {mask.dtype}; give bool (True where a key is seen) or floats "
            "to add to the scores"
        )
    if mask is not None and not layout.broadcasts_to(mask.shape, scores):
        raise ShapeError(
            f"{NAME}: attn_mask has shape {mask.shape}; it must broadcast to the scores' {scores}"
        )
    *outer, heads = batch or (1,)
    strides = {}
    for name, x in (("key", key), ("value", value)):
        *steps, row, column = x.strides_for((*outer, heads // group, *x.shape[-2:]))
        strides[name] = (*steps, 0, row, column)
    for name, each, last in (("query", query, depth), ("mask", mask, keys)):
        if each is not None:
            *steps, head, row, column = each.strides_for((*outer, heads, queries, last))
            strides[name] = (*steps, head * group, head, row, column)
    factor = 1 / math.sqrt(depth or 1) if scale is None else scale
    grouped = (*outer, heads // group, group)
    return Geometry(grouped, queries, keys, depth, width, strides, factor, (*batch, queries, width))


def _masked(scores: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype == dt.bool_:
        return selection.where(mask, scores, -math.inf)
    mask = mask.astype(scores.dtype, copy=False)
    return selection.where(mask == -math.inf, -math.inf, scores + mask)


def in_blocks(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    *,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    thin: Callable[[Tensor], Tensor] = lambda weights: weights,
) -> Tensor:
    """Attention from other ops, a block of queries at a time."""
    sizes = geometry_of(
        query._spec, key._spec, value._spec, None if mask is None else mask._spec, scale, enable_gqa
    )
    dtype, working, batch = query.dtype, dt.working_dtype(query.dtype), sizes.result_shape[:-2]
    query = views.broadcast_to(query, (*batch, sizes.queries, sizes.depth))
    query = query.reshape((*sizes.batch, sizes.queries, sizes.depth))
    key, value = (x.astype(working, copy=False)[..., None, :, :] for x in (key, value))
    if mask is not None:
        mask = views.broadcast_to(mask, (*batch, sizes.queries, sizes.keys))
        mask = mask.reshape((*sizes.batch, sizes.queries, sizes.keys))
    step = max(BLOCK_SCORES // max(math.prod(batch) * sizes.keys, 1), 1)
    results = []
    for start in range(0, max(sizes.queries, 1), step):
        stop = min(start + step, sizes.queries)
        seen = min(stop, sizes.keys) if is_causal else sizes.keys
        scores = query[..., start:stop, :].astype(working) @ key[..., :seen, :].mT * sizes.scale
        if mask is not None:
            scores = _masked(scores, mask[..., start:stop, :seen])
        if is_causal:
            rows = creation.arange(start, stop, device=query.device)[:, None]
            scores = _masked(scores, creation.arange(seen, device=query.device) <= rows)
        top = (reductions.max if seen else reductions.sum)(scores, axis=-1, keepdims=True)
        top = selection.where(top == -math.inf, 0, top)
        weights = elementary.exp(scores - top)
        total = reductions.sum(weights, axis=-1, keepdims=True)
        result = thin(weights) @ value[..., :seen, :] / selection.where(total == 0, 1, total)
        results.append(result.astype(dtype, copy=False))
    return joining.concat(results, axis=-2).reshape(sizes.result_shape)


class Attention(Routine):
    """Operands: query, key and value of one dtype, and a mask or None."""

    family = "attention"
    keywords = ("attn_mask",)

    def __init__(self, name: str) -> None:
        super().__init__(name, PRODUCT_DTYPES)
        self.decomposition = in_blocks

    def outcome(
        self,
        runtime: Runtime,
        query: Spec,
        key: Spec,
        value: Spec,
        mask: Spec | None,
        *,
        is_causal: bool,
        scale: float | None,
        enable_gqa: bool,
    ) -> Outcome:
        assert query.dtype == key.dtype == value.dtype
        shape = geometry_of(query, key, value, mask, scale, enable_gqa).result_shape
        return Outcome(query.dtype, (make_spec(runtime, query.dtype, shape),))


attend = Attention(NAME)


def _finite(name: str, number: Any) -> float:
    if type(number) is not float and not isinstance(number, numbers.Real):
        raise InvalidTypeError(f"{NAME}: {name} must be a number, not {number!r}")
    if not math.isfinite(number):
        raise InvalidValueError(f"{NAME}: {name} must be finite, not {number}")
    return float(number)


def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    attn_mask: TensorLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    rng: Generator | None = None,
) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`, without storing all the scores.

    The shapes are `[..., L, E]`, `[..., S, E]` and `[..., S, Ev]`, and `scale` is `E ** -0.5`
    unless given. `attn_mask` broadcasts to `[..., L, S]`: it is true where a key is seen, or holds
    floats to add. With `is_causal`, query `i` sees no key past `i`. A query that sees no key gives
    zeros. With `enable_gqa`, neighbouring query heads (axis -3) share a head of keys and values.
    Weights are dropped with probability `dropout_p`, as `dropout` does with `rng`.

    >>> q = k = nr.zeros((2, 4))
    >>> nr.nn.scaled_dot_product_attention(q, k, [[1.0], [3.0]], is_causal=True).tolist()
    [[1.0], [2.0]]
    """
    operands = in_common_dtype(NAME, (query, key, value), attn_mask)
    params: dict[str, Any] = {
        "is_causal": bool(is_causal),
        "scale": None if scale is None else _finite("scale", scale),
        "enable_gqa": bool(enable_gqa),
    }
    if not (chance := _finite("dropout_p", dropout_p)):
        return attend(*operands, **params)  # type: ignore[no-any-return]
    if not 0 < chance <= 1:
        raise InvalidValueError(f"{NAME}: dropout_p must be in [0, 1], not {dropout_p}")
    runtime = common_runtime(NAME, operands)
    operands = [x if x is None else adopt(NAME, x, runtime) for x in operands]
    return in_blocks(*operands, **params, thin=partial(dropout, p=chance, rng=rng))
