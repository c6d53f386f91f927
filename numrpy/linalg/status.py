"""Turning the status that a factorization leaves for each matrix into an error."""

from typing import NoReturn

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidIndexError, NumrpyError
from numrpy.layout import Shape
from numrpy.ops.decisions import with_all_examples
from numrpy.ops.diagonals import diagonal

__all__ = ["LinAlgError"]

SINGULAR = "is singular; lstsq and pinv accept such a matrix"
UNCONVERGED = "did not converge"
INDEFINITE = (
    "is not positive definite, as its leading block of order {} shows; add a multiple of the "
    "identity, or use solve or eigh"
)
_READ_WHOLE = 32  # bytes; a larger status is reduced on its device first


class LinAlgError(NumrpyError, np.linalg.LinAlgError):
    """A matrix is singular or indefinite, or an iteration on it did not converge."""


def fail(op: str, batch: Shape, position: int, problem: str) -> NoReturn:
    """Raise for the matrix at a row-major position. `problem` continues "the matrix ..."."""
    index = tuple(int(each) for each in np.unravel_index(position, batch)) if batch else ()
    place = f" at batch index {index[0] if len(index) == 1 else index}" if index else ""
    raise LinAlgError(f"{op}: the matrix{place} {problem}")


def check_status(op: str, status: Tensor, problem: str) -> None:
    """Raise for the first matrix whose status is not 0 or False, at the cost of one small read.

    `status` has the batch's shape. In `problem`, "{}" stands for the status.
    """
    status = with_all_examples(status)
    if status.nbytes <= _READ_WHOLE or status.runtime.backend == "cpu":
        codes = status.numpy().ravel()
        if codes.any():
            position = int(np.flatnonzero(codes)[0])
            fail(op, status.shape, position, problem.format(codes[position]))
    elif status.any().item():
        flat = status.reshape(-1)
        position = flat.astype(dt.bool_).argmax().item()
        fail(op, status.shape, position, problem.format(flat[position].item()))


def check_diagonal(op: str, triangle: Tensor) -> None:
    check_status(op, ~diagonal(triangle, 0, -2, -1).all(-1), SINGULAR)


def check_factors(factors: Tensor, pivots: Tensor) -> None:
    """Refuse singular LU factors, and pivots that would lead a library out of bounds."""
    stray = pivots.view(dt.uint32) >= pivots.shape[-1]
    if (stray | (diagonal(factors, 0, -2, -1) == 0)).any().item():
        if stray.any().item():
            raise InvalidIndexError(
                f"lu_solve: the pivots run from {pivots.min().item()} to {pivots.max().item()}, "
                f"outside the rows 0 to {pivots.shape[-1] - 1}; pass those of lu_factor"
            )
        check_diagonal("lu_solve", factors)
