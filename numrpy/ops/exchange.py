"""Sharing memory with other libraries, through DLPack and the CUDA array interface."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import dlpack
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.dlpack import ExchangeError
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError, NumrpyError
from numrpy.ops import casting

__all__ = ["from_dlpack"]

_BACKENDS = {
    dlpack.CPU: "cpu",
    dlpack.CUDA_PINNED: "cpu",
    dlpack.CUDA: "cuda",
    dlpack.CUDA_MANAGED: "cuda",
}
_HOST = (dlpack.CPU, 0)
_DEFAULT_STREAM = 1  # CUDA's legacy one, in both protocols


class MissingProtocolError(NumrpyError, AttributeError):
    """The object does not offer this way of sharing its memory."""


def dlpack_device(x: Tensor) -> tuple[int, int]:
    return dlpack.DEVICE_TYPES[x.device.backend], x.device.index


def _interface(x: Tensor) -> dict[str, Any]:
    return {
        "version": 3,
        "typestr": dlpack.stand_in(x.dtype).str,
        "shape": x.shape,
        "strides": None if x.is_contiguous() else x.strides,
        "data": (x.runtime.address(x)[1] if x.size else 0, x._spec.readonly),
    }


def _consumer_stream(x: Tensor, stream: Any) -> int | None:
    """The stream that must wait for `x`, if any."""
    if x.device.backend != "cuda":
        if stream not in (None, -1):
            raise InvalidValueError(f"__dlpack__: {x.device} has no streams; leave out stream")
        return None
    handle = _DEFAULT_STREAM if stream is None else layout.as_int("__dlpack__", "stream", stream)
    if handle < -1:
        raise InvalidValueError(f"__dlpack__: stream must be a CUDA stream or -1, not {handle}")
    return None if handle == -1 else handle or _DEFAULT_STREAM


def to_dlpack(
    x: Tensor,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    target = dlpack_device(x) if dl_device is None else tuple(dl_device)
    moves = target != dlpack_device(x)
    if target[0] == dlpack.WEBGPU or (moves and (target != _HOST or copy is False)):
        raise ExchangeError(
            f"__dlpack__: a tensor on {x.device} cannot be shared as DLPack's device {target}; "
            "ask for a copy, as in np.from_dlpack(x, device='cpu'), or move it with x.on(...)"
        )
    if moves:
        x, stream = x.on("cpu"), None
    elif copy:
        x = casting.copy(x)
    versioned = max_version is not None and max_version[0] >= 1
    if x._spec.readonly and not versioned:
        raise ExchangeError(
            "__dlpack__: the tensor is read-only, which DLPack before 1.0 cannot say; pass a copy()"
        )
    x.runtime.lend(x, _consumer_stream(x, stream))
    copied = moves or bool(copy)
    return dlpack.pack(
        _interface(x), x, x.dtype, dlpack_device(x), versioned=versioned, copied=copied
    )


def cuda_array_interface(x: Tensor) -> dict[str, Any]:
    if x.device.backend != "cuda" or dlpack.stand_in(x.dtype) != x.dtype:
        raise MissingProtocolError(
            f"__cuda_array_interface__ cannot describe {x._spec}; use DLPack"
        )
    stream = x.runtime.stream_handle()
    x.runtime.lend(x, stream, stays=False)
    return _interface(x) | {"stream": stream}


def _runtime_at(device_type: int, index: int) -> Runtime:
    if device_type not in _BACKENDS:
        raise ExchangeError(
            f"from_dlpack: memory of DLPack's device type {device_type} cannot be shared; "
            "pass device='cpu' for a copy"
        )
    backend = _BACKENDS[device_type]
    return runtime_of(Device(backend, 0 if backend == "cpu" else int(index)))


def _capsule(x: Any, to_host: bool) -> Any:
    if to_host:
        return x.__dlpack__(max_version=dlpack.VERSION, dl_device=_HOST)
    stream = _runtime_at(*x.__dlpack_device__()).stream_handle()
    try:
        return x.__dlpack__(stream=stream, max_version=dlpack.VERSION)
    except TypeError:  # a producer from before DLPack 1.0
        return x.__dlpack__(stream=stream)


def _borrow(array: Array, runtime: Any, copy: bool | None) -> Tensor:
    if runtime.backend == "cpu":
        tensor: Tensor = runtime.from_host(array)
        if copy is False and array.size and not np.may_share_memory(tensor._data, array):
            raise ExchangeError("from_dlpack: misaligned elements take a copy; drop copy=False")
        return tensor
    if array.size and any(n % array.itemsize for n in (array.ctypes.data, *array.strides)):
        raise ExchangeError(
            f"CUDA memory of {array.dtype} must lie at multiples of {array.itemsize} bytes; "
            "copy the array in its own library first"
        )
    return runtime.borrow(array)  # type: ignore[no-any-return]


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor in the memory of another library's array, on that array's device.

    Another `device` takes a copy; `copy` forces or forbids one.

    >>> import numpy as np
    >>> array = np.zeros(2)
    >>> nr.from_dlpack(array)[0] = 7
    >>> array.tolist()
    [7.0, 0.0]
    """
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        raise MissingProtocolError(
            f"from_dlpack: a {type(x).__name__} has no __dlpack__ method; use asarray"
        )
    if isinstance(x, Tensor):
        tensor = x[...]  # one storage, so that its streams stay in order
    elif type(x) is np.ndarray and x.dtype in dt.NARROW_FLOATS:  # which NumPy 2.4 cannot export
        tensor = _borrow(x.view(), runtime_of("cpu"), copy)
    else:
        may_move = device is not None and copy is not False
        capsule = _capsule(x, to_host=may_move and x.__dlpack_device__()[0] not in _BACKENDS)
        array, device_type, index = dlpack.unpack(capsule)
        tensor = _borrow(array, _runtime_at(device_type, index), copy)
    runtime = tensor.runtime if device is None else runtime_of(device)
    if runtime is tensor.runtime:
        return casting.copy(tensor) if copy else tensor
    if copy is False:
        raise ExchangeError(
            f"from_dlpack: going from {tensor.device} to {runtime.device} takes a copy; "
            "leave out copy=False"
        )
    return tensor.on(runtime.device)


def from_cuda_array(x: Any) -> Tensor | None:
    """A tensor in the memory of `x`, if that is another library's CUDA array."""
    if hasattr(x, "__dlpack_device__") and _BACKENDS.get(x.__dlpack_device__()[0]) == "cuda":
        return from_dlpack(x)  # which knows more dtypes, and the stream of every producer
    interface = getattr(x, "__cuda_array_interface__", None)
    if interface is None:
        return None
    if interface.get("mask") is not None:
        raise InvalidValueError("asarray: a masked array would lose its mask; fill it first")
    described = np.dtype(interface["typestr"])
    if not described.isnative:
        raise ExchangeError(f"asarray: CUDA memory of {described} is in the wrong byte order")
    dtype = dt.as_dtype("asarray", described)
    fields = {name: interface.get(name) for name in ("typestr", "shape", "strides", "data")}
    array = np.asarray(dlpack.Addresses(fields | {"version": 3}, x)).view(dtype, dlpack.Unreadable)
    runtime: Any = runtime_of("cuda")
    if array.size:
        runtime = runtime_of(Device("cuda", runtime.index_holding(array.ctypes.data)))
    # Before version 3 no stream is named, and the default one is the likeliest.
    if (stream := interface.get("stream", _DEFAULT_STREAM)) is not None:
        runtime.wait_for_handle(stream)
    return _borrow(array, runtime, None)
