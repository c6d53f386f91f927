"""Convolutions, attention, rotary embedding and dense layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import Gradients, general, joint
from numrpy.autograd.rules.composites import through
from numrpy.autograd.rules.reductions import matmul_left, matmul_right
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.nn.activations import gelu, relu, sigmoid, silu
from numrpy.nn.attention import BLOCK_SCORES, in_blocks
from numrpy.nn.correlation import convolve, convolve_transposed, weight_gradient
from numrpy.nn.dense import matmul_bias_op
from numrpy.ops import reductions
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange
from numrpy.ops.elementary import tanh
from numrpy.ops.joining import concat
from numrpy.ops.results import widened
from numrpy.ops.selection import where
from numrpy.ops.views import reshape

__all__: list[str] = []


def _convolved(op: Any, first: Tensor, second: Tensor, call: Call, position: int) -> Tensor:
    size = call.operands[position].shape[2:]
    return op(first, second, None, window=call.params["window"], size=size)  # type: ignore[no-any-return]


def _bias(g: Tensor) -> Tensor:
    return reductions.sum(g, axis=(0, 2, 3), dtype=dt.working_dtype(g.dtype))


general(
    convolve.name,
    lambda g, b, call: _convolved(convolve_transposed, g, b, call, 0),
    lambda g, a, call: _convolved(weight_gradient, a, g, call, 1),
    _bias,
)
general(
    convolve_transposed.name,
    lambda g, b, call: _convolved(convolve, g, b, call, 0),
    lambda g, a, call: _convolved(weight_gradient, g, a, call, 1),
    _bias,
)
general(
    weight_gradient.name,
    lambda g, b, call: _convolved(convolve_transposed, b, g, call, 0),
    lambda g, a, call: _convolved(convolve, a, g, call, 1),
)


@batch_rule(f"{convolve.name} {convolve_transposed.name}")
def _more_images(batched: BatchedCall) -> Any:
    images, *rest = batched.values
    if any(batched.mapped[1:]):
        return None
    merged = reshape(images, (batched.size * images.shape[1], *images.shape[2:]))
    return reshape(batched.run(merged, *rest), (batched.size, *batched.call.result.shape))


@joint("nn.scaled_dot_product_attention")
def _attention(g: Tensor, operands: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    """The scores are computed again, a block of queries at a time."""
    query, key, value, mask = operands
    queries, keys, params = query.shape[-2], key.shape[-2], {**call.params, "is_causal": False}
    step = max(BLOCK_SCORES // max(math.prod(g.shape[:-2]) * keys, 1), 1)
    key, value = widened(key), widened(value)
    has_rows = mask is not None and mask.shape[-2:-1] not in ((), (1,))

    def block(start: int) -> Gradients:
        rows = (..., slice(start, start + step), slice(None))

        def attend(query: Tensor, key: Tensor, value: Tensor, mask: Any) -> Tensor:
            if call.params["is_causal"]:
                numbers = arange(start, start + query.shape[-2], device=g.device)[:, None]
                is_seen = arange(keys, device=g.device) <= numbers
                hidden = False if mask is None or mask.dtype == dt.bool_ else -math.inf
                mask = is_seen if mask is None else where(is_seen, mask, hidden)
            return in_blocks(query, key, value, mask, **params)

        parts = (widened(query[rows]), key, value, mask[rows] if has_rows else mask)
        return through(attend, widened(g[rows]), parts, wanted)

    found: list[list[Tensor]] = [[], [], [], []]
    for start in range(0, queries, step):
        for shares, share, by_rows in zip(found, block(start), (1, 0, 0, has_rows), strict=True):
            if share is not None:
                shares.append(share if by_rows or not shares else shares.pop() + share)
    return [concat(s, -2) if len(s) > 1 else s[0] if s else None for s in found]


@batch_rule("attention")
def _more_heads(batched: BatchedCall) -> Any:
    batched.spread_first()
    return batched.run(*batched.aligned(batched.call.result.ndim))


def _rope_input(g: Tensor, b: Tensor, call: Call) -> Tensor:
    if b.dtype in dt.INTEGERS:
        b = astype(b, b.runtime.defaults.signed, copy=False)
    return call.op(g, -b, **call.params)


def _rope_positions(g: Tensor, y: Tensor, base: float, interleaved: bool) -> Tensor:
    half = y.shape[-1] // 2
    first, second = (
        (slice(0, None, 2), slice(1, None, 2)) if interleaved else (slice(half), slice(half, None))
    )
    g, y = widened(g), widened(y)
    rates = base ** (arange(half, dtype=y.dtype, device=y.device) / -max(half, 1))
    turning = g[..., second] * y[..., first] - g[..., first] * y[..., second]
    return reductions.sum(turning * rates, axis=-1)


general("nn.rope", _rope_input, _rope_positions)


@batch_rule("nn.rope")
def _rope(batched: BatchedCall) -> Any:
    return batched.run(batched.spread()[0], batched.aligned(batched.call.result.ndim - 1)[1])


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": relu,
    "sigmoid": sigmoid,
    "silu": silu,
    "tanh": tanh,
    "gelu": gelu,
    "gelu_tanh": lambda x: gelu(x, "tanh"),
}


@joint(matmul_bias_op.name)
def _dense(
    g: Tensor, a: Tensor, b: Tensor, c: Any, wanted: Sequence[bool], call: Call
) -> Gradients:
    """What went into the activation was never stored, so it is computed again."""
    inner: Any = g
    if (activation := call.params["activation"]) is not None and any(wanted[:3]):
        total = call.op(a, b, c, None, activation=None, dtype=g.dtype)
        (inner,) = through(_ACTIVATIONS[activation], g, [total], [True])
    narrow = astype(inner, a.dtype, copy=False)
    by_a = matmul_left(narrow, b, call) if wanted[0] else None
    return by_a, matmul_right(narrow, a, call) if wanted[1] else None, inner, g


@batch_rule(matmul_bias_op.name)
def _more_layers(batched: BatchedCall) -> Any:
    if not any(batched.mapped[:2]):
        batched.spread_first()
    return batched.run(*batched.aligned(batched.call.result.ndim))
