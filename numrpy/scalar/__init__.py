"""Scalar maths, written once in a small IR and rendered to CUDA C and WGSL."""

__all__: list[str] = []
