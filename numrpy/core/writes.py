"""When each block of memory was last written, for those who put off reading a tensor.

A write by another library, into memory that it shares, is not seen.
"""

import itertools
import weakref
from typing import Any

import numpy as np

__all__: list[str] = []

now = itertools.count(1).__next__


class _Stamp(weakref.ref[Any]):
    """It leaves the table with its block."""

    __slots__ = ("key", "time")
    key: int
    time: int


_stamps: dict[int, _Stamp] = {}  # by the identity of the block


def _forget(stamp: _Stamp, stamps: dict[int, _Stamp] = _stamps) -> None:
    stamps.pop(stamp.key, None)


def _block_of(storage: Any) -> Any:
    """NumPy's views of one array count as one block."""
    base = getattr(storage, "base", None)
    return base if isinstance(base, np.ndarray) else storage


def note_write(storage: Any) -> None:
    block = _block_of(storage)
    if (stamp := _stamps.get(key := id(block))) is None:
        stamp = _Stamp(block, _forget)
        stamp.key, stamp.time, _stamps[key] = key, 0, stamp
    stamp.time = now()


def written_since(storage: Any, time: int) -> bool:
    stamp = _stamps.get(id(_block_of(storage)))
    return stamp is not None and stamp.time > time
