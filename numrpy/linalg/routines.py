"""The routines behind the factorizations and the solvers.

Operands share one of the four dtypes and one batch shape. A driver raises `LinAlgError` itself,
under the name that its `op` parameter gives, and never sees an empty operand.
"""

from collections.abc import Mapping
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import DTYPES, fresh, matrix_shape, square_shape
from numrpy.ops.casting import assign, copy
from numrpy.ops.creation import eye
from numrpy.ops.views import broadcast_to

__all__: list[str] = []


def identities(like: Tensor | Spec, shape: tuple[int, ...]) -> Tensor:
    """A read-only stack of identity matrices, which need not be square."""
    return broadcast_to(
        eye(shape[-2], shape[-1], dtype=like.dtype, device=like.runtime.device), shape
    )


class MatrixRoutine(Routine):
    def __init__(self, name: str) -> None:
        super().__init__(name, DTYPES)
        self.label = self.label.removeprefix("linalg.")

    def of_empty(self, position: int, result: Spec) -> Tensor:
        """One result, where an operand has no elements."""
        return result.runtime.empty(result)

    def _planned(self, call: Call) -> Launch | Allocating:
        if all(operand.size for operand in call.operands):
            return super()._planned(call)
        specs = self.results(call)

        def plan(*operands: Tensor) -> Any:
            results = tuple(self.of_empty(*each) for each in enumerate(specs))
            return results if len(results) > 1 else results[0]

        return Allocating(plan)


class Lu(MatrixRoutine):
    def outcome(self, runtime: Runtime, a: Spec) -> Outcome:
        batch, m, n = matrix_shape("lu_factor", a)
        return Outcome(a.dtype, (fresh(a, a.shape), fresh(a, (*batch, min(m, n)), dt.int32)))


class Qr(MatrixRoutine):
    def outcome(self, runtime: Runtime, a: Spec, *, mode: str) -> Outcome:
        batch, m, n = matrix_shape("qr", a)
        k = min(m, n)
        shapes: dict[str, list[tuple[int, ...]]] = {
            "reduced": [(m, k), (k, n)],
            "complete": [(m, m), (m, n)],
            "r": [(k, n)],
            "raw": [(n, m), (k,)],
        }
        return Outcome(a.dtype, tuple(fresh(a, (*batch, *shape)) for shape in shapes[mode]))

    def of_empty(self, position: int, result: Spec) -> Tensor:
        # Only a complete Q can have elements.
        return (
            copy(identities(result, result.shape)) if result.size else result.runtime.empty(result)
        )


class Square(MatrixRoutine):
    """From a square matrix to another."""

    def outcome(self, runtime: Runtime, a: Spec) -> Outcome:
        square_shape(self.label, a)
        return Outcome(a.dtype, (fresh(a, a.shape),))


class Determinant(MatrixRoutine):
    def outcome(self, runtime: Runtime, a: Spec) -> Outcome:
        return Outcome(a.dtype, (fresh(a, square_shape(self.label, a)[0]),))

    def of_empty(self, position: int, result: Spec) -> Tensor:
        return assign(result.runtime.empty(result), 0 if position else 1)


class LogDeterminant(Determinant):
    def outcome(self, runtime: Runtime, a: Spec) -> Outcome:
        (sign,) = super().outcome(runtime, a).results
        return Outcome(a.dtype, (sign, fresh(a, sign.shape, dt.real_dtype(a.dtype))))


class Solver(MatrixRoutine):
    """Its last operand holds the right-hand sides, as columns. `systems.py` checks the shapes."""

    def outcome(self, runtime: Runtime, *operands: Spec, **params: Any) -> Outcome:
        sides = operands[-1]
        assert (operands[0].dtype, operands[0].shape[:-2]) == (sides.dtype, sides.shape[:-2])
        return Outcome(sides.dtype, (fresh(sides, sides.shape),))

    def public_params(self, params: Mapping[str, Any]) -> Mapping[str, Any]:
        return {name: value for name, value in params.items() if name != "op"}


lu = Lu("linalg.lu_factor")  # (a) -> the packed factors, and pivots counted from 0
qr = Qr("linalg.qr")  # (a, mode)
cholesky = Square("linalg.cholesky")  # (a) -> the lower factor, from the lower triangle
inv: Square = Square("linalg.inv")
det = Determinant("linalg.det")
slogdet = LogDeterminant("linalg.slogdet")
solve: Solver = Solver("linalg.solve")  # (a, b, op)
lu_solve = Solver("_lu_solve")  # (lu, pivots, b, trans)
solve_triangular = Solver("_solve_triangular")  # (a, b, lower, unit, op); op=None checks nothing
solve_banded = Solver("_solve_banded")  # (band, b, below, above)
