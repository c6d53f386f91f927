"""Planners that CUDA and WebGPU share. Each has a kernel file of the same name in both."""

__all__: list[str] = []
