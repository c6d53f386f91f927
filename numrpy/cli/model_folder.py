"""What goes with the weights into a converted model's folder."""

import shutil
from pathlib import Path
from typing import Any

from numrpy.dtypes import DType
from numrpy.io.checkpoint import CONFIG, INDEX, PICKLES, Checkpoint, has_extension
from numrpy.io.layouts.fp8 import DEFAULT_TILE
from numrpy.io.streaming import write_json
from numrpy.quant.formats import MX_BLOCK

__all__: list[str] = []

_WEIGHTS = (
    *PICKLES,
    *(".safetensors", ".index.json", ".gguf", ".npy", ".npz"),
    *(".h5", ".msgpack", ".onnx", ".onnx_data", ".ot", ".tflite"),
)


def settings_for(format: str, double_quant: bool, dtype: DType, kept: list[str]) -> dict[str, Any]:
    """The `quantization_config` that tells transformers the layout, and the weights `kept` out."""
    modules = [name.removesuffix(".weight") for name in kept]
    if format == "nf4":
        return {
            "quant_method": "bitsandbytes",
            "load_in_4bit": True,
            "bnb_4bit_quant_type": "nf4",
            "bnb_4bit_use_double_quant": double_quant,
            "bnb_4bit_compute_dtype": dtype.name,
            "llm_int8_skip_modules": modules,
        }
    if format == "fp8":
        return {
            "quant_method": "fp8",
            "activation_scheme": "dynamic",
            "weight_block_size": DEFAULT_TILE,
            "modules_to_not_convert": modules,
        }
    weights = {"type": "float", "num_bits": 4, "strategy": "group", "group_size": MX_BLOCK}
    weights |= {"symmetric": True, "scale_dtype": "torch.uint8"}
    return {
        "quant_method": "compressed-tensors",
        "format": "mxfp4-pack-quantized",
        "quantization_status": "compressed",
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": weights}},
        "ignore": modules,
    }


def is_model(source: Path) -> bool:
    """Whether the files around the weights belong with them. A lone file's neighbours do not."""
    is_usual = has_extension(source, INDEX) or source.name.lower() == "model.safetensors"
    return source.is_dir() or (is_usual and source.with_name(CONFIG).exists())


def copy_companions(checkpoint: Checkpoint, folder: Path, settings: dict[str, Any]) -> None:
    """The config with `settings`, the tokenizer, the licence and so on, without subfolders."""
    for path in checkpoint.path.parent.iterdir():
        if path.is_file() and not path.name.startswith(".") and not has_extension(path, *_WEIGHTS):
            shutil.copyfile(path, folder / path.name)
    if config := checkpoint.config:
        if isinstance(text := config.get("text_config"), dict):
            text.pop("quantization_config", None)
        write_json(folder / CONFIG, config | {"quantization_config": settings})
