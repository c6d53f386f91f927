"""Elementwise arithmetic. A result that would be nonzero where nothing is stored is dense if an
operand is, and is otherwise refused."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numrpy import layout
from numrpy.core.dispatch import public_function
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops import arithmetic
from numrpy.ops.creation import ones, zeros
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.repeat import repeat
from numrpy.ops.views import broadcast_to
from numrpy.sparse import merging
from numrpy.sparse.arrays import SparseArray, as_sparse, assembled
from numrpy.sparse.construction import kronecker
from numrpy.sparse.inputs import as_matrix
from numrpy.sparse.operands import is_scalar, pair, shape_of, without_zeros
from numrpy.sparse.structure import Coordinates

__all__ = ["add", "add_to_nonzeros", "divide", "multiply", "subtract"]


def _is_sparse(x: Any) -> bool:
    return isinstance(x, SparseArray)


def _common_shape(op: str, a: Any, b: Any) -> Shape:
    return layout.broadcast_shapes(op, (shape_of(a), shape_of(b)))


def _broadcast(op: str, a: SparseArray, shape: Shape) -> SparseArray:
    if len(shape) > 2:
        raise ShapeError(f"{op}: a sparse result cannot have shape {shape}; use toarray()")
    if a.shape == shape:
        return a
    sizes = zip(as_matrix(a.shape), as_matrix(shape), strict=True)
    repeats = [1 if own == wanted else wanted for own, wanted in sizes]
    copies = as_sparse(ones(repeats, bool, device=a.device))
    structure: Coordinates = kronecker(a._as_matrix(), copies)
    values = repeat(a.data, copies.nnz)
    return assembled(structure, values)._with_shape(shape)


def _in_rows(function: Callable[..., SparseArray], a: SparseArray, b: SparseArray) -> SparseArray:
    """`function` of two canonical CSR matrices. As in SciPy, it gives CSC if `a` is CSC."""
    if a.format == "csc":
        return _in_rows(function, a.T, b.T).T
    left, right = (x._as_matrix().tocsr()._canonical() for x in (a, b))
    return function(left, right)._with_shape(a.shape)


def _dense_refusal(op: str, remedy: str = "") -> InvalidValueError:
    return InvalidValueError(
        f"{op}: the result would be nonzero wherever nothing is stored; use {remedy}toarray()"
    )


def paired(name: str, a: Any, b: Any) -> Any:
    """The elementwise function `name`, with 0 for whatever is not stored."""
    op, function = f"sparse.{name}", public_function(name)
    if name in ("equal", "not_equal") and (b is None or isinstance(b, str)):
        return NotImplemented
    a, b = pair(op, a, b)
    if _is_sparse(a) and _is_sparse(b):
        if a.shape != b.shape:
            raise ShapeError(f"{op}: the shapes are {a.shape} and {b.shape}; they must be equal")
        if name in ("equal", "less_equal", "greater_equal"):
            raise _dense_refusal(op, "!=, < or >, or ")
        return _in_rows(partial(merging.combined, name), a, b)
    _common_shape(op, a, b)
    if not (is_scalar(a) or is_scalar(b)):
        return function(*[x.toarray() if _is_sparse(x) else x for x in (a, b)])
    source = (a if _is_sparse(a) else b)._canonical()

    def beside_scalar(values: Tensor) -> Tensor:
        return function(values, b) if _is_sparse(a) else function(a, values)  # type: ignore[no-any-return]

    if beside_scalar(zeros((), source.dtype, device=source.device)).item():
        raise _dense_refusal(op, "add_to_nonzeros or " if name in ("add", "subtract") else "")
    return without_zeros(source._like(beside_scalar(source.data)))


def add(a: Any, b: Any, /) -> Any:
    """`a + b`: sparse if both are, and dense if one is.

    >>> a = nr.sparse.csr_array([[1, 0], [0, 2]])
    >>> nr.sparse.add(a, a.T).data.tolist()
    [2, 4]
    """
    return paired("add", a, b)


def subtract(a: Any, b: Any, /) -> Any:
    """`a - b`: sparse if both are, without the zeros that result, and dense if one is.

    >>> a = nr.sparse.csr_array([[1, 3], [0, 2]])
    >>> nr.sparse.subtract(a, a.T).data.tolist()
    [3, -3]
    """
    return paired("subtract", a, b)


def _scaled(op: str, function: Callable[..., Tensor], a: SparseArray, factor: Any) -> SparseArray:
    """`function` of each stored value and the number, or the element of a tensor, beside it."""
    if a.dtype.kind in "biu":  # duplicates may wrap, which the result's dtype need not
        a = a._canonical()
    if is_scalar(factor):
        return a._like(function(a.data, factor))
    shape = _common_shape(op, a, factor)
    a = _broadcast(op, a, shape).tocoo()
    return a._like(function(a.data, broadcast_to(factor, shape)[a.coords]))


def multiply(a: Any, b: Any, /) -> SparseArray:
    """`a * b`, element by element, with broadcasting. With a dense tensor it gives COO.

    >>> nr.sparse.multiply(nr.sparse.csr_array([[1, 0], [0, 2]]), [10, 100]).data.tolist()
    [10, 200]
    """
    op = "sparse.multiply"
    a, b = pair(op, a, b)
    if not (_is_sparse(a) and _is_sparse(b)):
        return _scaled(op, arithmetic.multiply, *((a, b) if _is_sparse(a) else (b, a)))
    shape = _common_shape(op, a, b)
    return paired("multiply", _broadcast(op, a, shape), _broadcast(op, b, shape))  # type: ignore[no-any-return]


def _quotients(a: SparseArray, b: SparseArray) -> SparseArray:
    pattern, left, right, in_both = merging.union(a, b)
    if in_both is not None:
        shared = flatnonzero(in_both)
        pattern, left, right = pattern.selected(shared), left[shared], right[shared]
    return assembled(pattern, left / right)


def divide(a: Any, b: Any, /) -> SparseArray:
    """`a / b` where `a` is stored, and `b` too if it is sparse. SciPy gives NaN and inf elsewhere.

    >>> a, b = nr.sparse.csr_array([[1, 0, 6]]), nr.sparse.csr_array([[0, 5, 4]])
    >>> nr.sparse.divide(a, b).toarray().tolist()
    [[0.0, 0.0, 1.5]]
    """
    op = "sparse.divide"
    a, b = pair(op, a, b)
    if not _is_sparse(a):
        raise _dense_refusal(op)
    if not _is_sparse(b):
        return _scaled(op, arithmetic.divide, a, b)
    if a.shape != b.shape:
        raise ShapeError(f"{op}: the shapes are {a.shape} and {b.shape}; they must be equal")
    return _in_rows(_quotients, a, b)


def in_place(name: str, a: SparseArray, factor: Any) -> Any:
    """`a *= 2` writes to `data`. With anything but a number, Python makes a new array instead."""
    if not is_scalar(factor):
        return NotImplemented
    public_function(name)(a.data, factor, out=a.data)
    return a


def _with_scalar(op: str, a: Any, scalar: Any) -> tuple[SparseArray, Any]:
    a, scalar = pair(op, as_sparse(a), scalar)
    if not is_scalar(scalar):
        raise InvalidTypeError(f"{op}: got an array of shape {scalar.shape}; pass one number")
    return a._canonical(), scalar


def add_to_nonzeros(A: Any, /, scalar: Any) -> SparseArray:
    """`scalar` added to each stored element, once duplicates are summed.

    >>> nr.sparse.add_to_nonzeros(nr.sparse.csr_array([[1, 0]]), 10).toarray().tolist()
    [[11, 0]]
    """
    a, scalar = _with_scalar("sparse.add_to_nonzeros", A, scalar)
    return a._like(a.data + scalar)


def power(a: SparseArray, n: Any, dtype: Any = None) -> SparseArray:
    """Each stored element to the power `n`, which is not 0."""
    a, n = _with_scalar("sparse.power", a, n)
    if (n.item() if isinstance(n, Tensor) else n) == 0:
        raise _dense_refusal("sparse.power")
    return a._like((a.data if dtype is None else a.data.astype(dtype)) ** n)


def of_values(name: str, a: SparseArray) -> SparseArray:
    """The elementwise function `name`, which is 0 at 0."""
    is_additive = name in ("negative", "positive", "real", "imag")
    source = a if is_additive else a._canonical()
    return source._like(public_function(name)(source.data))


def conjugate(a: SparseArray, copy: bool = True) -> SparseArray:
    if a.dtype.kind == "c":
        return a._like(a.data.conj())
    return a.copy() if copy else a
