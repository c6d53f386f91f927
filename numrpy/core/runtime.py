"""What a backend provides beside its kernels: memory, transfers and queues."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.recording import Recording
from numrpy.dtypes import DType
from numrpy.errors import UnsupportedDTypeError

if TYPE_CHECKING:
    from numrpy.core.device import Device
    from numrpy.core.spec import Spec
    from numrpy.core.tensor import Tensor

__all__ = ["Runtime"]

Array = np.ndarray[Any, Any]


@dataclass(slots=True)
class Stats:
    bytes_in_use: int = 0
    peak_bytes: int = 0
    allocations: int = 0
    launches: int = 0
    bytes_to_host: int = 0
    bytes_from_host: int = 0

    def allocated(self, nbytes: int) -> None:
        self.allocations += 1
        self.bytes_in_use += nbytes
        if self.bytes_in_use > self.peak_bytes:
            self.peak_bytes = self.bytes_in_use


class Queue:
    """A backend's side of a `Stream`. This one suits a device that runs everything in order."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def enter(self) -> None:
        """Send this thread's work here."""

    def exit(self) -> None:
        """Undo `enter`."""

    def wait(self, other: Any) -> None:
        """Hold later work until what `other` has queued is done."""

    def synchronize(self) -> None:
        self.runtime.synchronize()


class Runtime(ABC):
    """The handle of one device. `device`, `backend`, `synchronize` and `describe` are public."""

    max_bindings = 32  # how many tensors one kernel may take

    def __init__(self, device: Device, defaults: dt.Defaults = dt.DEFAULTS_64) -> None:
        self.device = device
        self.backend = device.backend
        self.defaults = defaults
        self.stats = Stats()

    @abstractmethod
    def empty(self, spec: Spec) -> Tensor:
        """A tensor in fresh memory. `spec` is dense."""

    def zeroed(self, spec: Spec) -> Tensor | None:
        """`empty` with every byte 0, on a device that has such memory for less than a fill."""
        return None

    @abstractmethod
    def view(self, base: Tensor, spec: Spec, offset: int) -> Tensor:
        """A tensor in the memory of `base`, starting `offset` bytes into its storage."""

    @abstractmethod
    def from_host(self, array: Array) -> Tensor:
        """The values of an array of one of the 17 dtypes, in its order of axes in memory."""

    @abstractmethod
    def to_host(self, tensor: Tensor) -> Array:
        """The values of a dense tensor, once queued work is done. It raises for a bad index."""

    @abstractmethod
    def address(self, tensor: Tensor) -> tuple[object, int]:
        """An address space, and where in it the first element lies."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all queued work, and raise for a bad index that it found."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """The hardware's name and features, for `numrpy info`."""

    def create_queue(self) -> Queue:
        return Queue(self)

    def create_recording(self) -> Recording | None:
        """None on a device whose graphs are plain calls."""
        return None

    # Memory shared with other libraries. A handle is a CUDA stream as DLPack numbers them.

    def stream_handle(self) -> int | None:
        """This thread's stream, on a device that has streams."""
        return None

    def lend(self, tensor: Tensor, handle: int | None, *, stays: bool = True) -> None:
        """Make a borrower's stream wait for the tensor. `stays` is false if it may use others."""
        return None

    def is_private(self, tensor: Tensor) -> bool:
        """False if another library owns its memory."""
        return True

    def overlaps(self, first: Tensor, second: Tensor) -> bool:
        """Whether the memory spans meet. Interleaved views count as overlapping."""
        (space, start), (other_space, other_start) = self.address(first), self.address(second)
        (low, high), (other_low, other_high) = first._spec.span, second._spec.span
        latest_start = max(start + low, other_start + other_low)
        return space is other_space and latest_start < min(start + high, other_start + other_high)

    def supports(self, dtype: DType) -> bool:
        return self.defaults is dt.DEFAULTS_64 or dtype not in dt.WIDE

    def require(self, op: str, dtype: DType) -> DType:
        if not self.supports(dtype):
            raise UnsupportedDTypeError(
                f"{op}: {self.device} has no 64-bit arithmetic, so it cannot hold {dtype}; "
                f"use astype({self.defaults.of_kind(dt.kind(dtype))}), or another device"
            )
        return dtype

    def resolve_dtype(self, op: str, value: object) -> DType:
        return self.require(op, dt.as_dtype(op, value, self.defaults))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.device}>"
