"""Attention on the CPU: BLAS over blocks of queries, whose scores stay in cache."""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.matmul import widened
from numrpy.backends.cpu.native_cast import cast_into
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.layout import Shape, Strides
from numrpy.nn.attention import geometry_of
from numrpy.ops.views import view

__all__: list[str] = []

_BLOCK = 1 << 19  # scores, or widened keys and values, at a time
_LEAST_ROWS = 64  # below which BLAS is bound by reading the keys


def _without_repeats(x: Array) -> Array:
    """`x` with one element along each leading axis that only repeats it."""
    return x[tuple(slice(None) if step else slice(1) for step in x.strides[:-1])]


def _attend_rows(
    query: Array, key: Array, value: Array, hidden: Array | None, bias: Array | None
) -> Array:
    """The queries of a group are the rows of one product."""
    *batch, group, count, depth = query.shape
    rows = query.reshape(*batch, group * count, depth)
    flat = rows @ key.mT
    scores = flat.reshape(*batch, group, count, key.shape[-2])
    if bias is not None:
        scores += bias
    if hidden is not None:
        np.copyto(scores[..., key.shape[-2] - hidden.shape[-1] :], -np.inf, where=hidden)
    top = flat.max(-1, keepdims=True, initial=np.finfo(flat.dtype).min)
    flat -= top
    total = np.exp(flat, out=flat).sum(-1, keepdims=True)
    result = flat @ value
    result /= np.where(total == 0, 1, total)
    attended: Array = result.reshape(*batch, group, count, value.shape[-1])
    return attended


def _attend(arrays: list[Any], scale: float, is_causal: bool) -> None:
    """Over `[*batch, group, length, size]`; the key and value have no group axis."""
    out, query, key, value, mask = arrays
    *batch, group, queries, depth = query.shape
    keys, width = value.shape[-2:]
    work = math.prod(batch) * keys * max(group * queries, depth + width)
    if batch and work > _BLOCK:
        step = max(batch[0] * _BLOCK // work, 1)
        for start in range(0, batch[0], step):
            piece = start if step == 1 else slice(start, start + step)
            _attend([x if x is None else x[piece] for x in arrays], scale, is_causal)
        return
    step = max(max(_BLOCK // max(keys, 1), _LEAST_ROWS) // group, 1)
    if queries > step:
        key, value = widened(key), widened(value)
    for start in range(0, queries, step):
        rows = np.s_[..., start : start + step, :]
        seen = min(start + step, queries, keys) if is_causal else keys
        block = widened(query[rows]) * scale
        hidden = bias = None
        if mask is not None:
            part = _without_repeats(mask[rows][..., :seen])
            bias = None if part.dtype == dt.bool_ else part.astype(block.dtype, copy=False)
            hidden = ~part if bias is None else bias == -np.inf
            # The unused end of a cache costs nothing.
            used = np.flatnonzero(~hidden.all(axis=tuple(range(hidden.ndim - 1))))
            seen = used[-1] + 1 if used.size else 0
            hidden, bias = hidden[..., :seen], None if bias is None else bias[..., :seen]
        if is_causal:
            first = min(start, seen) if hidden is None else 0
            ahead = np.arange(first, seen) > np.arange(start, start + block.shape[-2])[:, None]
            hidden = ahead if hidden is None else hidden | ahead
        result = _attend_rows(
            block, widened(key[..., :seen, :]), widened(value[..., :seen, :]), hidden, bias
        )
        cast_into(result, out[rows])


def _plan_small(call: Call, layouts: list[tuple[Shape, Strides]], scale: float) -> Allocating:
    """In one block and the fewest steps, which in decoding cost more than the arithmetic."""
    result, runtime = call.result, call.runtime
    windows = [
        (shape, x.dtype, [step * x.dtype.itemsize for step in strides])
        for x, (shape, strides) in zip(call.operands, layouts, strict=True)
        if x is not None
    ]

    def compute(out: Array, query: Array, key: Array, value: Array, mask: Any = None) -> None:
        rows = _attend_rows(query * scale, key, value, None if mask is None else ~mask, None)
        out[...] = rows.reshape(out.shape)

    def plan(*operands: Any) -> Any:
        out = runtime.empty(result)
        arrays = [
            np.ndarray(shape, dtype, x._storage, x._offset, strides)
            for x, (shape, dtype, strides) in zip(operands, windows, strict=False)
        ]
        runtime.stats.launches += 1
        quiet().run(compute, out._data, *arrays)
        return out

    return Allocating(plan)


@planner("attention", "cpu")
def plan_attention(call: Call) -> Allocating:
    query, key, value, mask = call.operands
    sizes = geometry_of(query, key, value, mask, call.params["scale"], call.params["enable_gqa"])
    batch, queries, keys, depth, width, strides, *_ = sizes
    layouts = [((*batch, queries, depth), strides["query"])]
    for name, size in (("key", depth), ("value", width)):
        layouts.append(((*batch[:-1], keys, size), (*strides[name][:-3], *strides[name][-2:])))
    layouts.append(((*batch, queries, keys), strides.get("mask", ())))
    is_plain = query.dtype not in dt.NARROW_FLOATS and (mask is None or mask.dtype == dt.bool_)
    is_small = depth and width and 0 < math.prod(batch) * queries * keys * (depth + width) <= _BLOCK
    if is_plain and is_small and not call.params["is_causal"]:
        return _plan_small(call, layouts, sizes.scale)

    def compute(out: Array, *operands: Array | None) -> None:
        arrays = [out.reshape(*batch, queries, width), *operands]
        _attend(arrays, sizes.scale, call.params["is_causal"])

    launch = launcher(call, compute)

    def plan(*operands: Tensor | None) -> Any:
        out = call.runtime.empty(call.result)
        arranged = [
            x if x is None else view(x, *to) for x, to in zip(operands, layouts, strict=True)
        ]
        launch(out, *arranged)
        return out

    return Allocating(plan)
