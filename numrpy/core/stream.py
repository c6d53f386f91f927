"""Streams: queues of work that may run beside one another."""

from __future__ import annotations

from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.uncopyable import Uncopyable
from numrpy.errors import InvalidTypeError

__all__ = ["Stream"]


class Stream(Uncopyable):
    """Inside `with Stream(device):`, this thread's work on that device goes to its own queue.

    Tensors may pass freely between streams: a stream waits by itself for another one that is
    still writing what it reads, or using what it writes. Only CUDA runs streams side by side.

    >>> with nr.Stream("cpu") as stream:
    ...     x = nr.ones(3) + 1
    >>> stream.synchronize()
    """

    def __init__(self, device: DeviceLike | None = None) -> None:
        runtime = runtime_of(device)
        self.device = runtime.device
        self._queue = runtime.create_queue()

    def __enter__(self) -> Stream:
        self._queue.enter()
        return self

    def __exit__(self, *exception: object) -> None:
        self._queue.exit()

    def synchronize(self) -> None:
        """Wait until the work queued so far is done."""
        self._queue.synchronize()

    def wait(self, other: Stream) -> None:
        """Hold this stream's later work until what `other` has queued so far is done."""
        if not isinstance(other, Stream):
            raise InvalidTypeError(f"Stream.wait: expected a Stream, not {type(other).__name__}")
        if other.device.backend == self.device.backend:
            self._queue.wait(other._queue)
        else:
            other.synchronize()

    def __repr__(self) -> str:
        return f"<Stream on {self.device}>"
