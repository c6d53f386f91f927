"""The Euclidean norm, whose gradient at 0 is 0, and the scaling that keeps squares in range."""

from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import ZERO, general
from numrpy.autograd.rules.elementwise import quotient
from numrpy.core.tensor import Tensor
from numrpy.graph.fuse import fuse
from numrpy.ops.arithmetic import sign
from numrpy.ops.selection import where
from numrpy.ops.views import reshape

__all__: list[str] = []


def _along_direction(g: Tensor, a: Tensor, y: Tensor) -> Tensor:
    return g * quotient(a, y)


def _euclidean_norm(g: Tensor, a: Tensor, y: Tensor, axes: tuple[int, ...]) -> Tensor:
    kept = [1 if axis in axes else size for axis, size in enumerate(a.shape)]
    product = _along_direction if a.dtype in dt.COMPLEX else fuse(_along_direction)
    return product(reshape(g, kept), a, reshape(y, kept))


general("_euclidean_norm", _euclidean_norm)


@batch_rule("_euclidean_norm")
def _for_all(batched: BatchedCall) -> Any:
    return batched.run(*batched.values, axes=tuple(a + 1 for a in batched.call.params["axes"]))


def _larger_part(g: Tensor, a: Tensor) -> Tensor:
    if a.dtype not in dt.COMPLEX:
        return g * sign(a)
    return g * where(abs(a.real) < abs(a.imag), sign(a.imag) * 1j, sign(a.real))


general("_larger_part", _larger_part)
general("_unit_of", ZERO)
