"""The CPU backend: each tensor holds a NumPy array."""

from numrpy.backends import register_kernels
from numrpy.backends.cpu.runtime import CpuRuntime as open_runtime

__all__ = ["discover", "open_runtime"]

register_kernels(__name__, __path__)


def discover() -> list[bool]:
    return [True]
