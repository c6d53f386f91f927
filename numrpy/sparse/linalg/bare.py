"""The steps of a recurrence on the CPU, on NumPy's arrays and by BLAS.

A tensor op costs a few microseconds, and a solver's iteration has a dozen or more. So on the CPU a
solver holds the *bare* arrays of its tensors, and each of its steps takes either kind.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from numrpy.core.device import runtime_of
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType

__all__: list[str] = []

State: TypeAlias = Any  # a tensor, or on the CPU a NumPy array or scalar

quietly = np.errstate(all="ignore")  # a decorator, since arrays would warn where tensors do not

_BLOCK = 1 << 15  # elements that stay in cache between two passes
# SciPy's BLAS has a pool of threads apart from NumPy's, and the two slow each other down. It stays
# on the calling thread for this many elements.
_ALONE = 8192


def bare(x: Tensor) -> State:
    """On the CPU, the array in its memory. No transform may follow `x`."""
    return x._data if x.runtime.backend == "cpu" else x


def as_tensor(x: State) -> Tensor:
    return x if isinstance(x, Tensor) else runtime_of("cpu").from_host(np.asarray(x))


def on_state(apply: Callable[[Tensor], Tensor]) -> Callable[[State], State]:
    return lambda x: bare(apply(as_tensor(x)))


def either(on_tensors: Callable[..., Any], on_arrays: Callable[..., Any]) -> Callable[..., State]:
    return lambda x, *others, **named: (on_tensors if isinstance(x, Tensor) else on_arrays)(
        x, *others, **named
    )


@cache
def _blas(name: str, dtype: DType) -> Any:
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs(name, dtype=dtype)


def plus_scaled(y: Array, factor: Any, x: Array, out: Array | None = None) -> Array:
    """Without a temporary of a vector's size. `out` may be `x` or `y`."""
    size, is_scalar = y.size, not getattr(factor, "ndim", 0)
    if out is y and is_scalar and y.flags.c_contiguous and x.dtype == y.dtype and size < 2**31:
        axpy = _blas("axpy", y.dtype)
        for start in range(0, size, _ALONE):
            axpy(x, y, min(_ALONE, size - start), factor, start, 1, start, 1)
        return y
    if size <= _BLOCK or out is None:
        scaled = np.multiply(factor, x, out=out if out is x else None)
        return np.add(y, scaled, out=out)  # type: ignore[no-any-return]
    for start in range(0, size, _BLOCK):
        part = slice(start, start + _BLOCK)
        scale, target = factor if is_scalar else factor[part], out[part]
        np.add(y[part], np.multiply(scale, x[part], out=target if out is x else None), target)
    return out


def minus_scaled(y: Array, factor: Any, x: Array, out: Array | None = None) -> Array:
    return plus_scaled(y, -factor, x, out)


def inner(x: Array, y: Array) -> Any:
    if x.ndim == 1:
        return np.vdot(x, y)
    return (x @ y.conj()).conj()


@cache
def _sound_squares(dtype: DType) -> tuple[float, float]:
    limits = np.finfo(dtype)
    return float(limits.smallest_normal) ** 0.5, float(limits.max)


def length(x: Array) -> Any:
    squares, (least, most) = np.vdot(x, x).real, _sound_squares(x.dtype)
    if least < squares <= most or not x.size:
        return np.sqrt(squares)
    return squares.dtype.type(_blas("nrm2", x.dtype)(x))


def ratio(a: Any, b: Any) -> Any:
    if b.ndim or getattr(a, "ndim", 0):
        return np.where(b == 0, 0, a / b)
    return a / b[()] if b else np.result_type(a, b).type(0)


def project_strictly(rows: Array, w: Array) -> Array:
    """By classical Gram-Schmidt, with a second pass only if the first cancels much, as in ARPACK.

    Most of a Krylov vector lies along the last two rows. Taken out beforehand, it cancels nothing.
    """
    coordinates = np.zeros(len(rows), w.dtype)
    coordinates[-2:] = project_out(rows[-2:], w)
    for _ in range(2):
        coordinates += (part := inner(rows, w))
        w -= part @ rows
        if length(part) < length(w):
            break
    return coordinates


def rotate(basis: Array, q: Array) -> None:
    """In blocks of columns, so that the new rows go back while the old are in cache."""
    step = max(2 * _BLOCK // len(q), 256)
    for start in range(0, basis.shape[1], step):
        block = basis[:, start : start + step]
        block[: q.shape[1]] = q.T @ block


def project_out(rows: Array, w: Array) -> Array:
    """By modified Gram-Schmidt, which reads each row from memory once."""
    coordinates = np.empty(len(rows), w.dtype)
    for place, row in enumerate(rows):
        coordinates[place] = coordinate = np.vdot(row, w)
        plus_scaled(w, -coordinate, row, w)
    return coordinates
