"""Low-precision products."""

from numrpy.ops.matmul_fp8 import matmul_fp8

__all__ = ["matmul_fp8"]
