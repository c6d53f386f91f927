"""The constants of the quantized formats, and the geometry of their blocks."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.runtime import Array
from numrpy.errors import InvalidValueError
from numrpy.layout import Shape

__all__: list[str] = []

Fp8Block: TypeAlias = tuple[int, int] | Literal["row"] | None

FP8_DTYPES = {"fp8_e4m3": dt.float8_e4m3fn, "fp8_e5m2": dt.float8_e5m2}
FORMATS = ("nf4", "mxfp4", *FP8_DTYPES)
NF4_BLOCKS = tuple(2**power for power in range(5, 13))
NESTED_BLOCK = 256  # NF4 scales that share a second-level scale
MX_BLOCK = 32
ACTIVATION_BLOCK = 128  # columns of one row of FP8 activations that share a scale

NF4_TABLE = np.array(
    [
        *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
        *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
        *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
        *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
    ],
    np.float32,
)
FP4_TABLE = np.outer([1.0, -1.0], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).astype(np.float32).ravel()
E8M0_TABLE = np.append(np.ldexp(1.0, np.arange(-127, 128)), np.nan).astype(np.float32)


def _dynamic_table() -> Array:
    """bitsandbytes' 8-bit code: seven decades, each with twice the steps of the one below it.

    Edges are measured from the nearer end, which gives its `float32` values to the last bit.
    """
    low, decades = np.float32(0.1), []
    for decade in range(7):
        count = 2**decade
        step, index = float((1 - low) / count), np.arange(count + 1)
        edges = np.where(2 * index < count, float(low) + step * index, 1 - step * (count - index))
        edges = edges.astype(np.float32)
        decades.append((edges[:-1] + edges[1:]) / 2 * np.float32(10.0 ** (decade - 6)))
    positive = np.concatenate(decades)
    return np.concatenate([-positive[::-1], [0], positive, [1]]).astype(np.float32)


NESTED_TABLE = _dynamic_table()


class Weight(NamedTuple):
    """What a kernel knows of a quantized `[n, k]` matrix, beside its tensors."""

    format: str
    n: int
    k: int
    block: Any  # the elements that one scale covers: a count, or for FP8 (rows, columns)
    nested_offset: float = 0.0


def nf4_block(op: str, block: Any) -> int:
    size = layout.as_int(op, "block", block)
    if size not in NF4_BLOCKS:
        raise InvalidValueError(f"{op}: an NF4 block is a power of two from 32 to 4096, not {size}")
    return size


def fp8_block(op: str, block: Any) -> Fp8Block:
    if block is None:
        return None
    if isinstance(block, str) and block == "row":
        return "row"
    if isinstance(block, tuple | list) and len(block) == 2:
        rows, columns = layout.as_ints(op, "a block size", block)
        if 0 < rows < 2**31 and 0 < columns < 2**31:
            return rows, columns
    raise InvalidValueError(
        f'{op}: an FP8 block is None, "row" or two positive sizes like (128, 128), not {block!r}'
    )


def matrix_shape(shape: Shape) -> tuple[int, int]:
    """The last two axes. A vector is one row."""
    return (shape[-2] if len(shape) > 1 else 1), shape[-1]


def fp8_tile(shape: Shape, block: Fp8Block) -> tuple[int, int]:
    """The rows and columns that one scale covers."""
    if isinstance(block, tuple):
        return block
    n, k = matrix_shape(shape)
    return (max(n, 1) if block is None else 1), max(k, 1)


def fp8_scales_shape(shape: Shape, block: Fp8Block) -> Shape:
    if block is None:
        return shape[:-2]
    if block == "row":
        return (*shape[:-1], 1)
    tiled = zip(shape[-2:], block[-len(shape) :], strict=True)
    return (*shape[:-2], *(layout.ceil_div(size, side) for size, side in tiled))
