"""A pool of WebGPU buffers. Creating one is slow, and destroying one in use aborts the process."""

from collections import defaultdict
from typing import Any

from numrpy import layout
from numrpy.core.runtime import Stats

__all__: list[str] = []

_GRANULE = 256  # bytes: no buffer is empty, and each ends on a whole pack of lanes
_SPARE_BYTES = 256 << 20  # idle memory that is always worth keeping


def size_class(nbytes: int) -> int:
    """At most 1/16 more than asked, in steps coarse enough that buffers get reused."""
    return layout.round_up(max(nbytes, 1), max(layout.next_power_of_two(nbytes) >> 5, _GRANULE))


class Storage:
    """A buffer on loan from the pool, until no tensor refers to it."""

    __slots__ = ("__weakref__", "buffer", "pool", "size")

    def __init__(self, pool: "Pool", buffer: Any, size: int) -> None:
        self.pool, self.buffer, self.size = pool, buffer, size

    def __del__(self) -> None:
        pool = self.pool
        pool.stats.bytes_in_use -= self.size
        pool.idle_bytes += self.size
        pool.lent.discard(self.buffer)
        pool.idle[self.size].append(self.buffer)


class Pool:
    """The queue runs in order, so a returned buffer can serve the very next kernel."""

    def __init__(self, stats: Stats) -> None:
        self.stats = stats
        self.idle: defaultdict[int, list[Any]] = defaultdict(list)
        self.idle_bytes = 0
        # Without this, collecting a cycle that holds a tensor would also release its buffer.
        self.lent: set[Any] = set()

    def reuse(self, size: int) -> Storage | None:
        try:
            buffer = self.idle[size].pop()
        except IndexError:
            return None
        self.idle_bytes -= size
        return self.lend(buffer, size)

    def lend(self, buffer: Any, size: int) -> Storage:
        self.stats.allocated(size)
        self.lent.add(buffer)
        return Storage(self, buffer, size)

    def withdraw(self) -> list[Storage]:
        """Every idle buffer, on loan."""
        loans = [self.lend(buffer, size) for size, idle in self.idle.items() for buffer in idle]
        self.clear()
        return loans

    def is_hoarding(self) -> bool:
        return self.idle_bytes > max(_SPARE_BYTES, self.stats.bytes_in_use)

    def clear(self) -> None:
        """Let go of the idle buffers; wgpu frees each once no queued work uses it."""
        self.idle, self.idle_bytes = defaultdict(list), 0
