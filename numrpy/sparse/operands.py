"""Taking the operands of a function of sparse arrays."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidTypeError, ShapeError
from numrpy.ops import reductions
from numrpy.sparse.arrays import SparseArray, as_sparse
from numrpy.sparse.inputs import is_scipy

__all__: list[str] = []


def as_matrix(op: str, a: Any) -> SparseArray:
    matrix = as_sparse(a)
    if matrix.ndim != 2:
        raise ShapeError(f"{op}: shape {matrix.shape} is not a matrix; give it two axes")
    return matrix


def on_one_device(op: str, *operands: Any) -> list[Any]:
    """Each as a sparse array, a tensor or a number."""
    runtime = common_runtime(op, [x.data if isinstance(x, SparseArray) else x for x in operands])
    return [
        as_sparse(x, runtime.device)
        if isinstance(x, SparseArray) or is_scipy(x)
        else adopt(op, x, runtime, keep_scalars=True)
        for x in operands
    ]


def pair(op: str, a: Any, b: Any) -> list[Any]:
    """As `on_one_device`, of which at least one is sparse."""
    both = on_one_device(op, a, b)
    if not any(isinstance(x, SparseArray) for x in both):
        raise InvalidTypeError(f"{op}: neither operand is sparse; use the dense function")
    return both


def is_scalar(x: Any) -> bool:
    is_number = type(x) in dt.PYTHON_KINDS or isinstance(x, np.generic)
    return is_number or (isinstance(x, Tensor) and x.ndim == 0)


def shape_of(x: Any) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def is_followed(*values: Tensor) -> bool:
    """Whether a transform follows any of them. A zero that has a derivative must stay stored."""
    return any(x._spec.plain is not None for x in values)


def without_zeros(a: SparseArray) -> SparseArray:
    is_final = is_followed(a.data) or reductions.all(a.data).item()  # cheaper than listing places
    return a if is_final else a._where(a.data)
