"""`Tensor.on(device)`: the `numrpy` namespace, bound to a device."""

import functools
import importlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.operands import nested_tensors
from numrpy.core.stream import Stream
from numrpy.core.tensor import Tensor

__all__: list[str] = []

_DESCRIBING = frozenset({"can_cast", "finfo", "iinfo", "result_type", "shares_memory"})
_CONVERTING = frozenset({"array", "asarray", "astype"})  # they may have to cast before moving
_GENERATORS = frozenset({"Generator", "default_rng", "PCG64", "Philox", "Threefry", "Xoshiro256"})
_TAKING_DEVICE = _CONVERTING | _GENERATORS


def _is_sparse(kind: object) -> bool:
    return hasattr(kind, "toarray") and hasattr(kind, "on")


def _moved(value: Any, device: Device) -> Any:
    # Quantized and sparse arrays are known by their methods, since they belong to higher layers.
    if isinstance(value, Tensor) or hasattr(type(value), "dequantize") or _is_sparse(type(value)):
        return value.on(device)
    if type(value) in (list, tuple) and nested_tensors("Tensor.on", value):
        return type(value)(_moved(item, device) for item in value)
    return value  # arrays, lists and numbers follow the tensors, or else the default device


def _bound(function: Callable[..., Any], device: Device) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        if function.__name__ in _TAKING_DEVICE and kwargs.get("device") is None:
            kwargs["device"] = device
        elif function.__name__ not in _DESCRIBING:
            args = tuple([_moved(arg, device) for arg in args])
            # Moving `out` would send the result to a copy.
            kwargs = {k: v if k == "out" else _moved(v, device) for k, v in kwargs.items()}
        with device:
            return function(*args, **kwargs)

    return call


class BoundNamespace:
    """Its functions create tensors on `device`, and move their arguments there first."""

    def __init__(self, module: ModuleType, device: Device) -> None:
        self._module, self._device = module, device

    def __getattr__(self, name: str) -> Any:
        if name not in self._module.__all__:
            raise AttributeError(f"{self._module.__name__} has no public name {name!r}")
        member = getattr(self._module, name)
        if isinstance(member, ModuleType):
            member = BoundNamespace(member, self._device)
        elif inspect.isfunction(member) or _is_sparse(member) or name in _GENERATORS:
            member = _bound(member, self._device)
        elif member is Stream:
            member = functools.partial(Stream, self._device)
        setattr(self, name, member)
        return member

    def __dir__(self) -> list[str]:
        return list(self._module.__all__)

    def __repr__(self) -> str:
        return f"<{self._module.__name__} on {self._device}>"


@functools.cache
def _namespace(device: Device) -> BoundNamespace:
    return BoundNamespace(importlib.import_module("numrpy"), device)


def bind(device: DeviceLike) -> BoundNamespace:
    return _namespace(runtime_of(device).device)
