"""The WebGPU backend: WGSL compute shaders through wgpu-py."""

from numrpy.backends import gpu  # noqa: F401  (it registers the kernels)
from numrpy.backends.webgpu.adapters import discover
from numrpy.backends.webgpu.runtime import WebGpuRuntime as open_runtime

__all__ = ["discover", "open_runtime"]
