"""The WebGPU backend: WGSL compute shaders through wgpu-py."""

from numrpy.backends import gpu, register_kernels
from numrpy.backends.webgpu.adapters import discover
from numrpy.backends.webgpu.runtime import WebGpuRuntime as open_runtime

__all__ = ["discover", "open_runtime"]

register_kernels(gpu.__name__, gpu.__path__)
register_kernels(__name__, __path__)
