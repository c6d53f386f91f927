"""Keeps a forked child away from the driver, which still serves the parent.

The child shares the parent's open device. With NVIDIA's Vulkan, an ordinary exit from it hangs, and
`os._exit` does not. So this makes the first touch the driver as little as the second.
"""

import ctypes
import sys

__all__: list[str] = []


def disown_driver() -> None:
    """wgpu's objects are never released from now on, and no library's exit handler runs."""
    if (wgpu := sys.modules.get("wgpu")) is None:
        return
    wgpu.GPUObjectBase.__del__ = wgpu.GPUAdapter.__del__ = lambda _: None
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        # The last to be registered runs first, after Python's own clean-up.
        libc.on_exit(libc._exit, None)  # it is given the status
        libc["__cxa_atexit"](libc.fflush, None, None)
