"""The singular value decomposition."""

from typing import Literal, NamedTuple, overload

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg.arguments import fresh, inexact, matrix_shape
from numrpy.linalg.routines import MatrixRoutine, identities
from numrpy.ops.casting import copy

__all__ = ["svd", "svdvals"]


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class SingularValues(MatrixRoutine):
    def outcome(self, runtime: Runtime, x: Spec) -> Outcome:
        batch, m, n = matrix_shape("svdvals", x)
        return Outcome(x.dtype, (fresh(x, (*batch, min(m, n)), dt.real_dtype(x.dtype)),))


class SingularVectors(MatrixRoutine):
    def outcome(self, runtime: Runtime, x: Spec, *, full_matrices: bool) -> Outcome:
        batch, m, n = matrix_shape("svd", x)
        k = min(m, n)
        u = fresh(x, (*batch, m, m if full_matrices else k))
        vh = fresh(x, (*batch, n if full_matrices else k, n))
        return Outcome(x.dtype, (u, fresh(x, (*batch, k), dt.real_dtype(x.dtype)), vh))

    def of_empty(self, position: int, result: Spec) -> Tensor:
        # Only a full U or Vh can have elements.
        if not result.size:
            return result.runtime.empty(result)
        return copy(identities(result, result.shape))


_svd, _svdvals = SingularVectors("linalg.svd"), SingularValues("linalg.svdvals")


@overload
def svd(
    x: TensorLike,
    /,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    x: TensorLike,
    /,
    full_matrices: bool = True,
    *,
    compute_uv: Literal[False],
    hermitian: bool = False,
) -> Tensor: ...
def svd(
    x: TensorLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor:
    """`x = U @ diag(S) @ Vh`, with orthonormal `U` and `Vh` whatever the rank, and `S` descending.

    `U` and `Vh` are square, or without `full_matrices` have `min(M, N)` columns and rows.
    `hermitian` is NumPy's promise that `x` is so; it changes nothing, and all of `x` is read.

    >>> u, s, vh = nr.linalg.svd([[0.0, 2.0, 0.0], [3.0, 0.0, 0.0]], full_matrices=False)
    >>> s.tolist(), vh.shape
    ([3.0, 2.0], (2, 3))
    """
    if not compute_uv:
        return svdvals(x)
    return SVDResult(*_svd(*inexact("svd", x), full_matrices=bool(full_matrices)))


def svdvals(x: TensorLike, /) -> Tensor:
    """The singular values of each matrix, in descending order.

    >>> nr.linalg.svdvals([[2.0, 0.0], [0.0, -3.0]]).round(6).tolist()
    [3.0, 2.0]
    """
    values: Tensor = _svdvals(*inexact("svdvals", x))
    return values
