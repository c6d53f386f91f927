"""`QuantizedTensor`, and the functions that make one from stored bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import (
    FormatError,
    InvalidIndexError,
    InvalidTypeError,
    InvalidValueError,
    ShapeError,
    UnsupportedDTypeError,
)
from numrpy.layout import Shape, ShapeLike
from numrpy.ops.casting import ascontiguousarray, astype
from numrpy.ops.views import broadcast_to, reshape
from numrpy.quant import formats
from numrpy.quant.codes import decode_e8m0, decode_nested
from numrpy.quant.decode import dequantize_op, float_dtype
from numrpy.quant.formats import FP8_DTYPES, MX_BLOCK, NESTED_BLOCK, Fp8Block, Weight

__all__ = ["QuantizedTensor", "from_fp8", "from_mxfp4", "from_nf4"]

_PICKLE_VERSION = 1


class QuantizedTensor:
    """Packed values and their scales, on one device. `quantize` and `from_nf4` and so on make one.

    Of a stack of matrices, `q[e]` is one, and shares its data.

    >>> q = nr.quant.quantize(nr.ones((2, 4, 64)), "mxfp4")
    >>> q[1]
    QuantizedTensor('mxfp4', shape=(4, 64), block=32, device='cpu')
    """

    __slots__ = ("__weakref__", "_block", "_parts", "_shape", "_weight")

    _shape: Shape
    _block: Any
    _weight: Weight
    _parts: tuple[Any, ...]  # data, scales, table, nested scales, nested table: kernels' operands

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise InvalidTypeError(
            "QuantizedTensor is not called directly; use nr.quant.quantize, from_nf4, from_mxfp4 "
            "or from_fp8"
        )

    @property
    def format(self) -> str:
        """One of "nf4", "mxfp4", "fp8_e4m3" and "fp8_e5m2"."""
        return self._weight.format

    @property
    def shape(self) -> Shape:
        """That of the values, not of the packed bytes."""
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def block(self) -> int | Fp8Block:
        """What one scale covers: a count, or for FP8 None, "row" or `(rows, columns)`."""
        return self._block  # type: ignore[no-any-return]

    @property
    def data(self) -> Tensor:
        """The codes as their format lays them out: FP8 values, or `uint8` with two to a byte."""
        return self._parts[0]  # type: ignore[no-any-return]

    @property
    def scales(self) -> Tensor:
        """`float32`; `uint8` for MXFP4, and for NF4 under double quantization."""
        return self._parts[1]  # type: ignore[no-any-return]

    @property
    def _table(self) -> Tensor | None:
        return self._parts[2]  # type: ignore[no-any-return]

    @property
    def _nested_scales(self) -> Tensor | None:
        return self._parts[3]  # type: ignore[no-any-return]

    @property
    def _nested_table(self) -> Tensor | None:
        return self._parts[4]  # type: ignore[no-any-return]

    @property
    def _nested_offset(self) -> float:
        return self._weight.nested_offset

    @property
    def nbytes(self) -> int:
        """The bytes of the data and of every level of scales."""
        parts = (self.data, self.scales, self._nested_scales)
        return sum(part.nbytes for part in parts if part is not None)

    @property
    def device(self) -> Device:
        return self.data.device

    def on(self, device: DeviceLike) -> QuantizedTensor:
        """This tensor if it is on `device`, else a copy there, still packed."""
        if runtime_of(device) is self.data.runtime:
            return self
        parts = [part if part is None else part.on(device) for part in self._parts]
        return assemble(self.format, self._shape, self._block, *parts, offset=self._nested_offset)

    to_device = on

    def dequantize(self, dtype: DTypeLike = dt.float32) -> Tensor:
        """The values, computed in `float32` and rounded to `dtype`.

        >>> nr.quant.quantize([[448.0, -224.0]], "fp8_e4m3").dequantize().tolist()
        [[448.0, -224.0]]
        """
        dtype = float_dtype("dequantize", self.data.runtime, dtype)
        result = dequantize_op(*self._parts, weight=self._weight, dtype=dtype)
        return result if result.shape == self._shape else reshape(result, self._shape)

    def __len__(self) -> int:
        return self._shape[0]

    def __iter__(self) -> Iterator[QuantizedTensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> QuantizedTensor:
        if self.ndim < 3:
            raise InvalidIndexError(
                f"q[e] selects a matrix of a stack, and shape {self._shape} is not a stack; "
                "use nr.nn.embedding for rows, or dequantize() first"
            )
        if isinstance(index, bool) or not hasattr(index, "__index__"):
            raise InvalidIndexError(f"q[e] takes one integer, not {index!r}")
        position, count = layout.as_int("q[e]", "the index", index), len(self)
        if not -count <= position < count:
            raise InvalidIndexError(f"index {position} is out of bounds for a stack of {count}")
        if self.format == "nf4":
            return _select_nf4(self, position % count)
        data, scales = self.data[position], self.scales[position]
        return assemble(self.format, self._shape[1:], self._block, data, scales)

    def __array__(self, *args: object, **kwargs: object) -> Any:
        raise InvalidTypeError(
            "a QuantizedTensor is not an array; use its dequantize(), or nr.quant.linear"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fields = (self.format, self._shape, self._block, self._nested_offset, *self._parts)
        return restore, (_PICKLE_VERSION, *fields)

    def __repr__(self) -> str:
        return (
            f"QuantizedTensor({self.format!r}, shape={self._shape}, block={self._block!r}, "
            f"device={str(self.device)!r})"
        )


def assemble(
    format: str, shape: Shape, block: Any, *parts: Tensor | None, offset: float = 0.0
) -> QuantizedTensor:
    """From contiguous parts that are known to fit each other."""
    q = object.__new__(QuantizedTensor)
    q._shape, q._block, q._parts = shape, block, (*parts, *[None] * (5 - len(parts)))
    if format in FP8_DTYPES:
        q._weight = Weight(format, *formats.matrix_shape(shape), formats.fp8_tile(shape, block))
    else:  # blocks run on from row to row, so a stack is one tall matrix
        q._weight = Weight(format, math.prod(shape[:-1]), shape[-1], block, offset)
    return q


def restore(version: int, *fields: Any) -> QuantizedTensor:
    """Stored pickles name this function, so it must never move, and must read every version."""
    if version != _PICKLE_VERSION:
        raise FormatError(f"pickle: the weight has format version {version}; upgrade numrpy")
    format, shape, block, offset, *parts = fields
    return assemble(format, shape, block, *parts, offset=offset)


def _select_nf4(q: QuantizedTensor, index: int) -> QuantizedTensor:
    """A view of the codes. Scales are rewritten, exactly, if a block is shared with a neighbour."""
    shape, whole = q.shape[1:], q._block
    size = math.prod(shape)
    start, end = index * size, (index + 1) * size
    block = math.gcd(start, whole)
    if block not in formats.NF4_BLOCKS:
        raise ShapeError(
            f"q[{index}]: NF4 matrices of shape {shape} start inside one another's blocks; "
            "quantize them one by one, or use dequantize()[e]"
        )
    data = q.data[start // 2 : layout.ceil_div(end, 2)]
    first, last = start // whole, layout.ceil_div(end, whole)
    scales, nested, nested_table = q.scales[first:last], q._nested_scales, q._nested_table
    if nested is not None:
        nested = nested[first // NESTED_BLOCK : layout.ceil_div(last, NESTED_BLOCK)]
        if block == whole and first % NESTED_BLOCK == 0:
            parts = (data, scales, q._table, nested, nested_table)
            return assemble("nf4", shape, block, *parts, offset=q._nested_offset)
        skipped = first % NESTED_BLOCK
        codes = q.scales[first - skipped : last]
        scales = decode_nested(codes, nested, nested_table, q._nested_offset)[skipped:]
    if block != whole:
        repeated = broadcast_to(scales[:, None], (last - first, whole // block)).flatten()
        scales = repeated[start % whole // block :][: layout.ceil_div(size, block)]
    return assemble("nf4", shape, block, data, scales, q._table)


def _checked(op: str, name: str, x: Tensor, dtype: DType, shape: Shape) -> Tensor:
    """`x` as a contiguous tensor of `shape`, which only has to agree in its count of elements."""
    if dtype == dt.float32 and x.dtype in dt.FLOATS:
        x = astype(x, dtype, copy=False)
    if x.dtype != dtype:
        wanted = "floats" if dtype == dt.float32 else dtype
        raise UnsupportedDTypeError(f"{op}: {name} must hold {wanted}, not {x.dtype}")
    if x.size != math.prod(shape):
        raise ShapeError(
            f"{op}: {name} has {x.size} elements where {math.prod(shape)} are needed; "
            "check the shape and the block size"
        )
    return reshape(ascontiguousarray(x), shape)


def nf4_from_parts(
    packed: TensorLike,
    scales: TensorLike,
    shape: ShapeLike,
    block: int,
    table: TensorLike | None = None,
    nested_scales: TensorLike | None = None,
    nested_table: TensorLike | None = None,
    nested_offset: float = 0.0,
) -> QuantizedTensor:
    """NF4 with any table of 16 values, doubly quantized if `nested_scales` is given."""
    op = "from_nf4"
    shape, block = layout.as_shape(op, shape), formats.nf4_block(op, block)
    if not shape:
        raise ShapeError(f"{op}: the shape needs at least one axis")
    given = [packed, scales, formats.NF4_TABLE.copy() if table is None else table]
    if nested_scales is not None:
        given += [
            nested_scales,
            formats.NESTED_TABLE.copy() if nested_table is None else nested_table,
        ]
    size = math.prod(shape)
    blocks = layout.ceil_div(size, block)
    expected: list[tuple[str, DType, Shape]] = [
        ("packed", dt.uint8, (layout.ceil_div(size, 2), 1)),
        ("absmax", dt.float32 if nested_scales is None else dt.uint8, (blocks,)),
        ("quant_map", dt.float32, (16,)),
        ("nested_absmax", dt.float32, (layout.ceil_div(blocks, NESTED_BLOCK),)),
        ("nested_quant_map", dt.float32, (256,)),
    ]
    parts = [
        _checked(op, name, x, dtype, wanted)
        for x, (name, dtype, wanted) in zip(as_tensors(op, given), expected, strict=False)
    ]
    if nested_scales is None:
        nested_offset = 0.0
    if not abs(nested_offset) <= dt.largest(dt.float32):
        raise InvalidValueError(f"{op}: nested_offset {nested_offset} is not a finite float32")
    return assemble("nf4", shape, block, *parts, offset=float(np.float32(nested_offset)))


def from_nf4(
    packed: TensorLike, absmax: TensorLike, shape: ShapeLike, block: int = 64
) -> QuantizedTensor:
    """bitsandbytes' NF4: `uint8` codes, high nibble first, and a float `absmax` for each block.

    >>> packed = nr.asarray([0xF0], dtype=nr.uint8)
    >>> nr.quant.from_nf4(packed, [2.0], (1, 2)).dequantize().tolist()
    [[2.0, -2.0]]
    """
    return nf4_from_parts(packed, absmax, shape, block)


def from_mxfp4(blocks: TensorLike, scales: TensorLike) -> QuantizedTensor:
    """MXFP4: `uint8` `blocks[..., N, K/32, 16]`, low nibble first, and `scales[..., N, K/32]`.

    >>> blocks, scales = nr.full((1, 1, 16), 0x72, dtype=nr.uint8), nr.full((1, 1), 128, nr.uint8)
    >>> nr.quant.from_mxfp4(blocks, scales).dequantize()[0, :2].tolist()
    [2.0, 12.0]
    """
    op = "from_mxfp4"
    codes, exponents = as_tensors(op, (blocks, scales))
    if not exponents.ndim or codes.shape != (*exponents.shape, MX_BLOCK // 2):
        raise ShapeError(
            f"{op}: blocks of shape {codes.shape} do not go with scales of shape "
            f"{exponents.shape}; they must be [..., N, K/32, 16] and [..., N, K/32]"
        )
    return assemble(
        "mxfp4",
        (*exponents.shape[:-1], exponents.shape[-1] * MX_BLOCK),
        MX_BLOCK,
        _checked(op, "blocks", codes, dt.uint8, codes.shape),
        _checked(op, "scales", exponents, dt.uint8, exponents.shape),
    )


def from_fp8(
    data: TensorLike, scales: TensorLike | float, block: Fp8Block = (128, 128)
) -> QuantizedTensor:
    """FP8 `data[..., N, K]`, and the scales that multiply it: floats, or `uint8` for E8M0.

    `block` is the `(rows, columns)` that one scale covers, or "row", or None for a whole matrix.

    >>> data = nr.ones((2, 2), dtype=nr.float8_e4m3fn)
    >>> nr.quant.from_fp8(data, [[2.0], [3.0]], block="row").dequantize().tolist()
    [[2.0, 2.0], [3.0, 3.0]]
    """
    op = "from_fp8"
    block = formats.fp8_block(op, block)
    values, factors = as_tensors(op, (data, float(scales) if type(scales) is int else scales))
    format = next((name for name, dtype in FP8_DTYPES.items() if dtype == values.dtype), None)
    if format is None:
        raise UnsupportedDTypeError(
            f"{op}: data must be float8_e4m3fn or float8_e5m2, not {values.dtype}; "
            "view() bytes as one of them, or use quantize"
        )
    if not values.ndim:
        raise ShapeError(f"{op}: data needs at least one axis")
    wanted = formats.fp8_scales_shape(values.shape, block)
    if block is None and factors.size == 1:
        factors = broadcast_to(reshape(factors, ()), wanted)
    # Axes of size 1 cannot change which scale goes where.
    if [size for size in factors.shape if size != 1] != [size for size in wanted if size != 1]:
        raise ShapeError(
            f"{op}: data of shape {values.shape} with block={block!r} needs scales of shape "
            f"{wanted}, not {factors.shape}; pass the block that the scales were made for"
        )
    if factors.dtype == dt.uint8:
        factors = decode_e8m0(factors)
    factors = _checked(op, "scales", factors, dt.float32, wanted)
    return assemble(format, values.shape, block, ascontiguousarray(values), factors)
