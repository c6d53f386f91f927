"""`quant.linear` and `dequantize` through the C extension. NumPy's planners take the rest."""

import threading
from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cpu import native, native_product
from numrpy.backends.cpu.dequantize import plan_dequantize
from numrpy.backends.cpu.native import FLOAT_FORMATS, Format
from numrpy.backends.cpu.native_cast import bits, cast_into
from numrpy.backends.cpu.native_product import Layout, Packed, fp8_layout, packed_fp8
from numrpy.backends.cpu.quant_linear import plan_linear
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch, WithWorkspace
from numrpy.core.runtime import Array
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.quant.formats import (
    ACTIVATION_BLOCK,
    FORMATS,
    FP4_TABLE,
    FP8_DTYPES,
    NESTED_BLOCK,
    Weight,
)

__all__: list[str] = []

_PLAIN_ROWS, _PLAIN_ELEMENTS = 16, 1 << 14  # of x, whose copy each plan and thread then keeps


def _packer(weight: Weight, is_nested: bool) -> Callable[..., Packed]:
    """The function from a weight's arrays to the extension's description of them."""
    n, k = weight.n, weight.k
    if weight.format in FP8_DTYPES:
        layout = fp8_layout(FP8_DTYPES[weight.format], n, k, *weight.block)
        return lambda data, scales, *absent: Packed(layout, bits(data).reshape(n, k), scales)
    if weight.format == "mxfp4":
        layout = Layout(Format.MXFP4, n, k, 1, weight.block, k, Format.E8M0)
        return lambda data, scales, *absent: Packed(layout, data, scales, FP4_TABLE)
    scale_format, shift = (
        Format.NESTED if is_nested else Format.FLOAT32,
        NESTED_BLOCK.bit_length() - 1,
    )
    layout = Layout(Format.NF4, n, k, 1, weight.block, k, scale_format, shift, weight.nested_offset)
    return lambda *parts: Packed(layout, *parts)


def _is_plain(call: Call) -> bool:
    x, x_scales, *_, bias = call.operands
    is_small = x.shape[0] <= _PLAIN_ROWS and x.size <= _PLAIN_ELEMENTS
    return bool(
        is_small and x.dtype == call.result.dtype == dt.float32 and x_scales is bias is None
    )


def _plan_plain(call: Call, pack: Callable[..., Packed]) -> Allocating:
    """With the fewest steps: in a small model's decoding, they cost as much as the product."""
    (m, k), result, runtime = call.operands[0].shape, call.result, call.runtime
    own = threading.local()

    def plan(x: Tensor, _: None, *parts: Any) -> Tensor:
        if not hasattr(own, "padded"):
            own.padded = native_product.padded_rows(m, k)
        out, padded = runtime.empty(result), own.padded
        padded[:, :k] = x._data
        if padded.shape[1] > k:
            padded[:, k:] = 0  # the last product has spoiled it
        weight = pack(*[part if part is None else part._data for part in parts[:-1]])
        runtime.stats.launches += 1
        native.kernels(result.size * k).multiply(weight, padded, out._data, Format.FLOAT32, None)
        return out  # type: ignore[no-any-return]

    return Allocating(plan)


@planner("linear", "cpu")
def plan_native_linear(call: Call) -> Launch | Allocating:
    weight = call.params["weight"]
    if not (native.is_enabled() and weight.k):
        return plan_linear(call)
    pack = _packer(weight, is_nested=call.operands[5] is not None)
    if call.fresh and _is_plain(call):
        return _plan_plain(call, pack)
    sizes = [weight.n, *native_product.scratch_sizes(call.result.shape[0], weight.n, weight.k)]

    def compute(out: Array, x: Array, x_scales: Any, *rest: Any) -> None:
        *parts, bias, wide_bias = rest[:7]
        if bias is not None and bias.dtype != dt.float32:
            cast_into(bias, wide_bias)
            bias = wide_bias
        rows = x if x_scales is None else packed_fp8(x, x_scales, 1, ACTIVATION_BLOCK)
        native_product.linear(out, rows, pack(*parts), bias, rest[7:])

    launch = launcher(call, compute)
    return WithWorkspace(
        tuple(make_spec(call.runtime, dt.float32, (size,)) for size in sizes),
        lambda workspace, *operands: launch(*operands, *workspace),
    )


@planner("_dequantize", "cpu")
def plan_native_dequantize(call: Call) -> Launch:
    weight = call.params["weight"]
    is_known = weight.format in FORMATS  # the scales of double quantization come here too
    if not (is_known and native.is_enabled() and call.result.dtype in FLOAT_FORMATS):
        return plan_dequantize(call)
    pack = _packer(weight, is_nested=call.operands[3] is not None)

    def compute(out: Array, data: Array, scales: Array, *tables: Any) -> None:
        matrices = out.reshape(-1, weight.n, weight.k)  # several only in a stack of FP8
        parts = (x.reshape(len(matrices), -1) for x in (data, scales))
        for matrix, codes, factors in zip(matrices, *parts, strict=True):
            native_product.dequantize(pack(codes, factors, *tables), matrix)

    return launcher(call, compute)
