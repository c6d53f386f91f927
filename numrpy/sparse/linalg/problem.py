"""What the iterative methods share: their arguments, and for a linear system the outer loop."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeAlias

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import Device, default_device, runtime_of
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import DeviceMismatchError, InvalidTypeError, InvalidValueError, ShapeError
from numrpy.graph.capture import supports_capture
from numrpy.linalg.status import LinAlgError
from numrpy.ops import creation, reductions
from numrpy.ops.arithmetic import add
from numrpy.ops.reductions import argmax
from numrpy.ops.transfer import asarray
from numrpy.sparse.arrays import SparseArray, as_sparse
from numrpy.sparse.linalg.bare import State, as_tensor, bare
from numrpy.sparse.linalg.operators import LinearOperator, MatrixOperator, as_operator, untraced
from numrpy.sparse.linalg.vectors import Repeated, gathered, length, minus_scaled, subtract

__all__: list[str] = []

Callback: TypeAlias = Callable[[Any], object] | None
Solution: TypeAlias = tuple[Tensor, int]
Product: TypeAlias = Callable[[State], State]


def count_of(op: str, name: str, value: Any, default: int, least: int = 1) -> int:
    count = default if value is None else layout.as_int(op, name, value)
    if count < least and value is not None:
        raise InvalidValueError(f"{op}: {name} is {count}; it must be {least} or more")
    return max(count, least)


def tolerance_of(op: str, name: str, value: Any) -> float:
    number = value.item() if isinstance(value, Tensor) else value
    if not isinstance(number, Real) or not float(number) >= 0:
        raise InvalidValueError(f"{op}: {name} is {value!r}; it must be a real number, 0 or more")
    return float(number)


def real_of(op: str, name: str, value: Any) -> float:
    """`float` would drop the imaginary part of a NumPy scalar."""
    if (number := complex(value)).imag:
        raise InvalidValueError(f"{op}: {name} is {number}; it must be real")
    return number.real


def callback_of(op: str, callback: Callback) -> Callback:
    if callback is not None and not callable(callback):
        raise InvalidTypeError(f"{op}: callback must be a function, not {callback!r}")
    return callback


def device_of(op: str, *values: Any) -> Device:
    """The one device of the tensors and operators among `values`, or else the default one."""
    owners = [x for x in values if isinstance(x, Tensor | SparseArray | LinearOperator)]
    devices = list(dict.fromkeys(x.device for x in owners if x.device is not None))
    if len(devices) > 1:
        raise DeviceMismatchError(
            f"{op}: the arguments are on {devices[0]} and {devices[1]}; move them to one with on()"
        )
    return devices[0] if devices else default_device()


def square_operator(op: str, name: str, a: Any, device: Device, size: int | None = None) -> Any:
    """None stays None if `size` is given, as for an optional argument."""
    if a is None and size is not None:
        return None
    operator = as_operator(a, device)
    size = operator.shape[0] if size is None else size
    if operator.shape != (size, size):
        raise ShapeError(f"{op}: {name} has shape {operator.shape}; it must be {(size, size)}")
    return operator


def entries_of(op: str, a: Any, device: Device) -> SparseArray:
    matrix = a.A if isinstance(a, MatrixOperator) else a
    if isinstance(matrix, LinearOperator):
        raise InvalidTypeError(f"{op}: it needs the entries of A; pass a matrix, not an operator")
    matrix = as_sparse(matrix, device)
    return matrix._like(untraced(matrix.data)).tocsr()


def nonzero_diagonal(op: str, matrix: SparseArray) -> Tensor:
    diagonal: Tensor = matrix.diagonal()
    if not reductions.all(diagonal).item():
        raise LinAlgError(
            f"{op}: the diagonal is 0 in row {argmax(diagonal == 0).item()}; reorder the rows, "
            "or use gmres"
        )
    return diagonal


def vector_of(op: str, name: str, value: Any, device: Device, size: int) -> Tensor:
    vector = untraced(asarray(value, device=device))
    if vector.shape not in ((size,), (size, 1)):
        raise ShapeError(f"{op}: {name} has shape {vector.shape}; it must be ({size},)")
    return vector.reshape(size)


def working_dtype(device: Device, a: LinearOperator, *others: Any) -> DType:
    """Floats of 32 or 64 bits. Other operators can make them complex, but no wider."""
    real = runtime_of(device).defaults.real

    def inexact(dtype: DType) -> DType:
        return dt.working_dtype(dtype) if dt.kind(dtype) in "fc" else real

    dtypes = [inexact(x.dtype) for x in others if isinstance(x, Tensor)]
    if a.dtype is None:  # a product tells
        probe = creation.zeros(a.shape[1], dt.promote(dtypes or [real]), device=device)
        dtypes += [probe.dtype, inexact(a.matvec(probe).dtype)]
    else:
        dtypes.append(inexact(a.dtype))
    is_complex = any(getattr(x, "dtype", None) in dt.COMPLEX for x in others)
    return dt.complex_dtype(dt.promote(dtypes)) if is_complex else dt.promote(dtypes)


def may_capture(device: Device, *operators: LinearOperator | None) -> bool:
    return supports_capture(device) and all(x is None or x._is_capturable for x in operators)


def _shifted(product: Product, shift: float) -> Product:
    def shifted(x: State) -> State:
        y = product(x)
        return minus_scaled(y, shift, x, out=y)

    return shifted if shift else product


class System:
    """`A x = b`, restated for the correction to `x0`, and scaled so that its residual has length 1.

    So every method starts from 0, and no square of a length leaves the range of the dtype.
    `outcome` is set if there is nothing to iterate on. On the CPU, all but `b` and the solution
    are bare arrays.
    """

    def __init__(
        self,
        op: str,
        A: Any,
        b: Any,
        x0: Any,
        limits: tuple[Any, Any, Any],
        callback: Callback,
        *preconditioners: Any,
        shift: float = 0,
    ) -> None:
        self.op, self.callback = op, callback_of(op, callback)
        device = device_of(op, A, b, x0, *preconditioners)
        self.operator: LinearOperator = square_operator(op, "A", A, device)
        self.size = size = self.operator.shape[0]
        self.preconditioners = [square_operator(op, "M", x, device, size) for x in preconditioners]
        self.may_capture = may_capture(device, self.operator, *self.preconditioners)
        self.rtol, atol = tolerance_of(op, "rtol", limits[0]), tolerance_of(op, "atol", limits[1])
        self.maxiter = count_of(op, "maxiter", limits[2], (5 if op == "minres" else 10) * size)
        b, is_mb = vector_of(op, "b", b, device, size), isinstance(x0, str) and x0 == "Mb"
        x0 = None if x0 is None or is_mb else vector_of(op, "x0", x0, device, size)
        self.dtype = working_dtype(device, self.operator, b, x0, *self.preconditioners)
        self.b = b = b.astype(self.dtype, copy=False)
        self.A = _shifted(self.product(self.operator), shift)
        m = self.preconditioners[0] if preconditioners else None
        self.M = m and self.product(m)
        x0 = (m._product_in(self.dtype)(b) if m else b) if is_mb else x0
        self._start = None if x0 is None else x0.astype(self.dtype)
        side = bare(b)
        residual = side if self._start is None else side - self.A(bare(self._start))
        lengths = as_tensor(gathered(length(side), length(residual)))  # so that `capture` refuses
        self.norm_of_b, self.scale = lengths.tolist()
        goal = max(atol, self.rtol * self.norm_of_b)
        self._correction = creation.zeros(size, self.dtype, device=device)
        self.correction = bare(self._correction)
        self.outcome: Solution | None = None
        if self.norm_of_b == 0:
            self.outcome = self._correction, 0
        elif not math.isfinite(self.scale + self.norm_of_b):
            self.outcome = self._correction + math.nan, self.maxiter
        elif self.scale <= goal:
            self.outcome = self.solution(), 0
        else:
            self.first_residual, self.goal = residual / self.scale, goal / self.scale

    def product(self, operator: LinearOperator) -> Product:
        return operator._state_product_in(self.dtype, self.b.device)

    def preconditioned(self, x: State) -> State:
        """Without a preconditioner, it is `x` itself."""
        return self.M(x) if self.M else x

    def zeros(self, count: int) -> list[State]:
        return [bare(creation.zeros_like(self._correction)) for _ in range(count)]

    def scalars(self, *values: float, real: bool = False) -> list[State]:
        dtype = dt.real_dtype(self.dtype) if real else self.dtype
        return [bare(creation.full((), value, dtype, device=self.b.device)) for value in values]

    def residual(self, out: State) -> State:
        """The true one, of the correction so far."""
        return subtract(self.first_residual, self.A(self.correction), out=out)

    def solution(self) -> Tensor:
        step = self._correction * self.scale
        return step if self._start is None else add(step, self._start, out=step)

    def iterate(self, step: Callable[[], State], breakdowns: Sequence[int] = ()) -> Solution:
        """Repeat the step, reading what it returns: the residual's squared length.

        With `breakdowns`, that heads a vector. If a later element is 0, its code is the `info`.
        """
        repeated = Repeated(step, may_capture=self.may_capture)
        for _ in range(self.maxiter):
            report = repeated().tolist()
            squares, *pivots = report if breakdowns else [report]
            if self.callback is not None:
                self.callback(self.solution())
            if math.sqrt(abs(squares)) <= self.goal:
                return self.solution(), 0
            if 0 in pivots:
                return self.solution(), breakdowns[pivots.index(0)]
            if not math.isfinite(abs(squares)):
                break
        return self.solution(), self.maxiter


def store(*pairs: tuple[State, State]) -> None:
    """In place, since a graph cannot rebind a name."""
    for target, value in pairs:
        target[...] = value
