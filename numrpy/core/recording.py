"""What `capture` needs of a runtime: a record of launches that can be run again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from numrpy.errors import TransferError

if TYPE_CHECKING:
    from numrpy.core.runtime import Runtime

__all__: list[str] = []

current: ContextVar[Recording | None] = ContextVar("recording", default=None)


class Recording:
    """This one records nothing: it only refuses what a graph cannot hold.

    While a runtime's own is current, that runtime's launches go to it instead of the device.
    """

    runtime: Runtime | None = None

    def __init__(self) -> None:
        self.kept: list[Any] = []  # whatever must live as long as the graph, such as an FFT plan
        self.written: list[Any] = []  # the storages, still alive, that a replay writes

    @contextmanager
    def active(self) -> Iterator[None]:
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let work run at once, unrecorded."""
        token = current.set(None)
        try:
            yield
        finally:
            current.reset(token)

    def replay(self) -> None:
        """Queue the launches again."""


def recording_on(runtime: Runtime) -> Any:
    """The runtime's own recording, if this thread is making one."""
    recording = current.get()
    return recording if recording is not None and recording.runtime is runtime else None


def keep_alive(resource: object) -> None:
    """For memory outside any tensor that a launch uses, in case a graph is recording it."""
    if (recording := current.get()) is not None:
        recording.kept.append(resource)


def refuse_host_read(what: object) -> None:
    if current.get() is not None:
        raise TransferError(
            f"capture: the function reads {what} on the host, which a replay cannot repeat. "
            "item(), numpy(), printing and `if x:` do that, as do results whose shape depends on "
            "the data (nonzero, unique, a boolean index) and checks of convergence or "
            "singularity; use nr.where for branches, and do the rest outside"
        )
