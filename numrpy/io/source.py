"""A file being read: its bytes, mapped into memory, and errors that name it."""

import io
import json
import mmap
import os
import reprlib
import stat
import sys
import weakref
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from numrpy.core.runtime import Array
from numrpy.errors import FormatError, OutOfMemoryError

__all__: list[str] = []

MAX_HEADER_BYTES = 100_000_000  # the safetensors library's limit, applied to every header
FETCH_AGAIN = "download or copy it again"

_SMALLEST_MAPPED = 1 << 20
_LFS_POINTER = b"version https://git-lfs"
# Without it Linux refuses a writable private mapping larger than memory, even if none is written.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()

# Values from a file go into messages through this: they may be of any length.
brief = reprlib.Repr()
brief.maxstring, brief.maxlist, brief.maxtuple = 200, 8, 8


def damaged(path: Path, cause: str) -> FormatError:
    return FormatError(f"load: {path} {cause}")


def _map_privately(file: BinaryIO) -> mmap.mmap | None:
    """A copy-on-write mapping, or None where the file must be read instead."""
    try:
        if sys.platform == "win32":
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        # Each mapping holds a descriptor, and the program needs some of its own.
        if 0 < os.sysconf("SC_OPEN_MAX") <= 2 * len(_mappings):
            return None
        mapping = mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
    except OSError:  # some file systems cannot map
        return None
    _mappings.add(mapping)
    return mapping


def _read_whole(path: Path, file: BinaryIO) -> Array:
    try:
        return np.fromfile(file, np.uint8)
    except MemoryError:
        raise OutOfMemoryError(
            f"load: {path} could not be mapped, and is too large to read; copy it to a local "
            "disk, or raise the limits on open files and address space"
        ) from None


class Source:
    """The bytes of a file. Views of them may be written to, and the file never changes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for its writer
            raise self.error("is not a regular file; copy its contents to one")
        with path.open("rb") as file:
            self._mapping = _map_privately(file) if status.st_size >= _SMALLEST_MAPPED else None
            self._bytes: Array = (
                _read_whole(path, file)
                if self._mapping is None
                else np.frombuffer(self._mapping, np.uint8)
            )
        self.size = self._bytes.size
        if not self.size:
            raise self.error(f"is empty; {FETCH_AGAIN}")
        if self.starts_with(_LFS_POINTER):
            raise self.error("is a Git LFS pointer, not the data; run `git lfs pull` to fetch it")

    def error(self, cause: str) -> FormatError:
        return damaged(self.path, cause)

    def starts_with(self, prefix: bytes) -> bool:
        return self._bytes[: len(prefix)].tobytes() == prefix

    def not_a(self, kind: str) -> FormatError:
        """The error for a file of another format."""
        start = self._bytes[:16].tobytes()
        if start.lower().lstrip().startswith((b"<!doctype", b"<html")):
            return self.error(f"is a web page, not a {kind} file; check the address it came from")
        return self.error(f"is not a {kind} file: it starts with {start!r}; check its extension")

    def view(self, start: int, nbytes: int, what: str) -> Array:
        if not 0 <= start <= start + nbytes <= self.size:
            raise self.error(
                f"is truncated: {what} ends at byte {start + nbytes:,}, and the file at "
                f"{self.size:,}; {FETCH_AGAIN}"
            )
        return self._bytes[start : start + nbytes]

    def read(self, start: int, nbytes: int, what: str) -> bytes:
        return self.view(start, nbytes, what).tobytes()

    def as_file(self) -> BinaryIO:
        return io.BufferedReader(_Cursor(self))

    def release(self, start: int, nbytes: int) -> None:
        """Give these pages back. That undoes writes, so call it only before a user has a view."""
        if self._mapping is not None and nbytes and hasattr(mmap, "MADV_DONTNEED"):
            first = start - start % mmap.PAGESIZE
            self._mapping.madvise(mmap.MADV_DONTNEED, first, start + nbytes - first)

    def check_header_size(self, nbytes: int, limit: int = MAX_HEADER_BYTES) -> None:
        if nbytes > limit:
            raise self.error(
                f"claims a header of {nbytes:,} bytes, past the limit of {limit:,}; "
                "it is damaged or in another format"
            )


class _Cursor(io.RawIOBase):
    """A source as a file object, which sees the same bytes even if the path is replaced."""

    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        start = min(self._position, self._source.size)
        count = min(len(buffer), self._source.size - start)
        buffer[:count] = self._source.view(start, count, "the data").data
        self._source.release(start, count)
        self._position += count
        return count


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"duplicate key {brief.repr(repeated)}")
    return entries


def parse_object(path: Path, text: bytes | str, what: str) -> dict[str, Any]:
    """A JSON object that is part of the file at `path`."""
    try:
        decoded = text if isinstance(text, str) else text.decode("utf-8-sig")
        parsed = json.loads(decoded, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"has invalid JSON in {what} ({error}); {FETCH_AGAIN}") from None
    if not isinstance(parsed, dict):
        raise damaged(path, f"has {brief.repr(parsed)} as {what}, where a JSON object belongs")
    return parsed


def read_object(path: Path) -> dict[str, Any]:
    """The object in a JSON file."""
    source = Source(path)
    if source.size > MAX_HEADER_BYTES:
        raise source.error(f"has {source.size:,} bytes, past the limit of {MAX_HEADER_BYTES:,}")
    return parse_object(path, source.read(0, source.size, "the text"), "its text")
