"""Exact scaling by powers of two, which keeps an iteration's squares and products in range."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.linalg.status import check_status
from numrpy.ops import logic, reductions
from numrpy.ops.mapping import UNCHANGED, Elementwise, Typing
from numrpy.scalar import floats as fl
from numrpy.scalar.complexes import Complex
from numrpy.scalar.ir import I32, Value, select

__all__: list[str] = []

NOT_FINITE = "holds a NaN or an infinity; replace or remove those entries"


def larger_part_on_host(z: Any, out: Any = None) -> Any:
    if z.dtype.kind != "c":
        return np.abs(z, out=out)
    return np.maximum(np.abs(z.real), np.abs(z.imag), out=out)


def _larger_part(z: Complex) -> Value:
    return fl.fabs(select(fl.magnitude_bits(z.real) < fl.magnitude_bits(z.imag), z.imag, z.real))


def unit_on_host(size: Any, out: Any = None) -> Any:
    reach = np.finfo(size.dtype).maxexp - 2
    exponent = np.where(np.isfinite(size) & (size != 0), np.frexp(size)[1] - 1, 0)
    return np.ldexp(size.dtype.type(1), np.clip(exponent, -reach, reach), out=out)


def scalar_unit(size: Value) -> Value:
    layout = fl.format_of(size.type)
    exponent = (fl.magnitude_bits(size) >> layout.fraction_bits).to(I32) - layout.bias
    unit = fl.power_of_two(fl.clamp(exponent, 1 - layout.bias, layout.bias - 1), size.type)
    return select(fl.isfinite(size) & ~fl.iszero(size), unit, 1)


# Unlike the modulus, it cannot overflow.
larger_part = Elementwise(
    "_larger_part",
    Typing(UNCHANGED.operand, dt.real_dtype),
    larger_part_on_host,
    f=fl.fabs,
    c=_larger_part,
)
# The power of two at or below a size, with a normal reciprocal; 1 for 0, NaN and infinity.
unit_of = Elementwise("_unit_of", UNCHANGED, unit_on_host, f=scalar_unit)


def peak_of(x: Tensor) -> Tensor:
    """The largest part of any entry of each matrix, of shape `[..., 1, 1]`."""
    return reductions.max(larger_part(x), axis=(-2, -1), keepdims=True)


def require_finite(op: str, x: Tensor) -> None:
    """Raise for the first matrix that holds a NaN or an infinity."""
    check_status(op, ~reductions.all(logic.isfinite(x), axis=(-2, -1)), NOT_FINITE)
