"""Anything that multiplies a vector: a matrix, a function, a preconditioner, or their algebra."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import Device, DeviceLike, runtime_of
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import DeviceMismatchError, InvalidTypeError, InvalidValueError, ShapeError
from numrpy.ops.creation import empty
from numrpy.ops.inspection import result_type
from numrpy.ops.joining import stack
from numrpy.ops.transfer import asarray
from numrpy.sparse import inputs
from numrpy.sparse.arrays import SparseArray, as_sparse
from numrpy.sparse.linalg.bare import State, as_tensor

__all__ = ["LinearOperator", "aslinearoperator"]

Apply: TypeAlias = Callable[[Tensor], Tensor]


def conj(x: Tensor) -> Tensor:
    """Without a copy of a real tensor. It also takes a bare array."""
    return x.conj() if x.dtype.kind == "c" else x


def untraced(x: Tensor) -> Tensor:
    """An iteration's own derivative is not its limit's, and dropping it would give a wrong 0."""
    while (tracer := top_tracer([x])) is not None:
        if not tracer.is_idle():
            tracer.refuse("an iterative solver or eigensolver")
        x = tracer.lower(x)
    return x


class LinearOperator:
    """A matrix that is known by its products, with SciPy's arguments and methods.

    Call it with `(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)`. Or subclass
    it, call `super().__init__(dtype, shape)`, and define `_matvec` or `_matmat`, and for the
    adjoint `_rmatvec`, `_rmatmat` or `_adjoint`. The functions get tensors. Without a `device`, it
    works wherever its operand is.

    >>> shift = nr.sparse.linalg.LinearOperator((3, 3), matvec=lambda x: nr.roll(x, 1))
    >>> ((2 * shift) @ [1, 2, 3]).tolist()
    [6, 2, 4]
    """

    ndim = 2
    __array_ufunc__ = None  # so that `array @ operator` comes here
    __array_priority__ = 101

    shape: tuple[int, int]
    dtype: DType | None
    device: Device | None = None
    # Whether its products only launch kernels and never read the host, so a graph may hold them.
    _is_capturable = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any, *, device: DeviceLike | None = None) -> None:
        sizes = layout.as_shape("LinearOperator", shape)
        if len(sizes) != 2:
            raise ShapeError(f"LinearOperator: shape {sizes} is not a matrix's; give two sizes")
        self.shape = (sizes[0], sizes[1])
        self.dtype = None if dtype is None else dt.as_dtype("LinearOperator", dtype)
        self.device = None if device is None else runtime_of(device).device

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Tensor) -> Any:
        if not self._defines("_matmat"):
            raise InvalidTypeError(f"{type(self).__name__}: define _matvec or _matmat")
        return self._matmat(x.reshape(-1, 1))

    def _matmat(self, x: Tensor) -> Any:
        return self._by_columns(self.matvec, x, self.shape[0])

    def _rmatvec(self, x: Tensor) -> Any:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if self._defines("_rmatmat"):
            return self._rmatmat(x.reshape(-1, 1))
        raise NotImplementedError(f"rmatvec: {self!r} has no adjoint; give it an rmatvec")

    def _rmatmat(self, x: Tensor) -> Any:
        if self._defines("_adjoint"):
            return self.H.matmat(x)
        return self._by_columns(self.rmatvec, x, self.shape[1])

    def _adjoint(self) -> LinearOperator:
        return _derived(self.shape[::-1], self.rmatmat, self.matmat, self, vectors=_swapped(self))

    def _by_columns(self, apply: Apply, x: Tensor, rows: int) -> Tensor:
        if not x.shape[1]:
            return empty((rows, 0), result_type(self.dtype or x, x), device=x.device)
        return stack([apply(x[:, column]) for column in range(x.shape[1])], axis=1)

    def _operand(self, op: str, x: Any) -> Tensor:
        if self.device is None:
            return adopt(op, x, common_runtime(op, [x]))  # type: ignore[no-any-return]
        if isinstance(x, Tensor) and x.device != self.device:
            raise DeviceMismatchError(
                f"{op}: the operator is on {self.device} and the tensor on {x.device}; use on()"
            )
        return adopt(op, x, runtime_of(self.device))  # type: ignore[no-any-return]

    def _checked(self, op: str, x: Any) -> Tensor:
        x = self._operand(op, x)
        rows, columns = self.shape[::-1] if op[0] == "r" else self.shape
        tails = (x.shape[1:2] or (1,),) if op.endswith("mat") else ((), (1,))
        if x.shape not in [(columns, *tail) for tail in tails]:
            raise ShapeError(
                f"{op}: shape {x.shape} does not fit an operator of shape {self.shape}; give "
                f"{'a matrix' if op.endswith('mat') else 'a vector'} of {columns} rows"
            )
        y, shape = getattr(self, f"_{op}")(x), (rows, *x.shape[1:])
        y = adopt(op, y, common_runtime(op, (x, y)))
        if y.shape == shape:
            return y  # type: ignore[no-any-return]
        if y.shape not in ((rows,), (rows, 1)) or shape[1:] not in ((), (1,)):
            raise ShapeError(f"{op}: the function returned shape {y.shape}; it must give {shape}")
        return y.reshape(shape)  # type: ignore[no-any-return]

    def matvec(self, x: Any) -> Tensor:
        """`A @ x`, for a vector or one column."""
        return self._checked("matvec", x)

    def rmatvec(self, x: Any) -> Tensor:
        """`A.H @ x`, for a vector or one column."""
        return self._checked("rmatvec", x)

    def matmat(self, X: Any) -> Tensor:
        """`A @ X`."""
        return self._checked("matmat", X)

    def rmatmat(self, X: Any) -> Tensor:
        """`A.H @ X`."""
        return self._checked("rmatmat", X)

    def _product_in(self, dtype: DType) -> Apply:
        """For a solver's loop: the product with a vector of `dtype`, which gives that dtype.

        The result is the caller's to overwrite, and the vector is left as it was.
        """

        def product(x: Tensor) -> Tensor:
            y = untraced(self.matvec(x))
            if not dt.casts_within_kind(y.dtype, dtype):
                raise InvalidTypeError(
                    f"LinearOperator: a product is {y.dtype}, but the operator's dtype is "
                    f"{self.dtype}; give it dtype={y.dtype}"
                )
            # A user's function may return its argument, or memory that it keeps.
            return y.astype(dtype, copy=not self._is_capturable or x.runtime.overlaps(x, y))

        return product

    def _bare_product_in(self, dtype: DType) -> Callable[[Array], Array]:
        """The same for the CPU's arrays."""
        product = self._product_in(dtype)
        return lambda x: np.ascontiguousarray(product(as_tensor(x))._data)

    def _state_product_in(self, dtype: DType, device: Device) -> Callable[[State], State]:
        """Whichever of the two suits what a solver holds on `device`."""
        return (self._bare_product_in if device == "cpu" else self._product_in)(dtype)

    def adjoint(self) -> LinearOperator:
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        forward, backward = _conjugated(self.rmatmat), _conjugated(self.matmat)
        vectors = _conjugated(self.rmatvec), _conjugated(self.matvec)
        return _derived(self.shape[::-1], forward, backward, self, vectors=vectors)

    H = property(adjoint)
    T = property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with a vector, a matrix, another operator or a number."""
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ShapeError(f"LinearOperator: cannot multiply {self.shape} by {x.shape}")
            shape = self.shape[0], x.shape[1]
            return _derived(shape, lambda v: self @ (x @ v), lambda v: x.H @ (self.H @ v), self, x)
        if _is_number(x):
            scaled = lambda v: self @ v * x, lambda v: self.H @ v * x.conjugate()
            return _derived(self.shape, *scaled, self, factor=x)
        if isinstance(x, SparseArray) or inputs.is_scipy(x):
            return self.dot(as_operator(x, self.device))
        x = self._operand("matmul", x)
        return self.matvec(x) if x.ndim < 2 or x.shape[1:] == (1,) else self.matmat(x)

    __call__ = __mul__ = dot

    def __matmul__(self, x: Any) -> Any:
        return self.dot(_not_a_number(x))

    def __rmul__(self, x: Any) -> Any:
        if _is_number(x):
            return self.dot(x)
        return self.T.dot(self._operand("matmul", x).T).T

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_a_number(x))

    def __truediv__(self, x: Any) -> Any:
        return self.dot(1 / x) if _is_number(x) else NotImplemented

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if self.shape != x.shape:
            raise ShapeError(f"LinearOperator: cannot add shapes {self.shape} and {x.shape}")
        sums = lambda v: self @ v + x @ v, lambda v: self.H @ v + x.H @ v
        return _derived(self.shape, *sums, self, x)

    def __sub__(self, x: Any) -> Any:
        return self + -x if isinstance(x, LinearOperator) else NotImplemented

    def __pow__(self, exponent: int) -> LinearOperator:
        count = layout.as_int("LinearOperator", "the exponent", exponent)
        if count < 0 or self.shape[0] != self.shape[1]:
            raise InvalidValueError(
                f"LinearOperator: cannot raise shape {self.shape} to the power {count}; it needs "
                "a square operator and an exponent of 0 or more"
            )
        return _derived(
            self.shape,
            lambda v: functools.reduce(lambda y, _: self @ y, range(count), v.copy()),
            lambda v: functools.reduce(lambda y, _: self.H @ y, range(count), v.copy()),
            self,
        )

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} LinearOperator with dtype={self.dtype}>"


def _is_number(x: object) -> bool:
    return isinstance(x, int | float | complex | np.number)


def _not_a_number(x: Any) -> Any:
    if _is_number(x):
        raise InvalidValueError(f"LinearOperator: @ cannot take the number {x}; use *")
    return x


def _conjugated(apply: Apply) -> Apply:
    return lambda x: conj(apply(conj(x)))


def _swapped(operator: LinearOperator) -> tuple[Apply, Apply]:
    return operator.rmatvec, operator.matvec


class Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Apply | None,
        rmatvec: Apply | None = None,
        matmat: Apply | None = None,
        dtype: DTypeLike | None = None,
        rmatmat: Apply | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        super().__init__(dtype, shape, device=device)
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        self._given = {name: each for name, each in given.items() if each is not None}
        if not (matvec or matmat) or not all(map(callable, self._given.values())):
            raise InvalidTypeError(
                "LinearOperator: matvec and the other products must be functions"
            )
        vars(self).update(self._given)

    def _defines(self, name: str) -> bool:
        return name in self._given


def _derived(
    shape: Any,
    forward: Apply,
    backward: Apply,
    *parts: LinearOperator,
    vectors: tuple[Apply, Apply] | None = None,
    factor: complex = 1,
) -> LinearOperator:
    """An operator that is made of `parts`, from its product and its adjoint's."""
    dtypes = [part.dtype for part in parts if part.dtype is not None]
    dtype = result_type(*dtypes, factor) if len(dtypes) == len(parts) else None
    device = next((part.device for part in parts if part.device is not None), None)
    matvec, rmatvec = vectors or (forward, backward)
    result = Functions(shape, matvec, rmatvec, forward, dtype, backward, device=device)
    result._is_capturable = all(part._is_capturable for part in parts)
    return result


class MatrixOperator(LinearOperator):
    """Of a sparse array or a dense tensor."""

    _is_capturable = True

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape, device=matrix.device)
        self.A = matrix

    def _matmat(self, x: Tensor) -> Any:
        return self.A @ x

    def _rmatmat(self, x: Tensor) -> Any:
        return conj(self.A.T @ conj(x))

    _matvec, _rmatvec = _matmat, _rmatmat

    def _adjoint(self) -> LinearOperator:
        turned = self.A.T
        is_dense = isinstance(turned, Tensor)
        return MatrixOperator(conj(turned) if is_dense else turned._like(conj(turned.data)))

    def _matrix_in(self, dtype: DType) -> Any:
        is_dense = isinstance(self.A, Tensor)
        matrix = untraced(self.A) if is_dense else self.A._like(untraced(self.A.data)).tocsr()
        return matrix.astype(dtype, copy=False)

    def _product_in(self, dtype: DType) -> Apply:
        return self._matrix_in(dtype).__matmul__  # type: ignore[no-any-return]

    def _bare_product_in(self, dtype: DType) -> Callable[[Array], Array]:
        a = self._matrix_in(dtype)
        if isinstance(a, Tensor):
            return a._data.__matmul__  # type: ignore[no-any-return]
        from scipy.sparse._sparsetools import csr_matvec  # the loop under SciPy's `@`

        operands = *a.shape, a.indptr._data, a.indices._data, np.ascontiguousarray(a.data._data)

        def product(x: Array) -> Array:
            y = np.zeros(operands[0], dtype)
            csr_matvec(*operands, x, y)
            return y

        return product


def as_operator(a: Any, device: DeviceLike | None) -> LinearOperator:
    """A matrix that is on the host, as SciPy's or NumPy's, goes to `device`."""
    if isinstance(a, LinearOperator):
        return a
    if isinstance(a, SparseArray) or inputs.is_scipy(a):
        matrix = as_sparse(a, device)
        return MatrixOperator(matrix._as_matrix())
    if isinstance(a, Tensor | np.ndarray | list | tuple):
        dense = a if isinstance(a, Tensor) else asarray(a, device=device)
        return MatrixOperator(dense.reshape(1, -1) if dense.ndim < 2 else dense)
    if hasattr(a, "shape") and hasattr(a, "matvec"):
        names = "matvec", "rmatvec", "matmat", "dtype", "rmatmat"
        return Functions(a.shape, *[getattr(a, name, None) for name in names])
    raise InvalidTypeError(
        f"aslinearoperator: cannot use a {type(a).__name__}; pass a sparse or dense matrix, or "
        "LinearOperator(shape, matvec=function)"
    )


def aslinearoperator(A: Any) -> LinearOperator:
    """The operator of a sparse or dense matrix, or of an object with `shape` and `matvec`.

    >>> nr.sparse.linalg.aslinearoperator([[1, 2], [3, 4]]).rmatvec([1, 0]).tolist()
    [1, 2]
    """
    return as_operator(A, None)
