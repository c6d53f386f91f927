"""The parts of a complex number as elementwise ops, for where a view cannot serve."""

import numpy as np

from numrpy import dtypes as dt
from numrpy.ops.mapping import ARITHMETIC, Elementwise, Typing

__all__: list[str] = []

_PART = Typing(ARITHMETIC.operand, dt.real_dtype)

real_part = Elementwise("_real", _PART, np.real, c=lambda z: z.parts()[0])
imaginary_part = Elementwise("_imag", _PART, np.imag, c=lambda z: z.parts()[1])
