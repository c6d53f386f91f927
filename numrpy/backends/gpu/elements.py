"""What `elements.wgsl` needs in order to compute in a real or complex dtype."""

from functools import cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import arithmetic, codec, ir
from numrpy.scalar.ir import Function

__all__: list[str] = []


def number_slots(dtype: DType) -> dict[str, Any]:
    return {"double": dtype in dt.WIDE, "is_complex": dtype in dt.COMPLEX}


@cache
def number_functions(dtype: DType) -> dict[str, Function]:
    """Correctly rounded, which WGSL's own are not."""
    real = codec.value_type(dtype)
    return {
        "divide": ir.trace("quotient", lambda a, b: a / b, [real, real]),
        "square_root": ir.trace("root", arithmetic.sqrt, [real]),
        "hypotenuse": ir.trace("length", arithmetic.hypot, [real, real]),
        "is_positive": ir.trace("positive", lambda x: x > 0, [real]),
    }
