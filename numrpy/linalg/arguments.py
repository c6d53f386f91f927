"""What linear algebra asks of its operands: one of four dtypes, and matrices in the last axes."""

from collections.abc import Sequence
from typing import Any, TypeVar

from numrpy import dtypes as dt
from numrpy.core.operands import as_tensors
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops.casting import astype
from numrpy.ops.products import conjugated
from numrpy.ops.views import matrix_transpose

__all__: list[str] = []

T = TypeVar("T")

DTYPES = (dt.float32, dt.float64, dt.complex64, dt.complex128)


def lapack_name(name: str, dtype: DType) -> str:
    """A real routine's name for this dtype, as LAPACK, cuSOLVER and cuBLAS spell it."""
    if dtype in dt.COMPLEX:
        name = name.replace("orgqr", "ungqr").replace("syev", "heev")
    return "sdcz"[DTYPES.index(dtype)] + name


def inexact(op: str, *values: Any) -> list[Tensor]:
    """The operands on one device, in one of DTYPES.

    Integers and booleans count as the device's default float, and narrow floats as `float32`.
    """
    tensors = as_tensors(op, values)
    dtype = tensors[0].dtype
    if dtype in DTYPES and all(x.dtype == dtype for x in tensors):
        return tensors
    default = tensors[0].runtime.defaults.real
    dtype = dt.promote(
        dt.working_dtype(x.dtype) if dt.kind(x.dtype) in "fc" else default for x in tensors
    )
    return [astype(x, dtype, copy=False) for x in tensors]


def matrix_shape(op: str, x: Tensor | Spec) -> tuple[Shape, int, int]:
    """The batch shape, the rows and the columns."""
    if x.ndim < 2:
        raise ShapeError(f"{op}: shape {x.shape} is no matrix; it needs at least two axes")
    return x.shape[:-2], x.shape[-2], x.shape[-1]


def square_shape(op: str, x: Tensor | Spec) -> tuple[Shape, int]:
    """The batch shape and the order."""
    batch, rows, columns = matrix_shape(op, x)
    if rows != columns:
        raise ShapeError(f"{op}: shape {x.shape} is not square; its last two sizes must be equal")
    return batch, rows


def one_of(op: str, name: str, value: Any, choices: Sequence[T]) -> T:
    """The choice that equals `value`, so that a plan's key holds it in one type."""
    if value is None or isinstance(value, str | int | float):
        for choice in choices:
            if value == choice:
                return choice
    raise InvalidValueError(f"{op}: {name} must be one of {tuple(choices)}, not {value!r}")


def fresh(like: Tensor | Spec, shape: Shape, dtype: DType | None = None) -> Spec:
    """The spec of a row-major result on the device of `like`, by default in its dtype."""
    return make_spec(like.runtime, like.dtype if dtype is None else dtype, shape)


def adjoint(x: Tensor) -> Tensor:
    """The conjugate transpose, which is a view of a real tensor."""
    return matrix_transpose(conjugated(x))
