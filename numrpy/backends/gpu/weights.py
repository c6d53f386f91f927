"""What `weights.cuh` and `weights.wgsl` need to read a quantized tensor of any format."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import Port
from numrpy.core.op import Launch
from numrpy.core.spec import Spec
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.quant.codes import E8M0_SMALLEST_BITS, e8m0_value
from numrpy.quant.formats import FP8_DTYPES, Weight
from numrpy.scalar import codec, ir
from numrpy.scalar import floats as fl
from numrpy.scalar.ir import F32, U32, Function, Value, select

__all__: list[str] = []

_PARTS = ("data", "scales", "table", "nested_scales", "nested_table")


@cache
def to_float32(dtype: DType, name: str) -> Function:
    """From a raw float. A function has one name in a kernel, so each use asks for its own."""
    return ir.trace(
        name,
        lambda raw: codec.convert(codec.decode(raw, dtype), dt.float32),
        [codec.raw_type(dtype)],
    )


@cache
def from_float32(dtype: DType) -> Function:
    return ir.trace("encode", lambda x: codec.encode(x, dtype), [F32])


def _fp4_value(code: Value) -> Value:
    """E2M1: a sign, two bits of exponent and one of fraction, with 0.5 its one subnormal."""
    magnitude = code & 7
    pattern = select(magnitude < 2, magnitude * (126 << 23), (magnitude << 22) + (126 << 23))
    return (pattern | ((code & 8) << 28)).bitcast(F32)


def _mx_product(value: Value, scale: Value) -> Value:
    """The smallest scale is subnormal, which WebGPU may flush, though its products need not be."""
    is_smallest = fl.bits(scale) == E8M0_SMALLEST_BITS
    return select(is_smallest, value * 0.5, value) * select(is_smallest, 2.0**-126, scale)


@cache
def _functions(format: str, is_nested: bool) -> dict[str, Function]:
    product = _mx_product if format == "mxfp4" else lambda value, scale: value * scale
    functions = {"scaled": ir.trace("scaled", product, [F32, F32])}
    if format == "mxfp4":
        functions["mx_scale"] = ir.trace("mx_scale", e8m0_value, [U32])
        functions["fp4_value"] = ir.trace("fp4_value", _fp4_value, [U32])
    if format in FP8_DTYPES:
        functions["fp8_value"] = to_float32(FP8_DTYPES[format], "fp8_value")
    if is_nested:
        functions["nested_scale"] = ir.trace(
            "nested_scale",
            lambda code, scale, offset: (
                code.bitcast(F32) * scale.bitcast(F32) + offset.bitcast(F32)
            ),
            [U32] * 3,
        )
    return functions


class WeightReader(NamedTuple):
    """The share of a kernel's description. A *chunk* is `lanes` neighbours with one scale."""

    lanes: int
    ports: list[Port]
    fields: dict[str, int]
    functions: dict[str, Function]
    slots: dict[str, Any]


def weight_reader(weight: Weight, parts: Sequence[Spec | None], lanes: int) -> WeightReader:
    """With chunks of `lanes`, or of as many as fit a word, if they divide rows; else of 1."""
    data, is_fp8 = parts[0], weight.format in FP8_DTYPES
    assert data is not None
    bits = 4 if weight.format in ("nf4", "mxfp4") else 8
    lanes = min(lanes, 32 // bits)
    columns = min(weight.block[1], max(weight.k, 1)) if is_fp8 else weight.block
    if weight.k % lanes or columns % lanes or not data.aligned:
        lanes = 1
    unit = np.dtype(f"u{ceil_div(lanes * bits, 8)}")
    ports = [
        Port(name, unit if name == "data" else spec.dtype)
        for name, spec in zip(_PARTS, parts, strict=True)
        if spec is not None
    ]
    fields = {"n": weight.n, "k": weight.k}
    if is_fp8:
        fields |= {
            "tile_rows": weight.block[0],
            "tile_columns": columns,
            "tiles_down": ceil_div(weight.n, weight.block[0]),
            "tiles_across": ceil_div(weight.k, columns),
        }
    else:
        fields["block_shift"] = weight.block.bit_length() - 1
        fields["nested_offset"] = int(np.float32(weight.nested_offset).view(np.int32))
    is_nested = parts[3] is not None
    slots = {
        "format": "fp8" if is_fp8 else weight.format,
        "nested": is_nested,
        "lanes": lanes,
        "code_bits": bits,
    }
    return WeightReader(lanes, ports, fields, _functions(weight.format, is_nested), slots)


def skipping_absent(launch: Launch) -> Launch:
    """A kernel has no port for an operand that is None."""
    return lambda *args: launch(*[x for x in args if x is not None])
