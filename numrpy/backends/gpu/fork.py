"""GPU drivers hang in a process forked after they were loaded, so such a process is refused."""

import os
from collections.abc import Callable

from numrpy.errors import DeviceUnavailableError

__all__: list[str] = []


class ForkGuard:
    def __init__(self, backend: str, disown: Callable[[], None] | None = None) -> None:
        self._backend, self._disown, self._loaded = backend, disown, False
        self.forked = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._in_child)

    def _in_child(self) -> None:
        self.forked = self._loaded
        if self.forked and self._disown:
            self._disown()

    def check(self) -> None:
        """Call this before the driver's first use, and before any that may follow a fork."""
        if self.forked:
            raise DeviceUnavailableError(
                f"{self._backend} cannot be used in a process forked from one that had used it; "
                "start workers with multiprocessing.get_context('spawn')"
            )
        self._loaded = True
