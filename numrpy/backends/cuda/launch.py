"""Launching a compiled kernel, with one packed parameter, on the current stream."""

from __future__ import annotations

from ctypes import addressof, c_char_p
from typing import TYPE_CHECKING, Any

from numrpy.backends.cuda import compiler, libraries
from numrpy.backends.gpu.kernel import Kernel
from numrpy.core.op import Launch
from numrpy.errors import ShapeError

if TYPE_CHECKING:
    from numrpy.backends.cuda.runtime import CudaRuntime

__all__: list[str] = []

_MAX_GROUPS = 2**31 - 1


def _configuration(driver: Any, kernel: Kernel, stream: int, early_start: bool) -> Any:
    config = driver.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = kernel.groups, 1, 1
    config.blockDimX, config.blockDimY, config.blockDimZ = kernel.threads, 1, 1
    config.sharedMemBytes, config.hStream = kernel.shared_bytes, driver.CUstream(stream)
    if early_start:
        attribute = driver.CUlaunchAttribute()
        kinds = driver.CUlaunchAttributeID
        attribute.id = kinds.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        attribute.value.programmaticStreamSerializationAllowed = 1
        config.attrs, config.numAttrs = [attribute], 1
    return config


def launcher(runtime: CudaRuntime, kernel: Kernel, function: Any) -> Launch:
    if kernel.groups > _MAX_GROUPS:

        def refuse(*args: Any) -> None:  # not sooner, since the result may not even fit in memory
            raise ShapeError(
                f"{kernel.file}: {kernel.groups:,} blocks are past CUDA's limit; split the work"
            )

        return refuse
    driver, stats = runtime.driver, runtime.stats
    ports, fixed = compiler.parameter_layout(kernel)
    pack, submit = ports.pack, driver.cuLaunchKernelEx
    is_current, current_stream = runtime.is_current, runtime.current_stream
    early_start = kernel.early_start and runtime.generation >= 90
    scalars = [i for i, port in enumerate(kernel.ports) if port.access in ("immediate", "tiles")]
    tensors = [(i, port.writes) for i, port in enumerate(kernel.ports) if i not in scalars]
    latest: tuple[Any, Any] = (None, None)  # a stream, and the configuration for it

    def launch(*args: Any) -> None:
        nonlocal latest
        if not is_current():
            with runtime.activated():
                return launch(*args)
        stream, values = current_stream(), [*args]
        for position, writes in tensors:
            tensor = args[position]
            if tensor._storage.sole_user is not stream:
                tensor._storage.share_with(stream, writes)
            values[position] = tensor._data
        for position in scalars:
            values[position] = args[position].tobytes()
        configured, config = latest
        if configured is not stream:
            config = _configuration(driver, kernel, stream.ptr, early_start)
            latest = (stream, config)
        parameter = c_char_p(pack(*values) + fixed)
        result = submit(config, function, addressof(parameter), 0)
        if result[0]:
            libraries.checked(result)
        stats.launches += 1
        return None

    return launch
