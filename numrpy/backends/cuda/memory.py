"""Device memory from CuPy's pool, and the ordering of the streams that share it.

Each block remembers which streams use it. A stream that reads it waits for its last writer, one
that writes it waits for every user, and before the pool may reuse it, its home stream waits for all
the others. While one stream has a block to itself, all that is a single comparison.

Another library's stream is never remembered, since it may be destroyed. So memory that such a
stream may still be using is released only after the host has waited.
"""

import sys
from typing import Any

from numrpy.backends.cuda.libraries import fork_guard
from numrpy.core.recording import current
from numrpy.core.runtime import Stats

__all__: list[str] = []


def wait(stream: Any, other: Any) -> None:
    if stream is not other:
        stream.wait_event(other.record())


def _recording_of(stream: Any) -> Any:
    recording = current.get()
    return recording if getattr(recording, "stream", None) is stream else None


class Storage:
    __slots__ = (
        "__weakref__",
        "address",
        "home",
        "lent",
        "memory",
        "nbytes",
        "sole_user",
        "stats",
        "users",
        "writer",
    )

    def __init__(self, memory: Any, nbytes: int, stream: Any, stats: Stats) -> None:
        self.memory, self.address, self.nbytes, self.stats = memory, memory.ptr, nbytes, stats
        self.home = self.writer = self.sole_user = stream
        self.users: tuple[Any, ...] = (stream,)  # those ordered after the last write
        self.lent = False  # whether another library may use it on a stream other than `home`
        stats.allocations += 1  # `stats.allocated`, without the time of a call
        stats.bytes_in_use += nbytes
        if stats.bytes_in_use > stats.peak_bytes:
            stats.peak_bytes = stats.bytes_in_use
        if current.get() is not None and (recording := _recording_of(stream)):
            recording.made(self)

    def move_home(self, stream: Any) -> None:
        """For a block that no stream has used yet."""
        self.home = self.writer = self.sole_user = stream
        self.users = (stream,)

    def share_with(self, stream: Any, writes: bool) -> None:
        """Call this before `stream` touches the block, unless it is the `sole_user`."""
        if recording := _recording_of(stream):
            recording.touched(self, writes)
        elif writes:
            for user in self.users:
                wait(stream, user)
            self.writer = self.sole_user = stream
            self.users = (stream,)
        elif not any(user is stream for user in self.users):
            wait(stream, self.writer)
            self.sole_user, self.users = None, (*self.users, stream)

    @staticmethod
    def _is_past_waiting(guard: Any = fork_guard, is_exiting: Any = sys.is_finalizing) -> bool:
        """These are defaults because Python clears the module's names as it exits."""
        return bool(guard.forked or is_exiting())

    def __del__(self) -> None:
        self.stats.bytes_in_use -= self.nbytes
        if (self.sole_user is self.home and not self.lent) or self._is_past_waiting():
            return
        if self.lent:
            self.memory.device.synchronize()
        else:
            with self.memory.device:
                for user in self.users:
                    wait(self.home, user)


class BorrowedStorage(Storage):
    """Another library's memory, which that library may reuse the moment that it is let go."""

    __slots__ = ()

    def __init__(self, memory: Any, stream: Any) -> None:
        super().__init__(memory, 0, stream, Stats())  # not ours to count

    def __del__(self) -> None:
        if self._is_past_waiting():
            return
        with self.memory.device as device:
            for user in (device,) if self.lent else self.users:
                user.synchronize()
