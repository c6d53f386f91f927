"""NumPy's .npy and .npz. NumPy parses the headers; the data is never unpickled."""

import io
import lzma
import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from numrpy import dtypes as dt
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.errors import FormatError, InvalidValueError, OutOfMemoryError
from numrpy.io.source import FETCH_AGAIN, Source, brief
from numrpy.io.stored import PIECE_BYTES, Stored, checked_shape, in_file
from numrpy.layout import Shape

__all__: list[str] = []

DTYPES = tuple(dtype for dtype in dt.ALL if dtype not in (*dt.FP8, dt.bfloat16))
MAX_HEADER_BYTES = 10_000  # NumPy's own limit

_LONGEST_START = 12 + MAX_HEADER_BYTES  # the magic, the version and the header with its length
_ALIGNMENT = 64
_ZIP_HEADER = struct.Struct("<26xHH")  # a member's local header: the sizes of its name and extras
_ZIP64_EXTRA_BYTES = 20
_ZIP_PADDING = struct.Struct("<HHH")  # the extra field 0xD935: its tag, size and alignment
_MAX_DEFLATE_RATIO = 1032
_ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
)


class _Header(NamedTuple):
    dtype: DType  # in the file's byte order
    shape: Shape
    fortran_order: bool
    size: int

    def at(self, source: Source, what: str, start: int) -> Stored:
        """The array whose .npy form begins at `start`."""
        dtype, shape, fortran_order, size = self
        return in_file(source, what, start + size, dtype, shape, fortran_order=fortran_order)


def _check_dtype(source: Source, what: str, dtype: DType) -> None:
    if dtype.hasobject:
        remedy = "they are pickled Python objects, which numrpy never loads"
    elif dtype.kind == "V" and dtype.names is None:
        remedy = "NumPy stores bfloat16 and FP8 so, without their type; use .safetensors for them"
    elif dtype.newbyteorder("=") not in DTYPES:
        remedy = "numrpy holds only booleans and numbers; read it with numpy.load"
    else:
        return
    raise source.error(f"has elements of dtype {brief.repr(str(dtype))} in {what}: {remedy}")


def _parse_header(source: Source, what: str, start: bytes, total: int) -> _Header:
    """The header of an array whose .npy form has `total` bytes, and opens with `start`."""
    version = tuple(start[6:8])
    length_end = 10 if version == (1, 0) else 12
    length = int.from_bytes(start[8:length_end], "little")
    if len(version) == 2 and version not in ((1, 0), (2, 0), (3, 0)):
        raise source.error(f"has the unknown .npy version {version} in {what}; upgrade numrpy")
    source.check_header_size(length, MAX_HEADER_BYTES)
    size = length_end + length
    if size > total:
        raise source.error(f"is truncated within the header of {what}; {FETCH_AGAIN}")
    # Version 3 differs from 2 only in the encoding of field names, and fields are refused.
    parse = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    try:
        shape, fortran_order, dtype = parse(io.BytesIO(start[8:size]))
    except (
        *(ValueError, TypeError, LookupError, OverflowError),
        *(SyntaxError, tokenize.TokenError, RecursionError, MemoryError),
    ) as error:
        raise source.error(f"has a damaged header for {what}: {brief.repr(str(error))}") from None
    _check_dtype(source, what, dtype)
    shape = checked_shape(source, what, shape, dtype.itemsize)
    needed = math.prod(shape) * dtype.itemsize
    if needed != total - size:
        fault = "truncated" if needed > total - size else "inconsistent"
        raise source.error(
            f"is {fault}: {what}, {dtype}{list(shape)}, takes {needed:,} bytes, and "
            f"{total - size:,} follow its header; {FETCH_AGAIN}"
        )
    return _Header(dtype, shape, fortran_order, size)


def read_npy(source: Source) -> Stored:
    if not source.starts_with(npy.MAGIC_PREFIX[: source.size]):
        raise source.not_a(".npy")
    start = source.read(0, min(source.size, _LONGEST_START), "the header")
    return _parse_header(source, "the array", start, source.size).at(source, "the array", 0)


@contextmanager
def _reading_zip(source: Source) -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except _ZIP_ERRORS as error:
        cause = brief.repr(str(error) or "the data ends early")
        raise source.error(f"is a truncated or damaged archive ({cause}); {FETCH_AGAIN}") from None


def _inflate(
    source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo, header: _Header
) -> Array:
    try:
        data = np.empty(member.file_size - header.size, np.uint8)
    except MemoryError:
        raise OutOfMemoryError(
            f"load: {source.path} has a compressed array of {member.file_size:,} bytes, more than "
            "host memory holds; store it uncompressed, so that it can be mapped"
        ) from None
    with _reading_zip(source), archive.open(member) as stream:  # it checks the CRC at the end
        stream.read(header.size)
        for start in range(0, data.size, PIECE_BYTES):
            piece = data[start : start + PIECE_BYTES]
            if stream.readinto(piece.data) != piece.size:  # type: ignore[attr-defined]
                raise EOFError
    return data.view(header.dtype).reshape(header.shape, order="F" if header.fortran_order else "C")


def _check_crc(source: Source, what: str, start: int, member: zipfile.ZipInfo) -> None:
    crc, data = 0, source.view(start, member.file_size, what)
    for offset in range(0, data.size, PIECE_BYTES):
        piece = data[offset : offset + PIECE_BYTES]
        crc = zlib.crc32(piece.data, crc)
        source.release(start + offset, piece.size)
    if crc != member.CRC:
        raise source.error(f"is damaged: {what} fails its CRC checksum; {FETCH_AGAIN}")


def _read_member(source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Stored:
    what = f"member {brief.repr(member.filename)}"
    with archive.open(member) as stream:
        opening = stream.read(_LONGEST_START)
    if not opening.startswith(npy.MAGIC_PREFIX):
        raise source.error(f"has {what}, which is not a .npy array; numrpy never unpickles")
    header = _parse_header(source, what, opening, member.file_size)
    if member.compress_type == zipfile.ZIP_STORED:
        local = source.read(member.header_offset, _ZIP_HEADER.size, what)
        start = member.header_offset + _ZIP_HEADER.size + sum(_ZIP_HEADER.unpack(local))
        _check_crc(source, what, start, member)
        return header.at(source, what, start)
    is_deflated = member.compress_type == zipfile.ZIP_DEFLATED
    if is_deflated and member.file_size > _MAX_DEFLATE_RATIO * source.size:
        raise source.error(f"is damaged: it is too small to hold {what}, even compressed")
    read = partial(_inflate, source, archive, member, header)
    return Stored(header.dtype.newbyteorder("="), header.shape, read)


def read_npz(source: Source) -> dict[str, Stored]:
    if not source.starts_with(b"PK"[: source.size]):
        raise source.not_a(".npz")
    arrays: dict[str, Stored] = {}
    with _reading_zip(source):
        archive = zipfile.ZipFile(source.as_file())
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if name in arrays:
                raise source.error(f"is inconsistent: it has two arrays named {brief.repr(name)}")
            if member.file_size or not member.is_dir():
                arrays[name] = _read_member(source, archive, member)
        _check_member_count(source, archive)
    return arrays


def _check_member_count(source: Source, archive: zipfile.ZipFile) -> None:
    """`zipfile` skips members without a word when a length in the directory is damaged."""
    end = source.read(source.size - len(archive.comment) - 22, 22, "the directory")
    listed, found = int.from_bytes(end[10:12], "little"), len(archive.infolist())
    if end.startswith(b"PK\5\6") and listed not in (found, 0xFFFF):  # Zip64 counts elsewhere
        raise source.error(f"is damaged: it lists {listed} arrays and has {found}; {FETCH_AGAIN}")


def write_npy(file: IO[bytes], array: Stored) -> None:
    descr = array.dtype.newbyteorder("<").str
    npy.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": array.shape})
    array.write(file)


def write_npz(file: IO[bytes], arrays: Mapping[str, Stored]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            name_bytes = len(member.filename.encode())
            if member.filename != f"{name}.npy" or name_bytes > 0xFFFF:
                raise InvalidValueError(
                    f"save: a zip archive cannot hold the name {brief.repr(name)}; "
                    "rename it, or use .safetensors"
                )
            # Padding aligns the data, which lets `load` map it where NumPy's files need a copy.
            fixed = _ZIP_HEADER.size + name_bytes + _ZIP64_EXTRA_BYTES + _ZIP_PADDING.size
            padding = -(file.tell() + fixed) % _ALIGNMENT
            member.extra = _ZIP_PADDING.pack(0xD935, 2 + padding, _ALIGNMENT) + bytes(padding)
            with archive.open(member, "w", force_zip64=True) as stream:
                write_npy(stream, array)
