"""The CUDA backend: our kernels, compiled by NVRTC, on CuPy's memory and streams."""

from numrpy.backends import gpu, register_kernels
from numrpy.backends.cuda.libraries import discover
from numrpy.backends.cuda.runtime import CudaRuntime as open_runtime

__all__ = ["discover", "open_runtime"]

register_kernels(gpu.__name__, gpu.__path__)
register_kernels(__name__, __path__)
