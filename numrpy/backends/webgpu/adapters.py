"""Finding WebGPU adapters, and asking one for a device."""

import os
import sys
import tempfile
from functools import cache
from typing import Any

from numrpy.backends.gpu.fork import ForkGuard
from numrpy.backends.webgpu.forked_child import disown_driver
from numrpy.errors import DeviceUnavailableError

__all__: list[str] = []

fork_guard = ForkGuard("webgpu", disown_driver)

WIDE_FEATURES = ("shader-f64", "shader-int64")
_WIDE_WORKGROUP_BYTES = 32 << 10  # which kernels count on where there are 64-bit types
_PREFERENCE = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
# What the WebGPU specification guarantees, for the limits that compute kernels meet.
_DEFAULT_LIMITS = {
    "max-buffer-size": 256 << 20,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroups-per-dimension": 65535,
}


def _leave_out_opengl() -> None:
    """Its adapters are of no use here, and Mesa's OpenGL crashes a forked child as that exits."""
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    set_instance_extras(backends=["Primary"])


def _enumerate() -> list[Any]:
    is_first_user = "wgpu" not in sys.modules  # another may need OpenGL to draw
    try:
        import wgpu
    except ImportError as error:
        raise DeviceUnavailableError(
            f"webgpu needs the wgpu package ({error}); install it with `pip install wgpu`"
        ) from None
    # Without this variable, Mesa's search for a display prints errors that do not concern us.
    headless = sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ
    if headless:
        os.environ["XDG_RUNTIME_DIR"] = tempfile.gettempdir()
    try:
        if is_first_user:
            _leave_out_opengl()
        return list(wgpu.gpu.enumerate_adapters_sync())
    finally:
        if headless:
            del os.environ["XDG_RUNTIME_DIR"]


@cache
def _adapters() -> list[Any]:
    # An OpenGL adapter repeats a Vulkan one, with fewer features.
    found = [adapter for adapter in _enumerate() if adapter.info["backend_type"] != "OpenGL"]
    if not found:
        raise DeviceUnavailableError(
            "webgpu found no Vulkan, Metal or Direct3D 12 adapter; install the GPU's driver, or a "
            "software one with `sudo apt-get install mesa-vulkan-drivers`"
        )
    return sorted(found, key=lambda adapter: _PREFERENCE.get(adapter.info["adapter_type"], 2))


def adapters() -> list[Any]:
    """The fastest kind first."""
    fork_guard.check()
    return _adapters()


def is_hardware(adapter: Any) -> bool:
    return bool(adapter.info["adapter_type"] != "CPU")


def discover() -> list[bool]:
    return [is_hardware(adapter) for adapter in adapters()]


def request_device(adapter: Any) -> Any:
    setting = os.environ.get("NUMRPY_WEBGPU_FEATURES") or "all"
    if setting not in ("all", "none"):
        raise DeviceUnavailableError(f"NUMRPY_WEBGPU_FEATURES must be all or none, not {setting!r}")
    wide = setting == "all" and adapter.features.issuperset(WIDE_FEATURES)
    wide = wide and adapter.limits["max-compute-workgroup-storage-size"] >= _WIDE_WORKGROUP_BYTES
    try:
        return adapter.request_device_sync(
            required_features=list(WIDE_FEATURES) if wide else [],
            required_limits=_DEFAULT_LIMITS if setting == "none" else {},
        )
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"webgpu could not open {adapter.info['device']} ({error}); update its driver"
        ) from None
