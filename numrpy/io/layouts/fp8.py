"""FP8 with DeepSeek's `_scale_inv` or compressed-tensors' `_scale`. Both multiply."""

from collections.abc import Iterator, Mapping
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.runtime import Runtime
from numrpy.errors import ShapeError
from numrpy.io.layouts.group import Context, Group
from numrpy.io.stored import Stored, of_tensor
from numrpy.quant.formats import Fp8Block, fp8_block, fp8_scales_shape
from numrpy.quant.tensor import QuantizedTensor, from_fp8

__all__: list[str] = []

_TILE_SCALE, _ANY_SCALE = "_scale_inv", "_scale"
SUFFIXES: tuple[str, ...] = (_TILE_SCALE, _ANY_SCALE)
DEFAULT_TILE = (128, 128)


def find(tensors: Mapping[str, Stored]) -> Iterator[Group]:
    for name, data in tensors.items():
        if data.dtype in dt.FP8:
            keys = [name + suffix for suffix in SUFFIXES if name + suffix in tensors]
            if keys and tensors[keys[0]].dtype not in dt.FP8:
                yield Group(name, (name, keys[0]), _build)


def _section(parent: Any, key: str) -> dict[str, Any]:
    section = parent.get(key) if isinstance(parent, dict) else None
    return section if isinstance(section, dict) else {}


def quantization_config(config: dict[str, Any]) -> dict[str, Any]:
    key = "quantization_config"
    return _section(config, key) or _section(_section(config, "text_config"), key)


def _configured_tiles(config: dict[str, Any]) -> list[Fp8Block]:
    settings = quantization_config(config)
    tiles = [settings.get("weight_block_size")]
    for scheme in _section(settings, "config_groups").values():  # compressed-tensors
        weights = _section(scheme, "weights")
        tiles.append(weights.get("block_structure"))
        if weights.get("strategy") == "group" and weights.get("num_bits") == 8:
            tiles.append((1, weights.get("group_size")))
    found = [fp8_block("config.json", tile) for tile in tiles if tile is not None]
    return list(dict.fromkeys(found)) or [DEFAULT_TILE]


def _block_of(group: Group, context: Context) -> Fp8Block:
    if group.name in context.fp8_blocks:
        return context.fp8_blocks[group.name]
    data, scales = map(context.part, group.keys)
    if scales.shape in ((), (1,)) or (len(data.shape) > 2 and scales.shape == data.shape[:-2]):
        return None
    rows = data.shape[:-1]
    if group.keys[1].endswith(_ANY_SCALE) and scales.shape in (rows, (*rows, 1)):
        return "row"
    # The shapes alone cannot tell: 576 rows make 5 tiles of any size from 116 to 143.
    tiles = _configured_tiles(context.checkpoint.config)
    fitting = [
        tile for tile in tiles if data.shape and scales.shape == fp8_scales_shape(data.shape, tile)
    ]
    if not fitting and scales.shape == (*data.shape[:-2], 1, 1):  # one for each matrix
        return None
    if len(fitting) != 1:
        raise ShapeError(
            f"its scales, {scales}, do not fit {data} in tiles of "
            f"{' or '.join(map(str, tiles))}; the tile size is weight_block_size in the "
            "quantization_config of the config.json beside the file"
        )
    return fitting[0]


def _build(group: Group, context: Context, runtime: Runtime) -> QuantizedTensor:
    data, scales = (context.part(key).on(runtime) for key in group.keys)
    return from_fp8(data, scales, _block_of(group, context))


def parts(name: str, q: QuantizedTensor) -> dict[str, Stored]:
    suffix = _TILE_SCALE if isinstance(q.block, tuple) else _ANY_SCALE
    scales = of_tensor(q.scales).reshape(q.scales.shape or (1,))
    return {name: of_tensor(q.data), name + suffix: scales}
