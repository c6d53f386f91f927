"""The three ops under every transform. Each covers as many last axes as it has `lengths`.

An operand already fits those lengths, and `norm` is one of NumPy's three names.
"""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.layout import Shape

__all__: list[str] = []

_REAL = (dt.float32, dt.float64)


def halved(shape: Shape) -> Shape:
    """The shape of the spectrum of real data, which leaves out what symmetry implies."""
    return (*shape[:-1], shape[-1] // 2 + 1)


def scale_of(lengths: Shape, norm: str, *, inverse: bool) -> float:
    if norm == "ortho":
        return 1 / math.sqrt(math.prod(lengths))
    return 1 / math.prod(lengths) if inverse == (norm == "backward") else 1.0


class ComplexToComplex(Routine):
    """It takes real operands too, since a backend may then save work."""

    def outcome(self, runtime: Runtime, x: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, dt.complex_dtype(x.dtype), x.shape),))


class RealToComplex(Routine):
    """A forward transform, of which the last axis keeps its first half."""

    def outcome(self, runtime: Runtime, x: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, dt.complex_dtype(x.dtype), halved(x.shape)),))


class ComplexToReal(Routine):
    """The inverse of that. It ignores whatever no real result could account for."""

    def outcome(self, runtime: Runtime, x: Spec, *, lengths: Shape, norm: str) -> Outcome:
        shape = (*x.shape[:-1], lengths[-1])
        return Outcome(x.dtype, (make_spec(runtime, dt.real_dtype(x.dtype), shape),))


complex_to_complex = ComplexToComplex("_fft", (*_REAL, *dt.COMPLEX))  # lengths, norm, inverse
real_to_complex = RealToComplex("_rfft", _REAL)  # lengths, norm
complex_to_real = ComplexToReal("_irfft", dt.COMPLEX)  # lengths, norm
