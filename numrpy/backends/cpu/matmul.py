"""Matrix products on the CPU: BLAS, over widened tiles where the operands are narrow floats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu import native
from numrpy.backends.cpu.native_cast import can_cast, cast_into
from numrpy.backends.cpu.native_product import can_fuse, fused_matmul
from numrpy.backends.cpu.reduce import pairwise_sum
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.ops.matmul import product_of

__all__: list[str] = []

_TILE_ELEMENTS = 1 << 22  # of a widened tile, when BLAS has many rows to reuse it for
_CACHED_TILE_ELEMENTS = 1 << 17  # when it has few, and the tile should stay in cache
_FEW = 32
_RUN = 64
_FUSED_ELEMENTS = 1 << 14  # a smaller operand is widened sooner than a fused product is set up

# Without the C extension, looking up two bytes at a time is several times faster than ml_dtypes.
_PAIRS = np.arange(1 << 16, dtype=np.uint16)
_FP8_PAIR_VALUES: dict[dt.DType, Array] = {}


def widen(x: Array) -> Array:
    """`x` as `float32`, in its own order of axes."""
    if can_cast(x.dtype, dt.float32):
        wide = np.empty_like(x, np.float32)
        cast_into(x, wide)
        return wide
    if x.dtype not in dt.FP8:
        return x.astype(np.float32, copy=False)
    if x.ndim >= 2 and x.strides[-2] == 1 and x.strides[-1] != 1:
        return widen(x.mT).mT
    if x.dtype not in _FP8_PAIR_VALUES:
        _FP8_PAIR_VALUES[x.dtype] = _PAIRS.view(x.dtype).astype(np.float32).view(np.uint64)
    if x.strides[-1] != 1 or x.shape[-1] % 2:
        singles = np.arange(256, dtype=np.uint8).view(x.dtype).astype(np.float32)
        return singles.take(x.view(np.uint8), mode="wrap")
    return _FP8_PAIR_VALUES[x.dtype].take(x.view(np.uint16), mode="wrap").view(np.float32)


def widened(x: Array) -> Array:
    """`widen` for narrow floats alone."""
    return widen(x) if x.dtype in dt.NARROW_FLOATS else x


def _finish(total: Array, out: Array, factors: Sequence[Any]) -> None:
    for combine, x in zip((np.multiply, np.multiply, np.add), factors, strict=False):
        if x is not None:
            combine(total, x, out=total)
    cast_into(total, out)


def _fused_product(a: Array, b: Array) -> Array | None:
    """`a @ b` for matrices, if one is thin and the C extension can read the other as FP8."""
    (m, k), n = a.shape, b.shape[1]
    if not (native.is_enabled() and k * max(m, n) >= _FUSED_ELEMENTS):
        return None
    if m <= n:
        return fused_matmul(a, b) if b.dtype in dt.FP8 and can_fuse(a, b) else None
    return fused_matmul(b.T, a.T).T if a.dtype in dt.FP8 and can_fuse(b.T, a.T) else None


def _tiled_product(out: Array, a: Array, b: Array, *factors: Any) -> None:
    """`(a @ b) * scale_a * scale_b + bias` in `float32`, for matrices with equal batch axes."""
    *batch, m, n = out.shape
    k = max(a.shape[-1], 1)
    tile = _CACHED_TILE_ELEMENTS if min(m, n) <= _FEW else _TILE_ELEMENTS
    if batch and (max(a.size, b.size, out.size) > tile):
        step = max(batch[0] * tile // max(a.size, b.size, out.size), 1)
        for start in range(0, batch[0], step):
            piece = start if step == 1 else slice(start, start + step)
            pieces = [x if x is None else x[piece] for x in factors]
            _tiled_product(out[piece], a[piece], b[piece], *pieces)
        return
    if not batch and (fused := _fused_product(a, b)) is not None:
        _finish(fused, out, factors)
        return
    side = min(max(tile // k, _FEW), 4096)
    for row in range(0, m, 4 * side):
        rows = slice(row, row + 4 * side)
        left = widen(a[..., rows, :])
        for column in range(0, n, side):
            columns = slice(column, column + side)
            pieces = [x if x is None else x[..., rows, columns] for x in factors]
            _finish(left @ widen(b[..., columns]), out[..., rows, columns], pieces)


def _plan_tiled(call: Call) -> Launch:
    a, b = call.operands[:2]
    product = product_of(call.op.name, a, b)
    *batch, m, n = product.shape

    def compute(out: Array, left: Array, right: Array, *factors: Any) -> None:
        left = np.broadcast_to(left[None] if a.ndim == 1 else left, (*batch, m, product.k))
        right = np.broadcast_to(right[:, None] if b.ndim == 1 else right, (*batch, product.k, n))
        spread = [
            x if x is None else np.broadcast_to(x.astype(np.float32, copy=False), product.shape)
            for x in factors
        ]
        _tiled_product(out.reshape(product.shape), left, right, *spread)

    return launcher(call, compute)


def _is_exact_in_float64(call: Call) -> bool:
    """Whether it is a large product of integers that BLAS can sum without rounding."""
    product = product_of(call.op.name, *call.operands)
    bits = sum(8 * x.dtype.itemsize for x in call.operands) + product.k.bit_length()
    return (
        call.result.dtype in dt.INTEGERS
        and bits <= 53
        and min(product.m, product.k, product.n) >= 8
    )


def _product_in_float64(out: Array, a: Array, b: Array) -> None:
    # By way of int64, so that a sum past the result's range wraps.
    out[...] = (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)


def _is_poor_dots(call: Call) -> bool:
    """Whether it is many dot products that are too short for BLAS, or that lie across memory."""
    product = product_of(call.op.name, *call.operands)
    is_across = max(abs(product.a_strides[-1]), abs(product.b_strides[-2])) > _FEW
    return (
        product.m == product.n == 1
        and call.result.size > _FEW
        and all(x.ndim > 1 and x.dtype == call.result.dtype for x in call.operands)
        and (0 < product.k < _FEW or is_across)
    )


def _dots(out: Array, a: Array, b: Array) -> None:
    """`einsum` follows memory, but adds one term after another, so it gets runs of them."""
    a, b, whole = a[..., 0, :], b[..., 0], a.shape[-1] // _RUN * _RUN
    totals = np.einsum("...k,...k", a[..., whole:], b[..., whole:], out=out[..., 0, 0])
    if whole:
        runs = (x[..., :whole].reshape(*x.shape[:-1], -1, _RUN) for x in (a, b))
        totals += pairwise_sum(np.einsum("...k,...k", *runs), (out.ndim - 2,), out.dtype)[..., 0]


@planner("matmul", "cpu")
def plan_matmul(call: Call) -> Launch:
    dtype = call.result.dtype
    if dt.working_dtype(dtype) == dt.float32 and {x.dtype for x in call.operands} != {dt.float32}:
        return _plan_tiled(call)
    if _is_exact_in_float64(call):
        return launcher(call, _product_in_float64)
    if dt.kind(dtype) in "fc" and _is_poor_dots(call):
        return launcher(call, _dots)

    def compute(out: Array, a: Array, b: Array) -> None:
        np.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False), out=out)

    return launcher(call, compute)


planner("matmul_fp8", "cpu", dtypes=dt.FP8)(_plan_tiled)
