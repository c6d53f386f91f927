"""Building complex numbers, and taking their angle."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.ops.elementary import atan2
from numrpy.ops.mapping import INEXACT, Elementwise, Typing
from numrpy.scalar.complexes import Complex

__all__ = ["angle", "complex"]


def angle(z: TensorLike, /, deg: bool = False) -> Tensor:
    """The angle from the positive real axis, from -pi to pi, or in degrees.

    >>> nr.angle([1j, -1], deg=True).tolist()
    [90.0, 180.0]
    """
    z = as_tensor("angle", z)
    if z.dtype == dt.bool_:  # NumPy's atan2 of a bool and the integer 0
        z = z.astype(z.runtime.defaults.real)
    if not deg:
        return atan2(z.imag, z.real)
    dtype = INEXACT.operand(z.real.dtype, z.runtime.defaults)
    radians = atan2(z.imag, z.real.astype(dt.working_dtype(dtype), copy=False))
    return (radians * (180 / math.pi)).astype(dtype, copy=False)


def _part_dtype(dtype: DType, defaults: dt.Defaults) -> DType:
    if dtype in dt.COMPLEX:
        return dtype  # which the op refuses
    return dt.real_dtype(dt.complex_dtype(dtype)) if dtype in dt.FLOATS else defaults.real


def _on_host(real: Array, imag: Array) -> Array:
    result = np.empty(np.broadcast(real, imag).shape, dt.complex_dtype(real.dtype))
    result.real, result.imag = real, imag
    return result


_complex = Elementwise("_complex", Typing(_part_dtype, dt.complex_dtype), _on_host, f=Complex)


def complex(real: TensorLike, imag: TensorLike, /) -> Tensor:
    """Complex numbers with exactly these parts, even where `real + 1j * imag` would give NaN.

    >>> nr.complex([1.0], nr.inf).tolist()
    [(1+infj)]
    """
    return _complex.binary(real, imag, None)
