"""Attention by its definition, in `float64`, with the error that each element may have."""

import numpy as np

import numrpy as nr
from tests.support.compare import Expected


def by_definition(query, key, value, attn_mask=None, is_causal=False, scale=None, enable_gqa=False):
    dtype = query.dtype
    q, k, v = (x.astype(np.float64) for x in (query, key, value))
    if enable_gqa:
        k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], axis=-3) for x in (k, v))
    scale = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    batch = np.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    q = np.broadcast_to(q, (*batch, *q.shape[-2:]))
    scores, reach = q @ k.mT * scale, np.abs(q) @ np.abs(k.mT) * abs(scale)
    seen = np.tri(*scores.shape[-2:], dtype=bool) if is_causal else np.True_
    if attn_mask is not None and attn_mask.dtype == bool:
        seen = seen & attn_mask
    elif attn_mask is not None:
        bias = attn_mask.astype(np.float64)
        scores, seen = scores + bias, seen & (bias != -np.inf)
    scores = np.where(seen, scores, -np.inf)
    top = scores.max(-1, keepdims=True, initial=-1e300)
    weights = np.exp(scores - top)
    total = weights.sum(-1, keepdims=True)
    weights /= np.where(total == 0, 1, total)

    working = nr.float64 if dtype == nr.float64 else nr.float32
    largest = np.where(seen, reach, 0).max(-1, keepdims=True, initial=0)
    error = 4 * float(nr.finfo(working).eps) * (4 + np.nan_to_num(largest, posinf=0))
    # Tensor cores take the weights rounded to the operands' dtype.
    slack = (error + float(nr.finfo(dtype).eps) / 2) * (weights @ np.abs(v))
    return Expected(weights @ v, dtype, 0.5, slack, signed_zeros=False)
