"""Devices, runtimes, the tensor, and the dispatch of ops to kernels."""

__all__: list[str] = []
