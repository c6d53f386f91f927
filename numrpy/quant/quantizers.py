"""`quantize`: each format as a maximum over blocks, then a code for each element."""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape
from numrpy.ops import reductions
from numrpy.ops.casting import ascontiguousarray, astype
from numrpy.ops.creation import empty, ones, zeros
from numrpy.ops.views import reshape
from numrpy.quant import codes, formats
from numrpy.quant.formats import FP8_DTYPES, MX_BLOCK, NESTED_BLOCK, Fp8Block
from numrpy.quant.tensor import QuantizedTensor, from_fp8, from_mxfp4, nf4_from_parts

__all__ = ["quantize"]

_OP = "quantize"


def _corner(x: Tensor, shape: Shape) -> Tensor:
    return x[tuple(map(slice, shape))]


def _padded(x: Tensor, shape: Shape) -> Tensor:
    """`x` in the corner of zeros, which change no block's largest magnitude."""
    if x.shape == shape:
        return x
    padded = zeros(shape, dtype=x.dtype, device=x.device)
    _corner(padded, x.shape)[...] = x
    return padded


def _in_blocks(x: Tensor, block: int) -> Tensor:
    count = layout.ceil_div(x.size, block)
    return reshape(_padded(reshape(x, (x.size,)), (count * block,)), (count, block))


def _amax(x: Tensor, axes: int | tuple[int, ...]) -> Tensor:
    """In `float32`. The reduction alone leaves the sign of a zero or a NaN to the device."""
    return codes.magnitude(reductions.abs_max.over(x, axes, True, None))


def _mean(x: Tensor) -> float:
    """By folding in half, which, unlike a reduction, adds in the same order on every device."""
    total = _padded(x, (layout.next_power_of_two(x.size),))
    while half := total.size // 2:
        total = total[:half] + total[half:]
    return float(total.item()) / max(x.size, 1)


def _nf4(w: Tensor, block: int, double_quant: bool) -> QuantizedTensor:
    blocks = _in_blocks(w, block)
    absmax = _amax(blocks, 1)
    pairs = codes.encode_nf4(blocks[:, 0::2], blocks[:, 1::2], absmax)
    packed = reshape(pairs, (pairs.size,))[: layout.ceil_div(w.size, 2)]
    if not double_quant:
        return nf4_from_parts(packed, absmax, w.shape, block)
    offset = _mean(absmax[:, 0])
    if not math.isfinite(offset):
        raise InvalidValueError(
            f"{_OP}: double quantization needs a finite mean of the blocks' magnitudes, and one "
            "NaN or infinity would spoil every block; remove them, or use double_quant=False"
        )
    groups = _in_blocks(absmax - offset, NESTED_BLOCK)
    nested = _amax(groups, 1)
    scales = reshape(codes.encode_nested(groups, nested), (groups.size,))[: absmax.size]
    return nf4_from_parts(packed, scales, w.shape, block, None, nested, None, offset)


def _mxfp4(w: Tensor, scale_rule: str) -> QuantizedTensor:
    if w.shape[-1] % MX_BLOCK:
        raise ShapeError(
            f"{_OP}: MXFP4 needs a last axis that is a multiple of {MX_BLOCK}, and the shape is "
            f"{w.shape}; pad it, or use NF4 or FP8"
        )
    blocks = _in_blocks(w, MX_BLOCK)
    exponents = codes.MX_SCALE_RULES[scale_rule](_amax(blocks, 1))
    pairs = codes.encode_mxfp4(blocks[:, 0::2], blocks[:, 1::2], exponents)
    shape = (*w.shape[:-1], w.shape[-1] // MX_BLOCK)
    return from_mxfp4(reshape(pairs, (*shape, MX_BLOCK // 2)), reshape(exponents, shape))


def _fp8(w: Tensor, format: str, block: Fp8Block) -> QuantizedTensor:
    scales_shape = formats.fp8_scales_shape(w.shape, block)
    if not w.size:
        data = empty(w.shape, dtype=FP8_DTYPES[format], device=w.device)
        return from_fp8(data, ones(scales_shape, dtype=dt.float32, device=w.device), block)
    n, k = formats.matrix_shape(w.shape)
    rows, columns = map(min, formats.fp8_tile(w.shape, block), (n, k))
    stack = reshape(w, (-1, n, k))
    padded = _padded(stack, (len(stack), layout.round_up(n, rows), layout.round_up(k, columns)))
    tiles = reshape(padded, (len(stack), -1, rows, padded.shape[2] // columns, columns))
    scales = codes.FP8_SCALE_RULES[format](_amax(tiles, (2, 4)))
    data = _corner(reshape(codes.FP8_ENCODERS[format](tiles, scales), padded.shape), stack.shape)
    return from_fp8(reshape(ascontiguousarray(data), w.shape), reshape(scales, scales_shape), block)


def quantize(
    w: TensorLike,
    format: str,
    *,
    block: Any = ...,
    double_quant: bool = False,
    scale_rule: str = "floor",
) -> QuantizedTensor:
    """Quantize `w[..., N, K]` on its device, to the same bits on every device.

    - "nf4": `block` is a power of two from 32 to 4096, by default 64. `double_quant` stores each
      scale in a byte.
    - "mxfp4": K must be a multiple of 32. `scale_rule` is "floor" (OCP's), or "ceil", which never
      clamps a value.
    - "fp8_e4m3" and "fp8_e5m2": `block` is the `(rows, columns)` that share a scale, by default
      `(128, 128)`; or "row"; or None for one scale to a matrix.

    A block that holds a NaN or an infinity dequantizes to no finite value. There is no derivative,
    so `detach()` weights that are tracked.

    >>> q = nr.quant.quantize(nr.ones((192, 576)), "fp8_e4m3", block=(128, 128))
    >>> q.scales.shape, q.nbytes
    ((2, 5), 110632)
    """
    if not isinstance(format, str) or format not in formats.FORMATS:
        raise InvalidValueError(f"{_OP}: format {format!r} is not one of {formats.FORMATS}")
    if not isinstance(scale_rule, str) or scale_rule not in codes.MX_SCALE_RULES:
        raise InvalidValueError(f'{_OP}: scale_rule must be "floor" or "ceil", not {scale_rule!r}')
    for name, is_set, owner in (
        ("double_quant", double_quant, "nf4"),
        ("scale_rule", scale_rule != "floor", "mxfp4"),
    ):
        if is_set and format != owner:
            raise InvalidValueError(f"{_OP}: {name} is for {owner}; leave it out for {format}")
    x = as_tensor(_OP, w)
    if dt.kind(x.dtype) not in "iuf":
        raise UnsupportedDTypeError(f"{_OP}: the weights must be real numbers, not {x.dtype}")
    if not x.ndim:
        raise ShapeError(f"{_OP}: the weights need at least one axis; reshape them")
    if x.dtype not in dt.NARROW_FLOATS:
        x = astype(x, dt.float32, copy=False)
    if format == "nf4":
        return _nf4(x, formats.nf4_block(_OP, 64 if block is ... else block), bool(double_quant))
    if format in FP8_DTYPES:
        return _fp8(x, format, formats.fp8_block(_OP, (128, 128) if block is ... else block))
    if block is not ... and layout.as_int(_OP, "block", block) != MX_BLOCK:
        raise InvalidValueError(f"{_OP}: an MXFP4 block is {MX_BLOCK}, not {block}; leave it out")
    return _mxfp4(x, scale_rule)
