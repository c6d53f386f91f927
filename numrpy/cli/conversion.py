"""Choosing a checkpoint's linear weights, and quantizing them one at a time."""

import argparse
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.cli.progress import Progress
from numrpy.core.device import runtime_of
from numrpy.core.runtime import Array
from numrpy.errors import InvalidValueError
from numrpy.io import streaming
from numrpy.io.checkpoint import Checkpoint
from numrpy.io.layouts.weights import StoredWeight, gather
from numrpy.io.stored import Stored
from numrpy.quant.formats import MX_BLOCK

__all__: list[str] = []

FORMATS = {"nf4": "nf4", "mxfp4": "mxfp4", "fp8": "fp8_e4m3"}
_UNQUANTIZED = (dt.bfloat16, dt.float16, dt.float32, dt.float64)
# A checkpoint does not say which matrices are linear layers, so these go by their usual names:
# embedding tables, output heads, and the routers of experts.
_NOT_LINEAR = re.compile(
    r"^output$|(^|\.)([^.]*embed(?!ding_)[^.]*|[^.]*(_embd|_emb)|wte|wpe|shared|token_types"
    r"|relative_attention_bias|lm_head|classifier|score|gate|router|shared_expert_gate|ffn_gate_inp"
    r")(\.\d+)?$"
)


def _is_weight(entry: Stored | StoredWeight) -> bool:
    return isinstance(entry, StoredWeight) or (entry.dtype in _UNQUANTIZED and len(entry.shape) > 1)


def _is_linear(name: str, entry: Stored | StoredWeight) -> bool:
    module, _, last = name.rpartition(".")
    is_layer = len(entry.shape) == 2 and last == "weight" and not _NOT_LINEAR.search(module)
    return is_layer or isinstance(entry, StoredWeight)


def _matching(names: list[str], option: str, patterns: list[str]) -> set[str]:
    found = set()
    for pattern in patterns:
        if not (matches := {name for name in names if fnmatchcase(name, pattern)}):
            raise InvalidValueError(
                f"quantize: {option} {pattern!r} matches no weight; a pattern covers the whole "
                f"name, such as {names[0] if names else 'proj.weight'!r}, with * for any text"
            )
        found |= matches
    return found


class Conversion:
    """Which weights are quantized, and the error of those done so far."""

    def __init__(self, checkpoint: Checkpoint, arguments: argparse.Namespace) -> None:
        self.entries = entries = gather(checkpoint)
        self._arguments, self._runtime = arguments, runtime_of(arguments.device)
        weights = [name for name, entry in entries.items() if _is_weight(entry)]
        wanted = {name for name in weights if _is_linear(name, entries[name])}
        wanted |= _matching(weights, "--also", arguments.also)
        wanted -= _matching(weights, "--skip", arguments.skip)
        multiple = MX_BLOCK if arguments.format == "mxfp4" else 1
        self.ragged = {name for name in wanted if entries[name].shape[-1] % multiple}
        self.chosen = wanted - self.ragged
        self.kept = [name for name in weights if name not in self.chosen]
        self.squares: dict[str, tuple[float, float]] = {}  # of the error and of the weight
        self.quantized_bytes = 0

    def dtype_of(self, name: str) -> dt.DType:
        """What other tools should compute in."""
        entry = self.entries[name]
        if isinstance(entry, StoredWeight):
            return dt.bfloat16
        return dt.float32 if entry.dtype == dt.float64 else entry.dtype

    def _floats(self, name: str) -> nr.Tensor:
        entry = self.entries[name]
        if isinstance(entry, StoredWeight):
            return entry.on(self._runtime).dequantize()
        if entry.dtype == dt.float64:  # not every device holds it
            return nr.astype(entry.on(runtime_of("cpu")), dt.float32).on(self._runtime.device)
        return entry.on(self._runtime)

    def _quantize(self, name: str) -> nr.quant.QuantizedTensor:
        weight, arguments = self._floats(name), self._arguments
        if not nr.all(nr.isfinite(weight)).item():
            raise InvalidValueError(
                f"quantize: {name!r} holds a NaN or an infinity, which would spoil its whole "
                "block; repair it, or leave it out with --skip"
            )
        format = FORMATS[arguments.format]
        q = nr.quant.quantize(weight, format, double_quant=arguments.double_quant)
        error = q.dequantize()
        error -= weight
        self.squares[name] = _sum_of_squares(error), _sum_of_squares(weight)
        self.quantized_bytes += q.nbytes
        return q

    def results(self, progress: Progress) -> Iterator[streaming.Entry]:
        for name, entry in self.entries.items():
            if name in self.chosen:
                yield streaming.Entry(name, self._quantize(name), self.dtype_of(name))
            elif isinstance(entry, StoredWeight):  # floats, since a config describes one format
                yield streaming.Entry(name, _dequantized(entry), dt.bfloat16)
            else:
                yield streaming.Entry(name, entry, entry.dtype)
            entry.release()
            progress.advance(entry.nbytes)


def _dequantized(weight: StoredWeight) -> Stored:
    def read() -> Array:
        return weight.on(runtime_of("cpu")).dequantize(dt.bfloat16).numpy()

    return Stored(dt.bfloat16, weight.shape, read, weight.release)


def _sum_of_squares(x: nr.Tensor) -> float:
    if not x.size:
        return 0.0
    unit: float = max(nr.max(x).item(), -nr.min(x).item(), 2.0**-100)  # keeps the squares in range
    scaled = nr.astype(x, dt.float32)
    scaled /= unit
    return float(nr.sum(nr.square(scaled, out=scaled)).item()) * unit**2
