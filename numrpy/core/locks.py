"""Locks that cannot hang a forked process, which inherits them but not their holders."""

from __future__ import annotations

import os
import threading

__all__: list[str] = []


def lasting_lock() -> threading.RLock:
    """For an owner that lasts as long as the process. In a forked child it is free again."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]
    return lock
