"""Bad indices that kernels find, kept on the device until the host next waits for it.

A kernel that takes indices adds the port and the fields of an `IndexCheck` to its description,
includes `bounds.cuh` or `bounds.wgsl`, and passes each index through `locate`. The first bad one
claims the device's log. The runtime calls `raise_pending` after each read and `synchronize`.
"""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.locks import lasting_lock
from numrpy.dtypes import DType
from numrpy.ops.bounds import bad_index

if TYPE_CHECKING:
    from numrpy.backends.gpu.kernel import Port

__all__: list[str] = []

# Whether it is claimed, the number of the check, the index extended to 64 bits, the axis's size.
RECORD = struct.Struct("<II8sQ")


class IndexCheck(NamedTuple):
    port: Port
    fields: dict[str, int]
    launch: Callable[..., None]  # calls a kernel's launch with the log after the given arguments


class IndexLog(ABC):
    """One device's record of the first bad index since the last was raised."""

    port: Port

    def __init__(self) -> None:
        self._lock = lasting_lock()
        self._checks: list[tuple[str, bool, bool]] = []  # op, signed, wraps
        self._argument: Any = None

    @abstractmethod
    def _allocate(self) -> Any:
        """Make an empty log, and return the argument for `port`."""

    @abstractmethod
    def _take(self) -> bytes | None:
        """The record, which is then cleared. None, and quickly, if there can be nothing in it."""

    def _launch(self, launch: Callable[..., object], *args: Any) -> None:
        launch(*args, self._argument)

    def check(self, op: str, dtype: DType, size: int, wraps: bool) -> IndexCheck:
        """For indices of `dtype` into an axis of `size`; with `wraps`, from either end."""
        signed = dtype in dt.SIGNED
        with self._lock:
            if self._argument is None:
                self._argument = self._allocate()
            if (op, signed, wraps) not in self._checks:
                self._checks.append((op, signed, wraps))
        number = self._checks.index((op, signed, wraps))
        fields = {"check": number, "bound": size, "wraps": int(wraps and signed)}
        return IndexCheck(self.port, fields, self._launch)

    def raise_pending(self) -> None:
        if self._argument is None or (record := self._take()) is None:
            return
        claimed, number, index, size = RECORD.unpack(record)
        if claimed:
            op, signed, wraps = self._checks[number]
            note = " (an earlier call found this on the GPU, and its result is not valid)"
            raise bad_index(op, int.from_bytes(index, "little", signed=signed), size, wraps, note)
