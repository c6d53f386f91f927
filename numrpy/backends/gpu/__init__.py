"""Planners that CUDA and WebGPU share. Each has a kernel file of the same name in both."""

from numrpy.backends.gpu import map, matmul, reduce  # noqa: F401  (they register kernels)

__all__: list[str] = []
