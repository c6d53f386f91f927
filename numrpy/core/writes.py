"""When each block of memory was last written, for those who put off reading a tensor.

Whoever keeps a tensor also keeps its memory alive, so no other block can take over its identity.
A write by another library, into memory that it shares, is not seen.
"""

import itertools
from collections.abc import Iterable
from typing import Any

__all__: list[str] = []

now = itertools.count(1).__next__
_last_write: dict[int, int] = {}  # identities recur, which bounds it


def block_of(storage: Any) -> int:
    """NumPy's views of one array count as one block."""
    base = getattr(storage, "base", None)
    return id(storage if base is None else base)


def note_write(storage: Any) -> None:
    _last_write[block_of(storage)] = now()


def note_writes(blocks: Iterable[int]) -> None:
    _last_write.update(dict.fromkeys(blocks, now()))


def written_since(storage: Any, time: int) -> bool:
    return _last_write.get(block_of(storage), 0) > time
