"""One .safetensors file: the header's length, a JSON header, then the tensors without gaps.

The `safetensors` package cannot give FP8 to NumPy, nor views of a mapping, so this is our own.
"""

import json
import math
from collections.abc import Mapping
from typing import IO, Any

from numrpy import dtypes as dt
from numrpy.errors import InvalidValueError
from numrpy.io.source import FETCH_AGAIN, MAX_HEADER_BYTES, Source, brief, parse_object
from numrpy.io.stored import Stored, checked_shape, in_file, is_sizes

__all__: list[str] = []

METADATA = "__metadata__"
E8M0 = "F8_E8M0"  # a power of two; numrpy has no such dtype, so it is read as bytes
TYPE_NAMES = {
    dt.bool_: "BOOL",
    **{dtype: f"I{8 * dtype.itemsize}" for dtype in dt.SIGNED},
    **{dtype: f"U{8 * dtype.itemsize}" for dtype in dt.UNSIGNED},
    dt.float8_e4m3fn: "F8_E4M3",
    dt.float8_e5m2: "F8_E5M2",
    dt.bfloat16: "BF16",
    dt.float16: "F16",
    dt.float32: "F32",
    dt.float64: "F64",
    dt.complex64: "C64",
}
_DTYPES = {name: dtype for dtype, name in TYPE_NAMES.items()} | {E8M0: dt.uint8}


def _read_header(source: Source) -> tuple[dict[str, Any], int]:
    """The header, and where the data starts."""
    length = int.from_bytes(source.read(0, 8, "the header's length"), "little")
    if length > source.size and source.read(8, 1, "the header") != b"{":
        raise source.not_a(".safetensors")
    source.check_header_size(length)
    header = parse_object(source.path, source.read(8, length, "the header"), "its header")
    return header, 8 + length


def _read_entry(source: Source, name: str, entry: Any, data_start: int) -> Stored:
    what = f"tensor {brief.repr(name)}"
    if not isinstance(entry, dict) or not entry.keys() >= {"dtype", "shape", "data_offsets"}:
        raise source.error(f"is damaged: {what} lacks a dtype, a shape or data_offsets")
    type_name, offsets = entry["dtype"], entry["data_offsets"]
    if not isinstance(type_name, str) or type_name not in _DTYPES:
        raise source.error(
            f"has {what} of dtype {brief.repr(type_name)}; numrpy reads {', '.join(_DTYPES)}"
        )
    dtype = _DTYPES[type_name]
    shape = checked_shape(source, what, entry["shape"], dtype.itemsize)
    if not is_sizes(offsets) or len(offsets) != 2:
        raise source.error(f"is damaged: {what} has the data_offsets {brief.repr(offsets)}")
    if offsets[1] - offsets[0] != (nbytes := math.prod(shape) * dtype.itemsize):
        raise source.error(
            f"is inconsistent: {what}, {type_name}{list(shape)}, takes {nbytes:,} bytes, and its "
            f"data_offsets span {offsets[1] - offsets[0]:,}; {FETCH_AGAIN}"
        )
    start, encoding = data_start + offsets[0], E8M0 if type_name == E8M0 else None
    return in_file(source, what, start, dtype.newbyteorder("<"), shape, encoding=encoding)


def _check_coverage(source: Source, entries: dict[str, Any], data_bytes: int) -> None:
    """The format requires every byte to belong to one tensor, which exposes a damaged offset."""
    position = 0
    for (start, end), name in sorted((e["data_offsets"], name) for name, e in entries.items()):
        if start != position and start != end:
            fault = "overlaps the one before it" if start < position else "follows a gap"
            raise source.error(f"is inconsistent: tensor {brief.repr(name)} {fault}; {FETCH_AGAIN}")
        position += end - start
    if position != data_bytes:
        raise source.error(
            f"is inconsistent: {data_bytes - position:,} bytes follow its tensors; {FETCH_AGAIN}"
        )


def read_safetensors(source: Source) -> tuple[dict[str, Stored], dict[str, Any]]:
    """The tensors and the metadata."""
    entries, data_start = _read_header(source)
    metadata = entries.pop(METADATA, None) or {}
    if not isinstance(metadata, dict):
        raise source.error(f"is damaged: its {METADATA} is {brief.repr(metadata)}, not an object")
    tensors = {name: _read_entry(source, name, e, data_start) for name, e in entries.items()}
    _check_coverage(source, entries, source.size - data_start)
    return tensors, metadata


def write_safetensors(
    file: IO[bytes], tensors: Mapping[str, Stored], metadata: Mapping[str, str]
) -> None:
    # The widest elements go first, which aligns every tensor.
    order = sorted(tensors, key=lambda name: -tensors[name].dtype.itemsize)
    offsets, position = {}, 0
    for name in order:
        offsets[name] = (position, position := position + tensors[name].nbytes)
    header: dict[str, Any] = {METADATA: metadata}
    for name, tensor in tensors.items():
        type_name = tensor.encoding or TYPE_NAMES[tensor.dtype]
        header[name] = {"dtype": type_name, "shape": tensor.shape, "data_offsets": offsets[name]}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % 64)
    if len(text) > MAX_HEADER_BYTES:
        raise InvalidValueError(
            f"save: the names and shapes take {len(text):,} bytes, past the format's limit of "
            f"{MAX_HEADER_BYTES:,}; split the tensors among several files"
        )
    file.write(len(text).to_bytes(8, "little") + text)
    for name in order:
        tensors[name].write(file)
