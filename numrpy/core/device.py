"""Device names, the default device, and opening each device's runtime once."""

from __future__ import annotations

import dataclasses
import importlib
import os
import re
from contextvars import ContextVar
from typing import Protocol, TypeAlias, cast

from numrpy.core.locks import lasting_lock
from numrpy.core.runtime import Runtime
from numrpy.errors import DeviceUnavailableError, UnknownDeviceError

__all__ = ["Device", "default_device", "device", "devices", "memory_stats", "synchronize"]

BACKENDS = ("cpu", "cuda", "webgpu")
_NAME = re.compile(r"(cpu|cuda|webgpu|wgpu)(?::([0-9]{1,9}))?")


class Backend(Protocol):
    """A package of `numrpy.backends`. Importing it registers its kernels and loads no library."""

    def discover(self) -> list[bool]:
        """For each device, whether it is real hardware. Raises `DeviceUnavailableError`."""

    def open_runtime(self, device: Device) -> Runtime: ...


def load_backend(name: str) -> Backend:
    return cast(Backend, importlib.import_module(f"numrpy.backends.{name}"))


def _parse(name: str) -> tuple[str, int] | None:
    match = _NAME.fullmatch(name)
    return match and (match[1].replace("wgpu", "webgpu"), int(match[2] or 0))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Device:
    """A device. It equals each of its names, and `with device:` makes it the default."""

    backend: str
    index: int = 0

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS or type(self.index) is not int or self.index < 0:
            raise UnknownDeviceError(
                f"Device({self.backend!r}, {self.index!r}) is not one of {BACKENDS} and an index; "
                "nr.device takes a name such as 'cuda:1'"
            )

    def __str__(self) -> str:
        return f"{self.backend}:{self.index}" if self.index else self.backend

    def __repr__(self) -> str:
        return f"device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str | Device):
            return _parse(str(other)) == (self.backend, self.index)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> Device:
        _defaults.set((*_defaults.get(), runtime_of(self)))
        return self

    def __exit__(self, *exception: object) -> None:
        _defaults.set(_defaults.get()[:-1])


DeviceLike: TypeAlias = Device | str

_defaults: ContextVar[tuple[Runtime, ...]] = ContextVar("default_devices", default=())
_runtimes: dict[str, Runtime] = {}  # by every name that has been asked for
_opening = lasting_lock()


def _discover(backend: str) -> list[bool]:
    try:
        with _opening:
            return load_backend(backend).discover()
    except DeviceUnavailableError:
        return []


def _best() -> Runtime:
    for backend in ("cuda", "webgpu"):
        for index, is_hardware in enumerate(_discover(backend)):
            if is_hardware:
                return runtime_of(Device(backend, index))
    return runtime_of("cpu")


def _open(name: str) -> Runtime:
    if name == "auto":
        return _best()
    parsed = _parse(name)
    if parsed is None:
        raise UnknownDeviceError(
            f"{name!r} is not a device; use 'cpu', 'cuda', 'cuda:1', 'webgpu', 'webgpu:1' or 'auto'"
        )
    wanted = Device(*parsed)
    if str(wanted) != name:
        return runtime_of(wanted)
    backend = load_backend(wanted.backend)
    count = len(backend.discover())
    if wanted.index >= count:
        raise DeviceUnavailableError(
            f"there is no {name}: this machine has {count} {wanted.backend} device(s), "
            "counted from 0; nr.devices() lists them"
        )
    return backend.open_runtime(wanted)


def runtime_of(device: DeviceLike | None) -> Runtime:
    """The runtime of a device, or of the default device for `None`."""
    if device is None:
        if stack := _defaults.get():
            return stack[-1]
        device = os.environ.get("NUMRPY_DEVICE") or "cpu"
    name = str(device)
    if name not in _runtimes:
        with _opening:
            if name not in _runtimes:
                _runtimes[name] = _open(name)
    return _runtimes[name]


def open_runtimes() -> set[Runtime]:
    return set(_runtimes.values())


def device(name: DeviceLike, /) -> Device:
    """The device of this name. In a `with` statement it is the default for this thread or task.

    >>> with nr.device("cpu"):
    ...     nr.zeros(2).device
    device('cpu')
    """
    return runtime_of(name).device


def default_device() -> Device:
    """Where tensors are created: set by `with device(...)`, else `NUMRPY_DEVICE`, else the CPU.

    >>> nr.default_device() in nr.devices()
    True
    """
    return runtime_of(None).device


def devices() -> list[Device]:
    """Every usable device.

    >>> nr.devices()[0]
    device('cpu')
    """
    return [Device(name, index) for name in BACKENDS for index in range(len(_discover(name)))]


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait for all the work queued on a device, in every stream.

    >>> nr.synchronize("cpu")
    """
    runtime_of(device).synchronize()


def memory_stats(device: DeviceLike | None = None) -> dict[str, int]:
    """`bytes_in_use`, `peak_bytes`, and running totals of allocations, launches and transfers.

    >>> nr.memory_stats("cpu")["bytes_to_host"]
    0
    """
    return dataclasses.asdict(runtime_of(device).stats)
