"""Between a matrix of distances and the vector of those above its diagonal."""

import math

from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops.creation import arange, zeros
from numrpy.ops.diagonals import diagonal
from numrpy.ops.folded_product import above_diagonal, row_starts
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.selection import where

__all__ = ["squareform"]


def _to_matrix(vector: Tensor) -> Tensor:
    size = (1 + math.isqrt(1 + 8 * vector.size)) // 2
    if size * (size - 1) // 2 != vector.size:
        raise ShapeError(
            f"squareform: {vector.size} distances are not those of any number of points; "
            "n points have n * (n - 1) / 2"
        )
    columns = arange(size, device=vector.device)
    rows, shifts = columns[:, None], row_starts(size, vector) - columns
    above = where(rows < columns, shifts[:, None] + columns, 0)
    return take(concat([zeros(1, vector.dtype, device=vector.device), vector]), above + above.T)


def _to_vector(matrix: Tensor, checks: bool) -> Tensor:
    if matrix.shape[0] != matrix.shape[1]:
        raise ShapeError(f"squareform: the matrix has shape {matrix.shape}; give a square one")
    if checks and ((matrix != matrix.T).any() | diagonal(matrix).any()).item():
        raise InvalidValueError(
            "squareform: a distance matrix is symmetric, with a diagonal of zeros; "
            "pass checks=False to take what lies above the diagonal regardless"
        )
    return above_diagonal(matrix)


def squareform(X: TensorLike, force: str = "no", checks: bool = True) -> Tensor:
    """The symmetric matrix of the distances that `pdist` gives, or the reverse.

    `force` may insist on "tomatrix" or "tovector". `checks` tests a matrix's symmetry and diagonal.

    >>> nr.spatial.squareform([1, 2, 3]).tolist()
    [[0, 1, 2], [1, 0, 3], [2, 3, 0]]
    """
    x = as_tensor("squareform", X)
    ranks = {"no": (1, 2), "tomatrix": (1,), "tovector": (2,)}.get(str(force).lower())
    if ranks is None:
        raise InvalidValueError(
            f"squareform: force is {force!r}; use 'no', 'tomatrix' or 'tovector'"
        )
    if x.ndim not in ranks:
        raise ShapeError(
            f"squareform: X has shape {x.shape}; with force={force!r}, give it "
            f"{' or '.join(map(str, ranks))} axes"
        )
    return _to_matrix(x) if x.ndim == 1 else _to_vector(x, checks)
