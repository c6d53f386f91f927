"""Replacing a file so that a reader, or a failure, finds either the old one or the new."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from numrpy.errors import InvalidValueError

__all__: list[str] = []


def _os_error(code: int, path: Path) -> OSError:
    return OSError(code, os.strerror(code), str(path))


def draft_beside(target: Path) -> Path:
    """An unused name on the same file system: a short one, as the target's may be at the limit."""
    return target.with_name(f".numrpy-{secrets.token_hex(8)}.tmp")


def _mode_to_keep(path: Path) -> int | None:
    """The permissions of the file to be replaced. A rename asks for none, so they are checked."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise _os_error(errno.EISDIR, path)
    if not stat.S_ISREG(mode):
        raise InvalidValueError(f"save: {path} is not a regular file; choose another path")
    if not os.access(path, os.W_OK):
        raise _os_error(errno.EACCES, path)
    return stat.S_IMODE(mode)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds, and is removed if not.

    The old file's contents are never touched, so tensors that map it keep their values.
    """
    mode = _mode_to_keep(path)
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = draft_beside(target)
    try:
        file = draft.open("xb")
    except OSError as error:
        raise _os_error(error.errno or errno.EIO, path) from None
    try:
        with file:
            if mode is not None:
                draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
