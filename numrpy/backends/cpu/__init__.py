"""The CPU backend: each tensor holds a NumPy array."""

from numrpy.backends.cpu import map, matmul, reduce  # noqa: F401  (they register kernels)
from numrpy.backends.cpu.runtime import CpuRuntime as open_runtime

__all__ = ["discover", "open_runtime"]


def discover() -> list[bool]:
    return [True]
