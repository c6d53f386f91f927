"""Any function of a triangular matrix, from the function's values at points alone.

Parlett's recurrence divides by differences of eigenvalues. A second run, with likely errors in
them and in the values, estimates its own. Where that is large, the eigenvalues are pushed apart:
f(T + z D) is analytic in z for a diagonal D, so its mean over a circle of z is f(T).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import fresh
from numrpy.linalg.routines import MatrixRoutine, identities
from numrpy.linalg.scaling import peak_of
from numrpy.linalg.schur_forms import diagonal_of
from numrpy.linalg.status import check_status
from numrpy.ops.creation import arange
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import triu
from numrpy.ops.elementary import exp
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import where

__all__: list[str] = []

Function: TypeAlias = Callable[[Tensor], Tensor]

_POINTS = 32  # on a circle
_RADII = 16  # to try, each half the last
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # any run of its multiples is well spread


class TriangularFunction(MatrixRoutine):
    """The triangular X that has a given diagonal and commutes with a complex triangular T.

    `kind` is "function", or "root" or "sign", whose own recurrences allow equal eigenvalues. Where
    there is no root, X is not finite.
    """

    def outcome(self, runtime: Runtime, t: Spec, diagonal: Spec, *, kind: str) -> Outcome:
        return Outcome(t.dtype, (fresh(t, t.shape),))


triangular_function = TriangularFunction("_triangular_function")


class Estimate(NamedTuple):
    value: Tensor
    error: Tensor  # about the largest in any entry, of shape [..., 1, 1]


def _turns(like: Tensor, count: int, angle: float) -> Tensor:
    steps = arange(count, dtype=like.real.dtype, device=like.device)
    return exp(steps * (1j * angle))


def _diagonal_matrices(like: Tensor, diagonals: Tensor) -> Tensor:
    return identities(like, like.shape) * diagonals[..., None, :]


def _direct(t: Tensor, function: Function) -> Estimate:
    epsilon, points = float(np.finfo(t.dtype).eps), diagonal_of(t)
    values = function(points)
    nudged = function(points + epsilon * peak_of(t)[..., 0])
    turns = _turns(t, t.shape[-1], _GOLDEN_ANGLE)
    doubts = (epsilon * abs(values) + abs(nudged - values)) * turns
    value = triangular_function(t, values, kind="function")
    # Equal eigenvalues can make the recurrence 0 / 0 whatever the values, so they move too.
    moved = t + _diagonal_matrices(t, 2 * epsilon * peak_of(t)[..., 0] * turns)
    other = triangular_function(moved, values + doubts, kind="function")
    return Estimate(value, peak_of(triu(other - value, 1)))


def _safe_radii(t: Tensor, function: Function) -> Tensor:
    """Around each eigenvalue, half the widest circle on which Cauchy's formulas hold; or 0."""
    points, circle = diagonal_of(t), _turns(t, _POINTS, 2 * math.pi / _POINTS)
    centre, widest = function(points), 2 * peak_of(t)[..., 0]
    tolerance = 4 * _POINTS * float(np.finfo(t.dtype).eps)
    radii = 0 * widest
    for halvings in reversed(range(_RADII)):
        radius = widest * 0.5**halvings
        around = function(points[..., None] + radius[..., None] * circle)
        defect = abs(around.mean(-1) - centre) + abs((around * circle).mean(-1))
        radii = where(defect < tolerance * abs(around).max(-1), 0.5 * radius, radii)
    return radii


def _averaged(t: Tensor, function: Function) -> Estimate:
    offsets = _safe_radii(t, function) * _turns(t, t.shape[-1], _GOLDEN_ANGLE)
    shift = _diagonal_matrices(t, offsets)
    halves, error = [0 * t, 0 * t], 0 * peak_of(t)
    for k in range(_POINTS):
        term = _direct(t + shift * complex(np.exp(2j * np.pi * k / _POINTS)), function)
        halves[k % 2] = halves[k % 2] + term.value * (1 / _POINTS)
        error = error + term.error * (1 / _POINTS)
    value = halves[0] + halves[1]
    # The trapezoid rule on half the points has the square root of the relative error.
    gap = peak_of(halves[0] - halves[1])
    return Estimate(value, error + where(gap > 0, gap * (gap / peak_of(value)), 0))


def function_of_triangle(op: str, t: Tensor, function: Function) -> Estimate:
    """Raises where fewer than about half the digits would be right."""
    epsilon = float(np.finfo(t.dtype).eps)
    defined = isfinite(function(diagonal_of(t))).all(-1)
    check_status(op, ~defined, "has an eigenvalue at which the function is not finite")
    best = _direct(t, function)
    is_good = best.error <= 30 * t.shape[-1] * epsilon * peak_of(best.value)
    is_good = is_good & isfinite(best.error)
    if anywhere(~is_good):
        other = _averaged(t, function)
        improves = ~is_good & isfinite(other.error) & ~(best.error <= other.error)
        best = Estimate(*(where(improves, *pair) for pair in zip(other, best, strict=True)))
    usable = (best.error <= 8 * math.sqrt(epsilon) * peak_of(best.value)) & isfinite(best.error)
    check_status(
        op,
        ~usable[..., 0, 0],
        "has eigenvalues too close together for this function; use 64 bits, or expm, logm, "
        "sqrtm or signm",
    )
    return best
