"""The ops under every transform. Each covers as many last axes as it has `lengths`.

An operand already fits those lengths, and `norm` is one of NumPy's three names.
"""

import math
from collections.abc import Mapping
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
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


class Transform(Routine):
    def public_params(self, params: Mapping[str, Any]) -> Mapping[str, Any]:
        lengths = params["lengths"]
        return {"s": lengths, "axes": tuple(range(-len(lengths), 0)), "norm": params["norm"]}


class ComplexToComplex(Transform):
    """It takes real operands too, since a backend may then save work."""

    family = "_fft"  # one kernel serves both directions, and is told which by `inverse`

    def outcome(self, runtime: Runtime, x: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, dt.complex_dtype(x.dtype), x.shape),))


class RealToComplex(Transform):
    """A forward transform, of which the last axis keeps its first half."""

    def outcome(self, runtime: Runtime, x: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, dt.complex_dtype(x.dtype), halved(x.shape)),))


class ComplexToReal(Transform):
    """The inverse of that. It ignores whatever no real result could account for."""

    def outcome(self, runtime: Runtime, x: Spec, *, lengths: Shape, norm: str) -> Outcome:
        shape = (*x.shape[:-1], lengths[-1])
        return Outcome(x.dtype, (make_spec(runtime, dt.real_dtype(x.dtype), shape),))


_forward = ComplexToComplex("fft.fftn", (*_REAL, *dt.COMPLEX))
_backward = ComplexToComplex("fft.ifftn", (*_REAL, *dt.COMPLEX))
real_to_complex = RealToComplex("fft.rfftn", _REAL)  # lengths, norm
complex_to_real = ComplexToReal("fft.irfftn", dt.COMPLEX)  # lengths, norm


def complex_to_complex(x: Tensor, *, lengths: Shape, norm: str, inverse: bool) -> Tensor:
    op = _backward if inverse else _forward
    return op(x, lengths=lengths, norm=norm, inverse=inverse)  # type: ignore[no-any-return]
