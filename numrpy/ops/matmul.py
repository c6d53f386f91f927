"""The matrix product."""

from typing import NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensors
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, Strides
from numrpy.ops.casting import astype

__all__ = ["matmul"]


class Product(NamedTuple):
    """The sizes of `[*batch, m, k] @ [*batch, k, n]`, and each operand's strides over them."""

    batch: Shape
    m: int
    k: int
    n: int
    a_strides: Strides
    b_strides: Strides
    result_shape: Shape  # without the axis that a vector operand lacks

    @property
    def shape(self) -> Shape:
        return (*self.batch, self.m, self.n)


def product_of(op: str, a: Spec, b: Spec) -> Product:
    """A vector is taken as a row on the left, and as a column on the right."""
    if a.ndim == 0 or b.ndim == 0:
        raise ShapeError(f"{op}: shapes {a.shape} and {b.shape} include a scalar; use * to scale")
    a_shape, a_strides = ((1, *a.shape), (0, *a.strides)) if a.ndim == 1 else (a.shape, a.strides)
    b_shape, b_strides = ((*b.shape, 1), (*b.strides, 0)) if b.ndim == 1 else (b.shape, b.strides)
    (m, k), (b_rows, n) = a_shape[-2:], b_shape[-2:]
    if k != b_rows:
        raise ShapeError(
            f"{op}: cannot multiply shapes {a.shape} and {b.shape}, since {k} columns meet "
            f"{b_rows} rows; transpose one with .mT if it is stored the other way"
        )
    batch = layout.broadcast_shapes(f"{op} (batch axes)", (a_shape[:-2], b_shape[:-2]))
    return Product(
        batch,
        m,
        k,
        n,
        layout.broadcast_strides(a_shape, a_strides, (*batch, m, k)),
        layout.broadcast_strides(b_shape, b_strides, (*batch, k, n)),
        batch + (m,) * (a.ndim > 1) + (n,) * (b.ndim > 1),
    )


class Matmul(Op):
    """A `dtype` is an integer type that the kernel widens integer operands to as it reads them."""

    def rule(self, runtime: Runtime, a: Spec, b: Spec, dtype: DType | None = None) -> Signature:
        common = dt.promote_pair(a.dtype, b.dtype)
        shape = product_of("matmul", a, b).result_shape
        result = dt.arithmetic_dtype(common) if dtype is None else dtype
        return Signature(common, make_spec(runtime, result, shape))


_matmul = Matmul("matmul")


def matmul(
    x1: TensorLike, x2: TensorLike, /, *, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """`x1 @ x2`, over broadcast batches. Narrow floats are summed in `float32`.

    With `dtype`, the operands count as that type, as in NumPy, and so `int8` is summed in `int32`.

    >>> nr.matmul([[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    >>> x = nr.full(2, 100, dtype=nr.int8)
    >>> nr.matmul(x, x, dtype=nr.int32).item()
    20000
    """
    if dtype is None:
        return _matmul(x1, x2, out=out)
    operands = as_tensors("matmul", [x1, x2], out if isinstance(out, Tensor) else None)
    wanted = operands[0].runtime.resolve_dtype("matmul", dtype)
    for x in operands:
        if not dt.casts_within_kind(x.dtype, wanted):
            raise UnsupportedDTypeError(
                f"matmul: an operand of {x.dtype} cannot count as {wanted}; convert it with astype"
            )
    if wanted in dt.INTEGERS and dt.promote([wanted, *(x.dtype for x in operands)]) == wanted:
        return _matmul(*operands, out=out, dtype=wanted)
    return _matmul(*(astype(x, wanted, copy=False) for x in operands), out=out)
