"""MXFP4 as gpt-oss, compressed-tensors and GGUF store it."""

from collections.abc import Iterator, Mapping

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.runtime import Array, Runtime
from numrpy.errors import ShapeError
from numrpy.io.layouts.group import Context, Group
from numrpy.io.stored import Stored, of_tensor
from numrpy.layout import Shape
from numrpy.quant.formats import MX_BLOCK
from numrpy.quant.tensor import QuantizedTensor, from_mxfp4

__all__: list[str] = []

_GPT_OSS = ("_blocks", "_scales")
_COMPRESSED_TENSORS = ("_packed", "_scale")
_PAIRS = (_GPT_OSS, (".blocks", ".scales"), _COMPRESSED_TENSORS)
SUFFIXES: tuple[str, ...] = tuple(suffix for pair in _PAIRS for suffix in pair)
_BLOCK_BYTES = MX_BLOCK // 2
_REPACKED_BLOCKS = 1 << 14  # at a time, so that the temporaries stay in cache

GGUF_TYPE = "MXFP4"


def _is_layer_weight(name: str) -> bool:
    return name.rpartition(".")[2] == "weight"


def find(tensors: Mapping[str, Stored]) -> Iterator[Group]:
    for key, blocks in tensors.items():
        for pair in _PAIRS:
            if not key.endswith(pair[0]) or blocks.dtype != dt.uint8:
                continue
            name = key.removesuffix(pair[0])
            scales = tensors.get(name + pair[1])
            if scales is None or scales.dtype != dt.uint8:
                continue  # such as NVFP4, which has these names and FP8 scales
            if pair is not _COMPRESSED_TENSORS:
                yield Group(name, (key, name + pair[1]), _build)
            elif _is_layer_weight(name):
                yield Group(name, (key, name + pair[1]), _build_from_rows)


def _build(group: Group, context: Context, runtime: Runtime) -> QuantizedTensor:
    return from_mxfp4(*(context.part(key).on(runtime) for key in group.keys))


def _build_from_rows(group: Group, context: Context, runtime: Runtime) -> QuantizedTensor:
    rows, scales = map(context.part, group.keys)
    if not scales.shape or rows.shape != (*scales.shape[:-1], scales.shape[-1] * _BLOCK_BYTES):
        raise ShapeError(
            f"its codes, {rows}, do not have {_BLOCK_BYTES} bytes for each of {scales}"
        )
    return from_mxfp4(rows.reshape((*scales.shape, _BLOCK_BYTES)).on(runtime), scales.on(runtime))


def _repack(stored: Array) -> Array:
    """From byte j holding elements j and j + 16, to its holding 2j and 2j + 1."""
    codes = stored.reshape(-1, 1 + _BLOCK_BYTES)[:, 1:]
    blocks, half = np.empty(codes.shape, np.uint8), _BLOCK_BYTES // 2
    for start in range(0, len(codes), _REPACKED_BLOCKS):
        rows = slice(start, start + _REPACKED_BLOCKS)
        even, odd = codes[rows, 0::2].copy(), codes[rows, 1::2].copy()
        blocks[rows, :half] = (even & 0x0F) | (odd << 4)
        blocks[rows, half:] = (even >> 4) | (odd & 0xF0)
    return blocks


def gguf_shape(stored: Stored) -> Shape:
    return (*stored.shape[:-1], stored.shape[-1] // (1 + _BLOCK_BYTES) * MX_BLOCK)


def from_gguf(stored: Stored, runtime: Runtime) -> QuantizedTensor:
    shape = (*stored.shape[:-1], stored.shape[-1] // (1 + _BLOCK_BYTES))
    scales = stored.derive(dt.uint8, shape, lambda x: x[..., :: 1 + _BLOCK_BYTES].copy())
    blocks = stored.derive(dt.uint8, (*shape, _BLOCK_BYTES), _repack)
    return from_mxfp4(blocks.on(runtime), scales.on(runtime))


def parts(name: str, q: QuantizedTensor) -> dict[str, Stored]:
    """Each tool reads one layout: compressed-tensors for a layer's matrix, gpt-oss for the rest."""
    blocks, pair = of_tensor(q.data), _GPT_OSS
    if q.ndim == 2 and _is_layer_weight(name):
        blocks, pair = blocks.reshape((q.shape[0], q.shape[1] // 2)), _COMPRESSED_TENSORS
    return {name + pair[0]: blocks, name + pair[1]: of_tensor(q.scales)}
