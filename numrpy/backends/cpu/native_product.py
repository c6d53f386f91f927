"""Products with a packed weight, in C: fused, or as tiles for BLAS where that is faster."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numrpy.backends.cpu import native
from numrpy.backends.cpu.native import FLOAT_FORMATS, Format
from numrpy.backends.cpu.native_cast import bits, cast_into, convert
from numrpy.core.runtime import Array
from numrpy.layout import ceil_div, round_up

__all__: list[str] = []

# As in kernels/cpu/jobs.h.
_COLUMN_ROWS = 16
_STEP = 32

# With wide vectors and long rows, the fused kernel keeps up with BLAS, and writes no tiles.
_FEW_ROWS = 64
_LONG_ROW = 512
_BATCH_ROWS = 1024  # of one fused call, which bounds its scratch and the wait for Ctrl-C

_LINE = 16  # floats in a cache line; a vector that straddles two loads at half the speed
_TILE_ELEMENTS = 1 << 22  # of the weight, and of the sums, for each call of BLAS
_MIN_TILE_ROWS = 256
_ONE = np.ones(1, np.float32)


class Layout(NamedTuple):
    """A weight's codes and scales; `Weight` in `kernels/cpu/jobs.h` gives the formula."""

    format: Format
    rows: int
    columns: int
    block_rows: int
    block: int
    scale_stride: int
    scale_format: Format = Format.FLOAT32
    nested_shift: int = 0
    nested_offset: float = 0.0


class Packed(NamedTuple):
    """A weight as the extension takes it. Its arrays are contiguous; FP8 codes, in each row."""

    layout: Layout
    codes: Array
    scales: Array
    table: Any = None
    nested_scales: Any = None
    nested_table: Any = None


def fp8_layout(dtype: Any, rows: int, columns: int, block_rows: int, block: int) -> Layout:
    if block >= columns:  # any size that covers a row will do, and powers of two are fastest
        block = max(1 << (columns - 1).bit_length(), _STEP)
    return Layout(FLOAT_FORMATS[dtype], rows, columns, block_rows, block, round_up(columns, block))


def packed_fp8(codes: Array, scales: Array, block_rows: int, block: int) -> Packed:
    rows, columns = codes.shape
    return Packed(fp8_layout(codes.dtype, rows, columns, block_rows, block), bits(codes), scales)


def dequantize(weight: Packed, out: Array, first_row: int = 0) -> None:
    native.kernels(out.size).dequantize(weight, first_row, bits(out), FLOAT_FORMATS[out.dtype])


def _tile_rows(m: int, n: int, k: int) -> int:
    """Tiles of one size, because a narrow last one would cost BLAS a whole pass over `x`."""
    return ceil_div(n, ceil_div(n, max(_TILE_ELEMENTS // max(m, k), _MIN_TILE_ROWS)))


def _is_fused(m: int, k: int) -> bool:
    return m <= _FEW_ROWS or (k >= _LONG_ROW and native.level() != "portable")


def _pieces(m: int, n: int, k: int) -> list[tuple[int, int]]:
    """The shapes of the padded input and, for BLAS, of a tile of the weight and of its sums."""
    if _is_fused(m, k):
        return [(min(m, _BATCH_ROWS), round_up(k, _STEP))]
    rows = _tile_rows(m, n, k)
    return [(m, k), (rows, k), (m, rows)]


def scratch_sizes(m: int, n: int, k: int) -> list[int]:
    """Of the `float32` vectors that `linear` needs."""
    return [rows * columns + _LINE for rows, columns in _pieces(m, n, k)]


def _aligned(scratch: Array, rows: int, columns: int) -> Array:
    start = -scratch.ctypes.data // scratch.itemsize % _LINE
    return scratch[start : start + rows * columns].reshape(rows, columns)


def padded_rows(m: int, k: int) -> Array:
    """Room for the input of a fused product."""
    return _aligned(np.empty(m * round_up(k, _STEP) + _LINE, np.float32), m, round_up(k, _STEP))


def _fill(inputs: Array, x: Array | Packed, k: int, first_row: int = 0) -> Array:
    if isinstance(x, Packed):
        dequantize(x, inputs[:, :k], first_row)
    else:
        cast_into(x[first_row : first_row + len(inputs)], inputs[:, :k])
    if inputs.shape[1] > k:
        inputs[:, k:] = 0
    return inputs


def linear(
    out: Array, x: Array | Packed, weight: Packed, bias: Array | None, scratch: Sequence[Array]
) -> None:
    """`out = x @ weight.T + bias`, where K is not 0, `out` has dense rows and `bias` is float32."""
    (m, n), k = out.shape, weight.layout.columns
    pieces = [_aligned(s, *shape) for s, shape in zip(scratch, _pieces(m, n, k), strict=True)]
    if _is_fused(m, k):
        kernels, out_format = native.kernels(m * n * k), FLOAT_FORMATS[out.dtype]
        for start in range(0, m, _BATCH_ROWS):
            rows = out[start : start + _BATCH_ROWS]
            inputs = _fill(pieces[0][: len(rows)], x, k, start)
            kernels.multiply(weight, inputs, bits(rows), out_format, bias)
        return
    inputs, tile, sums = pieces
    inputs = x if isinstance(x, np.ndarray) and x.dtype == inputs.dtype else _fill(inputs, x, k)
    for start in range(0, n, len(tile)):
        count = min(len(tile), n - start)
        columns = slice(start, start + count)
        dequantize(weight, tile[:count], start)
        np.matmul(inputs, tile[:count].T, out=sums[:, :count])
        convert(sums[:, :count], out[:, columns], None if bias is None else bias[columns])


def can_fuse(x: Array, weight: Array) -> bool:
    """Whether `fused_matmul` takes these matrices, the second of which is FP8."""
    if weight.strides[0] == 1:
        return len(x) <= _BATCH_ROWS and _is_fused(*x.shape)
    return weight.strides[1] == 1 and len(x) <= _COLUMN_ROWS


def fused_matmul(x: Array, weight: Array) -> Array:
    """`x @ weight` in `float32`, without widening `weight`."""
    (m, k), n = x.shape, weight.shape[1]
    out = np.empty((m, n), np.float32)
    scratch = [np.empty(m * round_up(k, _STEP) + _LINE, np.float32)]
    if weight.strides[0] == 1:
        linear(out, x, packed_fp8(weight.T, _ONE, n, k), None, scratch)
    else:
        inputs = _fill(_aligned(scratch[0], m, round_up(k, _STEP)), x, k)
        packed = packed_fp8(weight, _ONE, k, n)
        native.kernels(m * n * k).multiply_columns(packed, inputs, out, Format.FLOAT32)
    return out
