"""GGUF, llama.cpp's format, with the type tables of the `gguf` package.

That package's reader makes an array of every token in the vocabulary, which takes seconds, and
never finishes on a damaged count. So the header is walked here, with every length checked.
"""

import re
import struct
from pathlib import Path
from typing import Any, Literal

import numpy as np

from numrpy import dtypes as dt
from numrpy.errors import NumrpyError
from numrpy.io.source import FETCH_AGAIN, MAX_HEADER_BYTES, Source, brief, damaged
from numrpy.io.stored import Stored, checked_shape, in_file

__all__: list[str] = []

_DTYPES = {
    "F16": dt.float16,
    "BF16": dt.bfloat16,
    "F32": dt.float32,
    "F64": dt.float64,
    **{f"I{8 * dtype.itemsize}": dtype for dtype in dt.SIGNED},
}
_SCALAR_CODES = {
    **dict(zip(("UINT8", "UINT16", "UINT32", "UINT64"), "BHIQ", strict=True)),
    **dict(zip(("INT8", "INT16", "INT32", "INT64"), "bhiq", strict=True)),
    "FLOAT32": "f",
    "FLOAT64": "d",
    "BOOL": "?",
}
_MAX_RANK = 8
_MAX_NESTING = 8
_PART_NAME = re.compile(r"(.*-)\d{5}(-of-\d{5}\.gguf)", re.IGNORECASE | re.DOTALL)


class MissingExtraError(NumrpyError, ImportError):
    """An optional package is not installed."""


def _package() -> Any:
    try:
        import gguf
    except ImportError as error:
        raise MissingExtraError(
            "load: .gguf files need the gguf package; run pip install gguf"
        ) from error
    return gguf


class _Header:
    """A cursor over the header's fields."""

    def __init__(self, source: Source) -> None:
        self.source, self.gguf = source, _package()
        self._bytes = source.view(0, min(source.size, MAX_HEADER_BYTES), "the header").data
        self.position = 4
        self.order: Literal["<", ">"] = ">" if source.read(4, 2, "the version") == b"\0\0" else "<"
        if (version := self.number("I")) not in (2, 3):
            raise source.error(f"has GGUF version {version}; numrpy reads versions 2 and 3")

    def require(self, nbytes: int) -> None:
        if self.position + nbytes > len(self._bytes):
            self.source.check_header_size(self.position + nbytes)
            self.source.view(self.position, nbytes, "the header")

    def take(self, nbytes: int) -> memoryview:
        self.require(nbytes)
        self.position += nbytes
        return self._bytes[self.position - nbytes : self.position]

    def number(self, code: str) -> Any:
        return struct.unpack(self.order + code, self.take(struct.calcsize(f"<{code}")))[0]

    def count(self, least_bytes_each: int) -> int:
        self.require((count := self.number("Q")) * least_bytes_each)
        return int(count)

    def text(self) -> str:
        try:
            return str(self.take(self.number("Q")), "utf-8")
        except UnicodeDecodeError:
            raise self.source.error(f"is damaged: a name is not UTF-8; {FETCH_AGAIN}") from None

    def member(self, enumeration: Any, what: str) -> Any:
        number = self.number("I")
        try:
            return enumeration(number)
        except ValueError:
            raise self.source.error(
                f"has {what} of the unknown type {number}; upgrade the gguf package, or if the "
                f"file is damaged, {FETCH_AGAIN}"
            ) from None

    def value(self, kind: str, depth: int = 0) -> Any:
        """A number. Strings and arrays say nothing about the tensors, and are passed over."""
        if kind in _SCALAR_CODES:
            return self.number(_SCALAR_CODES[kind])
        if kind == "STRING":
            self.take(self.number("Q"))
            return None
        if depth == _MAX_NESTING:
            raise self.source.error(f"nests arrays past the limit of {_MAX_NESTING} deep")
        item = self.member(self.gguf.GGUFValueType, "an array").name
        if item in _SCALAR_CODES:
            self.take(self.number("Q") * struct.calcsize(f"<{_SCALAR_CODES[item]}"))
        else:
            for _ in range(self.count(8)):
                self.value(item, depth + 1)
        return None

    def field(self) -> tuple[str, Any]:
        key = self.text()
        return key, self.value(self.member(self.gguf.GGUFValueType, brief.repr(key)).name)

    def tensor(self) -> tuple[str, list[int], Any, int]:
        """A tensor's name, shape, type and offset."""
        name, rank = self.text(), self.number("I")
        if rank > _MAX_RANK:
            raise self.source.error(f"is damaged: tensor {brief.repr(name)} has {rank:,} axes")
        shape = [self.number("Q") for _ in range(rank)][::-1]
        kind = self.member(self.gguf.GGMLQuantizationType, f"tensor {brief.repr(name)}")
        return name, shape, kind, self.number("Q")


def _locate(header: _Header, what: str, sizes: list[int], kind: Any, start: int) -> Stored:
    source = header.source
    shape = checked_shape(source, what, sizes, dt.float64.itemsize)
    if kind.name == "BF16" and header.order == ">":  # ml_dtypes' types have no other byte order
        bits = in_file(source, what, start, np.dtype(">u2"), shape)
        return bits.derive(dt.bfloat16, shape, lambda x: x.astype(dt.uint16).view(dt.bfloat16))
    if kind.name in _DTYPES:
        return in_file(source, what, start, _DTYPES[kind.name].newbyteorder(header.order), shape)
    block, block_bytes = header.gguf.GGML_QUANT_SIZES[kind]
    if not shape or shape[-1] % block:
        raise source.error(f"is damaged: {what}, {kind.name}{list(shape)}, has a partial block")
    rows = (*shape[:-1], shape[-1] // block * block_bytes)
    return in_file(source, what, start, dt.uint8, rows, encoding=kind.name)


def _read_file(source: Source) -> tuple[dict[str, Stored], dict[str, Any]]:
    if not source.starts_with(b"GGUF"[: source.size]):
        raise source.not_a(".gguf")
    header = _Header(source)
    tensor_count, field_count = header.count(24), header.count(13)
    fields = dict(header.field() for _ in range(field_count))
    entries: dict[str, tuple[list[int], Any, int]] = {}
    for name, sizes, kind, offset in (header.tensor() for _ in range(tensor_count)):
        if name in entries:
            raise source.error(f"is inconsistent: it has two tensors named {brief.repr(name)}")
        entries[name] = sizes, kind, offset
    alignment = fields.get("general.alignment", header.gguf.GGUF_DEFAULT_ALIGNMENT)
    if type(alignment) is not int or alignment < 1 or alignment & (alignment - 1):
        raise source.error(f"is damaged: its alignment, {alignment}, is not a power of two")
    data_start = end = header.position + -header.position % alignment
    tensors = {}
    for name, (sizes, kind, offset) in sorted(entries.items(), key=lambda entry: entry[1][2]):
        what, start = f"tensor {brief.repr(name)}", data_start + offset
        tensors[name] = tensor = _locate(header, what, sizes, kind, start)
        if offset % alignment or (start < end and tensor.nbytes):
            raise source.error(
                f"is inconsistent: {what} is misaligned or overlaps another; {FETCH_AGAIN}"
            )
        end = max(end, start + tensor.nbytes)
    if source.size - end >= alignment:  # a damaged count would shift every tensor unnoticed
        raise source.error(
            f"is inconsistent: {source.size - end:,} bytes follow its tensors; {FETCH_AGAIN}"
        )
    return {name: tensors[name] for name in entries}, fields


def read_gguf(path: Path) -> tuple[dict[str, Stored], list[Path]]:
    """The tensors of a file, or of all the parts of a split model, and the files they are in."""
    tensors, fields = _read_file(Source(path))
    count = fields.get("split.count", 0)
    if type(count) is not int or count < 2:
        return tensors, [path]
    if not (pattern := _PART_NAME.fullmatch(path.name)):
        raise damaged(
            path, f"is one of {count} parts; name them NAME-00001-of-{count:05}.gguf, ..."
        )
    tensors, parts = {}, []
    for number in range(1, count + 1):
        parts.append(part := path.with_name(f"{pattern[1]}{number:05}{pattern[2]}"))
        if not part.exists():
            raise damaged(path, f"is one of {count} parts, and {part.name} is missing; download it")
        more = _read_file(Source(part))[0]
        if repeated := more.keys() & tensors.keys():
            raise damaged(part, f"repeats tensor {brief.repr(min(repeated))} of an earlier part")
        tensors |= more
    return tensors, parts
