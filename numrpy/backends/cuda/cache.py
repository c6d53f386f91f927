"""Compiled kernels on disk, shared safely between processes.

An entry is written under a temporary name and renamed, and it starts with the hash of its contents.
So a reader sees a whole entry or none, and a damaged one counts as missing. A cache that cannot be
written only costs compile time.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

__all__: list[str] = []

_DIGEST_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    if chosen := os.environ.get("NUMRPY_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "numrpy"


def _write(path: Path, payload: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, temporary = tempfile.mkstemp(dir=path.parent, suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(hashlib.sha256(payload).digest() + payload)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns. `key` must hold everything that the result depends on."""
    path = directory() / f"{hashlib.sha256(key.encode()).hexdigest()}.cubin"
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            return entry[_DIGEST_BYTES:]
    payload = build()
    with contextlib.suppress(OSError):
        _write(path, payload)
    return payload
