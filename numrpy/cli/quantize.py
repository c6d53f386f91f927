"""Quantize a model's linear weights, one at a time, and print the size and the error."""

import argparse
import math
from pathlib import Path

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.cli import model_folder
from numrpy.cli.conversion import FORMATS, Conversion
from numrpy.cli.progress import Progress, size_text
from numrpy.errors import InvalidValueError
from numrpy.io import streaming
from numrpy.io.checkpoint import Checkpoint, has_extension, open_checkpoint
from numrpy.io.layouts.fp8 import quantization_config
from numrpy.io.layouts.weights import StoredWeight
from numrpy.io.safetensors_file import TYPE_NAMES
from numrpy.io.stored import Stored
from numrpy.quant.formats import MX_BLOCK

__all__: list[str] = []

_TIED_HEAD = "lm_head.weight"  # a linear layer, though often without a tensor in the file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a model folder, or a file that nr.load reads")
    add("dest", type=Path, metavar="DEST", help="a new folder, or a .safetensors file")
    add("--format", required=True, choices=FORMATS, help="fp8 is E4M3 in 128 x 128 blocks")
    add("--double-quant", action="store_true", help="for nf4: store each scale in one byte")
    for option, verb in (("--skip", "leave"), ("--also", "also quantize")):
        meaning = f"{verb} the weights whose whole name matches; may be repeated"
        add(option, action="append", default=[], metavar="GLOB", help=meaning)
    add("--device", default="auto", help="cpu, cuda, webgpu or auto (the default)")


def _is_unread_codes(name: str, entry: Stored | StoredWeight) -> bool:
    """Copied as they are, such codes would be taken for the weights themselves."""
    if not isinstance(entry, Stored) or len(entry.shape) < 2:
        return False
    is_codes = entry.dtype in dt.FP8 or dt.kind(entry.dtype) in "iu"
    return is_codes and name.rpartition(".")[2] in ("weight", "weight_packed", "qweight")


def _check(checkpoint: Checkpoint, conversion: Conversion) -> None:
    source, entries = checkpoint.path, conversion.entries
    settings = quantization_config(checkpoint.config)
    if settings and not any(isinstance(entry, StoredWeight) for entry in entries.values()):
        raise InvalidValueError(
            f"quantize: by its config.json, {source} is already quantized, with "
            f"{settings.get('quant_method')!r}, in a layout that numrpy does not read; "
            "start from the original model"
        )
    if not conversion.chosen:
        raise InvalidValueError(
            f"quantize: MXFP4 needs rows of a multiple of {MX_BLOCK} elements, and no weight of "
            f"{source} has them; use nf4 or fp8"
            if conversion.ragged
            else f"quantize: {source} has no linear weights, which are float matrices named "
            "*.weight; choose tensors with --also"
        )
    for name, entry in entries.items():
        if _is_unread_codes(name, entry):
            raise InvalidValueError(
                f"quantize: {name!r}, {entry}, is quantized, and its scales are missing or in a "
                "layout that numrpy does not read; if SOURCE is one shard, name its folder, or "
                "else start from the original model"
            )
        if isinstance(entry, Stored) and entry.dtype not in TYPE_NAMES:
            raise nr.UnsupportedDTypeError(
                f"quantize: {name!r} is {entry.dtype}, which .safetensors cannot hold; remove it"
            )


def _write(checkpoint: Checkpoint, conversion: Conversion, arguments: argparse.Namespace) -> int:
    """The bytes of the tensors written."""
    dest: Path = arguments.dest
    progress = Progress(sum(entry.nbytes for entry in conversion.entries.values()))
    if has_extension(dest, ".safetensors"):
        if dest.exists() and any(map(dest.samefile, checkpoint.files)):
            raise InvalidValueError(f"quantize: {dest} is the source; choose another DEST")
        if dest.is_dir():
            raise InvalidValueError(f"quantize: {dest} is a folder; choose another DEST")
        dest.parent.mkdir(parents=True, exist_ok=True)
        with progress:
            return sum(streaming.write_file(dest, conversion.results(progress)).values())
    if has_extension(dest, ".npy", ".npz", ".gguf", ".json"):
        raise InvalidValueError(f"quantize: DEST is a folder or a .safetensors file, not {dest}")
    with streaming.new_folder(dest) as folder, progress:
        nbytes = streaming.write_shards(folder, conversion.results(progress))
        if model_folder.is_model(arguments.source):
            head = [] if _TIED_HEAD in conversion.entries else [_TIED_HEAD]
            dtype = conversion.dtype_of(min(conversion.chosen))
            settings = model_folder.settings_for(
                arguments.format, arguments.double_quant, dtype, conversion.kept + head
            )
            model_folder.copy_companions(checkpoint, folder, settings)
    return nbytes


def _relative(error: float, weight: float) -> float:
    return math.sqrt(error / weight) if weight else 0.0


def _report(conversion: Conversion, format: str, nbytes: int) -> None:
    entries, squares = conversion.entries, conversion.squares
    before = sum(entry.nbytes for entry in entries.values())
    count = sum(math.prod(entries[name].shape) for name in squares)
    worst = max(squares, key=lambda name: _relative(*squares[name]))
    overall = _relative(*map(math.fsum, zip(*squares.values(), strict=True)))
    bits = 8 * conversion.quantized_bytes / (count or 1)
    print(f"weights {len(squares)} of {len(entries)} tensors to {format}, {bits:.2f} bits a value")
    for names, reason in (
        ([name for name in conversion.kept if name not in conversion.ragged], ""),
        (sorted(conversion.ragged), f", for rows that are no multiple of {MX_BLOCK}"),
    ):
        if names:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            print(f"kept    {', '.join(names[:3])}{more}{reason}")
    print(f"size    {size_text(before)} -> {size_text(nbytes)} ({nbytes / (before or 1):.1%})")
    print(
        f"error   {overall:.2%} relative RMS; at most {_relative(*squares[worst]):.2%}, in {worst}"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.double_quant and arguments.format != "nf4":
        raise InvalidValueError(f"quantize: --double-quant is for nf4, not {arguments.format}")
    if has_extension(arguments.source, ".npy") and arguments.source.is_file():
        raise InvalidValueError("quantize: a .npy file has no names; use nr.quant.quantize on it")
    checkpoint = open_checkpoint(arguments.source)
    conversion = Conversion(checkpoint, arguments)
    _check(checkpoint, conversion)
    _report(conversion, arguments.format, _write(checkpoint, conversion, arguments))
