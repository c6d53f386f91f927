"""The CUDA backend: our kernels, compiled by NVRTC, on CuPy's memory and streams."""

from numrpy.backends import gpu  # noqa: F401  (first: the kernels below refine its own)
from numrpy.backends.cuda import cublas, fp8, transpose  # noqa: F401  (they register kernels)
from numrpy.backends.cuda.libraries import discover
from numrpy.backends.cuda.runtime import CudaRuntime as open_runtime

__all__ = ["discover", "open_runtime"]
