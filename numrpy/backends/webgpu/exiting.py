"""Keeps daemon threads from waiting on wgpu while the interpreter shuts down.

Python ends a thread that calls into it by then. wgpu answers a read through such a call, and
aborts the process if that thread is ended inside it.
"""

import atexit
import threading

from numrpy.core.locks import lasting_lock

__all__: list[str] = []

_PATIENCE_SECONDS = 10


class _Closer:
    def __init__(self, lock: threading.RLock) -> None:
        self._lock = lock

    def __del__(self) -> None:
        self._lock.acquire(timeout=_PATIENCE_SECONDS)


def lock_held_at_exit() -> threading.RLock:
    """A lock that the exiting thread takes for good."""
    lock = lasting_lock()
    # `atexit` lets go of arguments after all its handlers, which may still need a daemon's reads.
    atexit.register(id, _Closer(lock))
    return lock
