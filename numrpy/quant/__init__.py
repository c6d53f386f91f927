"""Quantized weights, and low-precision products."""

from numrpy.ops.matmul_fp8 import matmul_fp8
from numrpy.quant.linear import linear
from numrpy.quant.plan import LinearPlan
from numrpy.quant.quantizers import quantize
from numrpy.quant.tensor import QuantizedTensor, from_fp8, from_mxfp4, from_nf4

__all__ = [
    "LinearPlan",
    "QuantizedTensor",
    "from_fp8",
    "from_mxfp4",
    "from_nf4",
    "linear",
    "matmul_fp8",
    "quantize",
]
