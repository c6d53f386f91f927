"""Building complex numbers, and taking their angle."""

import math

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, as_tensor, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import UnsupportedDTypeError
from numrpy.ops.creation import empty
from numrpy.ops.elementary import atan2
from numrpy.ops.inspection import result_type
from numrpy.ops.mapping import INEXACT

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


def complex(real: TensorLike, imag: TensorLike, /) -> Tensor:
    """Complex numbers with exactly these parts, even where `real + 1j * imag` would give NaN.

    >>> nr.complex([1.0], nr.inf).tolist()
    [(1+infj)]
    """
    runtime = common_runtime("complex", (real, imag))
    parts = [adopt("complex", x, runtime, keep_scalars=True) for x in (real, imag)]
    with runtime.device:
        common = result_type(*parts, 1.0)
    if common in dt.COMPLEX:
        raise UnsupportedDTypeError(f"complex: the parts must be real, not {common}")
    shape = layout.broadcast_shapes("complex", (getattr(x, "shape", ()) for x in parts))
    result = empty(shape, dt.complex_dtype(common), device=runtime.device)
    result.real, result.imag = parts
    return result
