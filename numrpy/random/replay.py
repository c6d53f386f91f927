"""Drawing the same numbers a second time, as recomputing a function for its gradient must."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeAlias

from numrpy.core.tensor import Tensor

if TYPE_CHECKING:
    from numrpy.random.bit_generators import BitGenerator

__all__: list[str] = []

Positions: TypeAlias = "dict[BitGenerator, Tensor]"  # copies of states, on their devices

_records: ContextVar[tuple[Positions, ...]] = ContextVar("random_records", default=())


def note_draw(source: BitGenerator) -> None:
    for record in _records.get():
        if source not in record:
            record[source] = source._words.copy()


@contextmanager
def recording_draws() -> Iterator[Positions]:
    """Collect where each generator stood before its first draw in the block."""
    record: Positions = {}
    token = _records.set((*_records.get(), record))
    try:
        yield record
    finally:
        _records.reset(token)


@contextmanager
def replaying_draws(record: Positions) -> Iterator[None]:
    """Put the generators back there for the block, and afterwards where they are now."""
    now = {source: source._words.copy() for source in record}
    token = _records.set(())  # to a recording around it, a replay draws nothing
    try:
        _move_to(record)
        yield
    finally:
        _move_to(now)
        _records.reset(token)


def _move_to(positions: Positions) -> None:
    for source, words in positions.items():
        source._words[...] = words.on(source.device)
