"""Powers of two that keep the squares of a matrix's columns within range, for QR."""

import numpy as np

from numrpy.core.tensor import Tensor
from numrpy.ops.mapping import UNCHANGED, Elementwise
from numrpy.scalar import floats as fl
from numrpy.scalar.ir import Value

__all__: list[str] = []

_TARGET = 30  # the exponent that each column's largest element gets


def _scale_for(peak: Value) -> Value:
    reach = fl.format_of(peak.type).bias - 1
    return fl.power_of_two(fl.clamp(_TARGET - fl.frexp(peak)[1], -reach, reach), peak.type)


_scales = Elementwise("_column_scales", UNCHANGED, np.ones_like, f=_scale_for)


def column_scales(a: Tensor) -> Tensor:
    """A row of factors. Multiplying by them leaves Q as it is, and scales R's columns exactly."""
    return _scales(abs(a).max(-2, keepdims=True))
