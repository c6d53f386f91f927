"""One Tensor on NumPy, CUDA and WebGPU.

>>> a = b = nr.ones((2, 2), dtype=nr.float8_e4m3fn)
>>> nr.Tensor.on("cpu").matmul_fp8(a, b, out_dtype=nr.bfloat16)
Tensor([[2., 2.],
        [2., 2.]], dtype=bfloat16, device='cpu')
"""

from math import e, inf, nan, pi

from numrpy import ops as ops
from numrpy import quant
from numrpy.core.device import Device, default_device, device, devices, memory_stats, synchronize
from numrpy.core.dispatch import dispatch_table, register_kernel
from numrpy.core.runtime import Runtime
from numrpy.core.stream import Stream
from numrpy.core.tensor import Tensor
from numrpy.core.transfers import forbid_transfers
from numrpy.dtypes import (
    bfloat16,
    complex64,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from numrpy.dtypes import bool_ as bool
from numrpy.errors import DeviceMismatchError, DeviceUnavailableError, FormatError, NumrpyError, OutOfMemoryError, ShapeError, TransferError, UnsupportedDTypeError
from numrpy.ops.arithmetic import abs, add, ceil, conj, copysign, divide, floor, floor_divide, multiply, negative, positive, pow, reciprocal, remainder, round, sign, square, subtract, trunc
from numrpy.ops.casting import ascontiguousarray, astype, copy
from numrpy.ops.creation import arange, empty, empty_like, eye, full, full_like, linspace, ones, ones_like, zeros, zeros_like
from numrpy.ops.elementary import acos, acosh, asin, asinh, atan, atan2, atanh, cbrt, cos, cosh, exp, exp2, expm1, hypot, log, log10, log1p, log2, logaddexp, rsqrt, sin, sinh, sqrt, tan, tanh
from numrpy.ops.inspection import __array_namespace_info__, can_cast, finfo, iinfo, isdtype, result_type
from numrpy.ops.logic import bitwise_and, bitwise_invert, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, equal, greater, greater_equal, isfinite, isinf, isnan, less, less_equal, logical_and, logical_not, logical_or, logical_xor, not_equal, signbit
from numrpy.ops.matmul import matmul
from numrpy.ops.matmul_fp8 import matmul_fp8
from numrpy.ops.reductions import all, any, argmax, argmin, count_nonzero, max, mean, min, prod, std, sum, var
from numrpy.ops.selection import clip, maximum, minimum, nextafter, where
from numrpy.ops.transfer import asarray
from numrpy.ops.views import broadcast_arrays, broadcast_shapes, broadcast_to, expand_dims, flip, imag, matrix_transpose, moveaxis, permute_dims, real, reshape, shares_memory, squeeze, swapaxes

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

newaxis = None

__all__ = ['Device', 'DeviceMismatchError', 'DeviceUnavailableError', 'FormatError', 'NumrpyError', 'OutOfMemoryError', 'Runtime', 'ShapeError', 'Stream', 'Tensor', 'TransferError', 'UnsupportedDTypeError', '__array_api_version__', '__array_namespace_info__', 'abs', 'acos', 'acosh', 'add', 'all', 'any', 'arange', 'argmax', 'argmin', 'asarray', 'ascontiguousarray', 'asin', 'asinh', 'astype', 'atan', 'atan2', 'atanh', 'bfloat16', 'bitwise_and', 'bitwise_invert', 'bitwise_left_shift', 'bitwise_or', 'bitwise_right_shift', 'bitwise_xor', 'bool', 'broadcast_arrays', 'broadcast_shapes', 'broadcast_to', 'can_cast', 'cbrt', 'ceil', 'clip', 'complex128', 'complex64', 'conj', 'copy', 'copysign', 'cos', 'cosh', 'count_nonzero', 'default_device', 'device', 'devices', 'dispatch_table', 'divide', 'e', 'empty', 'empty_like', 'equal', 'exp', 'exp2', 'expand_dims', 'expm1', 'eye', 'finfo', 'flip', 'float16', 'float32', 'float64', 'float8_e4m3fn', 'float8_e5m2', 'floor', 'floor_divide', 'forbid_transfers', 'full', 'full_like', 'greater', 'greater_equal', 'hypot', 'iinfo', 'imag', 'inf', 'int16', 'int32', 'int64', 'int8', 'isdtype', 'isfinite', 'isinf', 'isnan', 'less', 'less_equal', 'linspace', 'log', 'log10', 'log1p', 'log2', 'logaddexp', 'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'matmul', 'matmul_fp8', 'matrix_transpose', 'max', 'maximum', 'mean', 'memory_stats', 'min', 'minimum', 'moveaxis', 'multiply', 'nan', 'negative', 'newaxis', 'nextafter', 'not_equal', 'ones', 'ones_like', 'permute_dims', 'pi', 'positive', 'pow', 'prod', 'quant', 'real', 'reciprocal', 'register_kernel', 'remainder', 'reshape', 'result_type', 'round', 'rsqrt', 'shares_memory', 'sign', 'signbit', 'sin', 'sinh', 'sqrt', 'square', 'squeeze', 'std', 'subtract', 'sum', 'swapaxes', 'synchronize', 'tan', 'tanh', 'trunc', 'uint16', 'uint32', 'uint64', 'uint8', 'var', 'where', 'zeros', 'zeros_like']
