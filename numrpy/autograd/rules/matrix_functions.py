"""Functions of a matrix, by their Fréchet derivatives, which hold at repeated eigenvalues too."""

from collections.abc import Sequence
from typing import Any

from numrpy.autograd.registry import Gradients, joint
from numrpy.autograd.rules.composites import through
from numrpy.core.op import Call, Op
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import adjoint, fresh
from numrpy.linalg.routines import MatrixRoutine
from numrpy.linalg.scaling import peak_of, unit_of
from numrpy.ops.casting import astype
from numrpy.ops.creation import zeros_like
from numrpy.ops.joining import concat, stack
from numrpy.ops.views import broadcast_to

__all__: list[str] = []

Settings = tuple[tuple[str, Any], ...]


class _Frechet(MatrixRoutine):
    """The derivative of `function` at `a` along a direction of the dtype of its result."""

    def outcome(self, runtime: Runtime, a: Spec, direction: Spec, **params: Any) -> Outcome:
        return Outcome(a.dtype, (fresh(direction, a.shape),))


def _in_a_corner(a: Tensor, direction: Tensor, *, function: Op, settings: Settings) -> Tensor:
    """It is the top right of the function of `[[a, direction], [0, a]]`."""
    dtype, n = direction.dtype, a.shape[-1]
    if is_split := dtype != a.dtype:  # in complex arithmetic, noise would pick a side of a cut
        direction = stack([direction.real, direction.imag])
        a = broadcast_to(a, direction.shape)
    own, other = unit_of(peak_of(a.detach())), unit_of(peak_of(direction.detach()))
    rows = concat([a, direction / other * own], -1), concat([zeros_like(a), a], -1)
    corner = function(concat(rows, -2), **dict(settings))[..., :n, n:] / own * other
    return astype(corner[0] + corner[1] * 1j if is_split else corner, dtype, copy=False)


_frechet = _Frechet("_frechet")
_frechet.decomposition = _in_a_corner


def _transposed(g: Tensor, a: Tensor, function: Op, settings: Settings) -> Tensor:
    return adjoint(_frechet(a, adjoint(g), function=function, settings=settings))


@joint("linalg.expm linalg.signm _sqrtm _logm _fractional_matrix_power")
def _function(g: Tensor, a: Tensor, call: Call) -> Gradients:
    return [_transposed(g, a, call.op, tuple(call.params.items()))]


@joint("_frechet")
def _by_frechet(g: Tensor, a: Tensor, b: Tensor, wanted: Sequence[bool], call: Call) -> Gradients:
    by_a = None
    if wanted[0] and a.size:
        (by_a,) = through(lambda x: _in_a_corner(x, b, **call.params), g, [a], [True])
    return by_a, _transposed(g, a, **call.params) if wanted[1] else None
