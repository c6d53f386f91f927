"""Device memory from CuPy's pool, and the ordering of the streams that share it.

Each block remembers which streams use it. A stream that reads it waits for its last writer, one
that writes it waits for every user, and before the pool may reuse it, its home stream waits for all
the others. While one stream has a block to itself, all that is a single comparison.
"""

from typing import Any

from numrpy.core.runtime import Stats

__all__: list[str] = []


def wait(stream: Any, other: Any) -> None:
    if stream is not other:
        stream.wait_event(other.record())


class Storage:
    __slots__ = ("address", "home", "memory", "nbytes", "sole_user", "stats", "users", "writer")

    def __init__(self, memory: Any, nbytes: int, stream: Any, stats: Stats) -> None:
        self.memory, self.address, self.nbytes, self.stats = memory, memory.ptr, nbytes, stats
        self.home = self.writer = self.sole_user = stream
        self.users: tuple[Any, ...] = (stream,)  # those ordered after the last write
        stats.allocated(nbytes)

    def share_with(self, stream: Any, writes: bool) -> None:
        """Call this before `stream` touches the block, unless it is the `sole_user`."""
        if writes:
            for user in self.users:
                wait(stream, user)
            self.writer = self.sole_user = stream
            self.users = (stream,)
        elif not any(user is stream for user in self.users):
            wait(stream, self.writer)
            self.sole_user, self.users = None, (*self.users, stream)

    def __del__(self) -> None:
        self.stats.bytes_in_use -= self.nbytes
        if self.sole_user is not self.home:
            with self.memory.device:
                for user in self.users:
                    wait(self.home, user)
