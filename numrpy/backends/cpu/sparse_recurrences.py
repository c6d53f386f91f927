"""The steps of iterative solvers, by BLAS and without temporaries of a vector's size."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.spec import Spec
from numrpy.sparse.linalg import ritz, vectors

__all__: list[str] = []

_BLOCK = 1 << 15
# SciPy's BLAS has a pool of threads apart from NumPy's, and the two slow each other down. It stays
# on the calling thread for this many elements.
_ALONE = 8192


def _blas(name: str, x: Spec) -> Any:
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs(name, dtype=x.dtype)


def _accumulator(like: Spec) -> Callable[[Array, Any, Array], None]:
    """`y += factor * x` in one pass, for contiguous vectors of one dtype."""
    axpy = _blas("axpy", like)
    parts = [(at, min(_ALONE, like.size - at)) for at in range(0, like.size, _ALONE)]

    def accumulate(y: Array, factor: Any, x: Array) -> None:
        for start, count in parts:
            axpy(x, y, count, factor, start, 1, start, 1)

    return accumulate


def _suits_blas(*specs: Spec) -> bool:
    return all(x.contiguous and x.dtype == specs[0].dtype and x.size < 2**31 for x in specs)


@planner(vectors.plus_scaled.name, "cpu")
@planner(vectors.minus_scaled.name, "cpu")
def plan_update(call: Call) -> Launch:
    sign, combine = (1, np.add) if call.op is vectors.plus_scaled else (-1, np.subtract)
    parts = [slice(start, start + _BLOCK) for start in range(0, call.result.size, _BLOCK)]
    is_axpy = not call.operands[1].ndim and _suits_blas(call.result, *call.operands[::2])
    accumulate = _accumulator(call.result)

    def compute(out: Array, y: Array, factor: Array, x: Array) -> None:
        if is_axpy and out is y:
            accumulate(y, sign * factor.item(), x)
            return
        for part in parts:
            scale, target = factor[part] if factor.ndim else factor, out[part]
            combine(y[part], np.multiply(scale, x[part], out=target if out is x else None), target)

    return launcher(call, compute)


@planner(vectors.inner.name, "cpu")
def plan_inner(call: Call) -> Launch:
    if call.operands[0].ndim == 1:
        return launcher(call, lambda out, x, y: np.vecdot(x, y, out=out))
    if call.dtype in dt.COMPLEX:
        return launcher(call, lambda out, x, y: np.conjugate(x @ y.conj(), out=out))
    return launcher(call, lambda out, x, y: np.matmul(x, y, out=out))


@planner(vectors.length.name, "cpu")
def plan_length(call: Call) -> Allocating:
    limits, scaled = np.finfo(call.dtype), _blas("nrm2", call.operands[0])
    least, most = limits.smallest_normal**0.5, limits.max

    def compute(x: Array) -> Any:
        squares = np.vdot(x, x).real
        is_sound = least < squares <= most or not x.size
        return np.sqrt(squares) if is_sound else limits.dtype.type(scaled(x))

    return returning(call, compute)


@planner(vectors.ratio.name, "cpu")
@planner(vectors.inverse.name, "cpu")
def plan_ratio(call: Call) -> Allocating:
    zero, is_scalar = call.dtype.type(0), not call.result.ndim

    def divide(a: Any, b: Array) -> Any:
        if is_scalar:
            return a[()] / b[()] if b else zero
        return np.where(b == 0, zero, a / b)

    return returning(call, divide if call.op is vectors.ratio else partial(divide, zero + 1))


@planner(vectors.gathered.name, "cpu")
def plan_gathered(call: Call) -> Allocating:
    return returning(call, lambda *scalars: np.array(scalars, call.dtype))


@planner(vectors.project_out.name, "cpu")
def plan_project_out(call: Call) -> Launch:
    """By modified Gram-Schmidt, which reads each row from memory once."""
    accumulate = _accumulator(call.operands[1])

    def compute(out: Array, rows: Array, w: Array) -> None:
        for place, row in enumerate(rows):
            out[place] = coordinate = np.vdot(row, w)
            accumulate(w, -coordinate, row)

    return launcher(call, compute)


@planner(ritz.reorder.name, "cpu")
def plan_reorder(call: Call) -> Allocating:
    from scipy.linalg import get_lapack_funcs

    move = get_lapack_funcs("trexc", dtype=call.dtype)

    def compute(t: Array, z: Array, places: Array) -> Array:
        pending = places.tolist()
        for place in range(len(pending)):
            t, z, _ = move(t, z, place + pending.index(place) + 1, place + 1)
            pending.remove(place)
        return np.stack([t, z])

    return returning(call, compute)
