"""Launching a compiled kernel, with one packed parameter, on the current stream."""

from __future__ import annotations

import struct
import textwrap
from collections.abc import Callable
from ctypes import addressof, c_char_p
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from numrpy.backends.cuda import compiler, libraries
from numrpy.backends.gpu.kernel import Kernel
from numrpy.core.op import Launch
from numrpy.errors import ShapeError

if TYPE_CHECKING:
    from numrpy.backends.cuda.runtime import CudaRuntime

__all__: list[str] = []

_MAX_GROUPS = 2**31 - 1

# Loops over the ports would be a tenth of a small op's time, so they are written out, as
# `dataclasses` writes an `__init__`. Nothing but the ports' numbers is filled in.
_BIND = """
def bind(runtime, function, configure, pack, fields):
    current_context, context = runtime.current_context, runtime.context_address
    current_stream = runtime.current_stream
    submit, stats, empty_on = runtime.driver.cuLaunchKernelEx, runtime.stats, runtime.empty_on
    latest = [(None, None)]  # a stream, and the configuration for it

    def launch(x0, {operands}):
        if guard.forked or current_context() != context:
            with runtime.activated():
                return launch(x0, {operands})
        stream = current_stream()
{launch}

    def allocating(result):
        def plan({operands}):
            if guard.forked or current_context() != context:
                with runtime.activated():
                    return plan({operands})
            stream = current_stream()
            x0 = empty_on(stream, result)
{plan}
            return x0

        return plan

    launch.allocating = allocating
    return launch
"""
_SHARE = """
if x{0}._storage.sole_user is not stream:
    x{0}._storage.share_with(stream, {1})
"""
_SUBMIT = """
configured, config = latest[0]
if configured is not stream:
    config = configure(stream.ptr)
    latest[0] = stream, config
parameter = c_char_p(pack({values}, fields))
status = submit(config, function, addressof(parameter), 0)
if status[0]:
    checked(status)
stats.launches += 1
"""


@cache
def _binder(forms: tuple[str, ...]) -> Callable[..., Launch]:
    """For ports that are each a tensor that is "read" or "written", or else "bytes"."""
    ports = list(enumerate(forms))
    body = "".join(_SHARE.format(i, form == "written") for i, form in ports if form != "bytes")
    values = (f"join((x{i},))" if form == "bytes" else f"x{i}._data" for i, form in ports)
    body += _SUBMIT.format(values=", ".join(values))
    source = _BIND.format(
        operands=", ".join(f"x{i}" for i, _ in ports[1:]),
        launch=textwrap.indent(body, " " * 8),
        plan=textwrap.indent(body, " " * 12),
    )
    names: dict[str, Any] = {
        "addressof": addressof,
        "c_char_p": c_char_p,
        "guard": libraries.fork_guard,
    }
    names |= {"checked": libraries.checked, "join": b"".join}  # quicker than a scalar's `tobytes`
    exec(compile(source, "<launch>", "exec"), names)
    return names["bind"]  # type: ignore[no-any-return]


def _configuration(driver: Any, kernel: Kernel, early_start: bool, stream: int) -> Any:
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
    layout, fields = compiler.parameter_layout(kernel)
    forms = tuple(
        "bytes" if port.access in ("immediate", "tiles") else "written" if port.writes else "read"
        for port in kernel.ports
    )
    early_start = kernel.early_start and runtime.generation >= 90
    configure = partial(_configuration, runtime.driver, kernel, early_start)
    pack = struct.Struct(f"{layout.format}{len(fields)}s").pack
    return _binder(forms)(runtime, function, configure, pack, fields)
