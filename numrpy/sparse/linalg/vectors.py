"""The steps of a recurrence on vectors. Its scalars are 0-d, and stay on the device.

Each takes tensors, or the CPU's bare arrays (`bare.py`).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.graph.capture import Graph, capture
from numrpy.graph.fuse import fuse_once
from numrpy.layout import Shape
from numrpy.linalg.arguments import DTYPES
from numrpy.linalg.vector_norms import euclidean_norm
from numrpy.ops import arithmetic, elementary, joining, reductions
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.mapping import UNCHANGED, Elementwise
from numrpy.ops.selection import where
from numrpy.sparse.linalg import bare
from numrpy.sparse.linalg.bare import State, either
from numrpy.sparse.linalg.operators import Apply, conj

__all__: list[str] = []

_PLAIN_CALLS = 2  # a graph costs about as much to make as this many calls


class Update(Elementwise):
    """Of two vectors, and between them a factor: a number, 0-d, or a third vector."""

    def __init__(
        self, name: str, formula: Callable[..., Any], on_arrays: Callable[..., Any]
    ) -> None:
        super().__init__(name, UNCHANGED, formula, fc=formula)
        self.on_arrays = on_arrays

    def __call__(self, y: State, factor: State, x: State, out: State = None) -> State:  # type: ignore[override]
        if isinstance(y, Tensor):
            return super().__call__(y, factor, x, out=out)
        return self.on_arrays(y, factor, x, out)


plus_scaled = Update("_plus_scaled", lambda y, factor, x: y + factor * x, bare.plus_scaled)
minus_scaled = Update("_minus_scaled", lambda y, factor, x: y - factor * x, bare.minus_scaled)


class Step(Op):
    """An op that is its `formula` on a GPU. Its operands are not checked."""

    def __init__(
        self,
        name: str,
        formula: Callable[..., Tensor],
        on_arrays: Callable[..., Any],
        shape: Callable[..., Shape],
        *,
        real: bool = False,
    ) -> None:
        super().__init__(name, DTYPES)
        self.decomposition, self.on_arrays = formula, on_arrays
        self._shape, self._is_real = shape, real

    def rule(self, runtime: Runtime, *operands: Spec) -> Signature:
        dtype = dt.promote(x.dtype for x in operands)
        result = dt.real_dtype(dtype) if self._is_real else dtype
        return Signature(dtype, make_spec(runtime, result, self._shape(*operands)))

    def __call__(self, *operands: State, **named: Any) -> State:
        if isinstance(operands[0], Tensor):
            return super().__call__(*operands, **named)
        return self.on_arrays(*operands)


add, subtract = either(arithmetic.add, np.add), either(arithmetic.subtract, np.subtract)
multiply, sqrt = either(arithmetic.multiply, np.multiply), either(elementary.sqrt, np.sqrt)


def _quotient(a: Tensor | float, b: Tensor) -> Tensor:
    return where(b == 0, 0, a / b)


# 0 where the divisor is, so that a breakdown leaves the last iterate as it was.
quotient = either(_quotient, bare.ratio)


def fused(formula: Callable[..., State]) -> Callable[..., State]:
    """One kernel on a GPU, for a formula in operators, `quotient` and `sqrt`."""
    return either(fuse_once(formula), formula)


def _twice_projected(rows: Tensor, w: Tensor, metric: Apply | None = None) -> Tensor:
    """Two passes of classical Gram-Schmidt leave `w` orthogonal to rounding, by whole products."""
    parts: list[Tensor] = []
    for _ in range(2):
        parts.append(inner(rows, metric(w) if metric else w))
        w -= parts[-1] @ rows
    return parts[0] + parts[1]


# `vecdot` of a vector, or of each row of a matrix, with a vector.
inner = Step(
    "_inner",
    fuse_once(lambda x, y: reductions.sum(conj(x) * y, axis=-1)),
    bare.inner,
    lambda x, y: x.shape[:-1],
)
length = Step(
    "_length",
    partial(euclidean_norm, axes=(0,), keepdims=False),
    bare.length,
    lambda x: (),
    real=True,
)
ratio = Step("_ratio", fuse_once(_quotient), bare.ratio, lambda a, b: a.shape or b.shape)
inverse = Step(
    "_inverse", fuse_once(lambda x: _quotient(1, x)), partial(bare.ratio, 1), lambda x: x.shape
)
gathered = Step(
    "_gathered", lambda *xs: joining.stack(xs), lambda *xs: np.array(xs), lambda *xs: (len(xs),)
)
# The coordinates of a contiguous `w` in orthonormal rows. It leaves what remains in `w`, at least
# as orthogonal to them as the modified Gram-Schmidt method does.
project_out = Step(
    "_project_out", _twice_projected, bare.project_out, lambda rows, w: rows.shape[:1]
)
_project_strictly = either(_twice_projected, bare.project_strictly)
signed_root = fused(lambda x: quotient(x, sqrt(abs(x))))


def _rotate(basis: Tensor, q: Tensor) -> None:
    basis[: q.shape[1]] = q.T @ basis


# The first rows of a basis become its combinations by the columns of `q`.
rotate = either(_rotate, bare.rotate)


def epsilon(x: State) -> float:
    return float(np.finfo(x.dtype).eps)


@fused
def _above_rounding(size: State, removed: State) -> State:
    return size * ~(size <= epsilon(size) * removed)


def extend_basis(
    basis: State, count: int, w: State, metric: Apply | None = None, *, strictly: bool = True
) -> State:
    """Make row `count` the part of `w` that is orthogonal to the rows before it, of length 1.

    Returns the coordinates of `w` in those `count + 1` rows, and overwrites it. The new row and its
    coordinate are 0 if only rounding errors were left. GMRES need not do this `strictly`.
    """
    rows, w = basis[:count], w if isinstance(w, np.ndarray) else ascontiguousarray(w)
    project = _project_strictly if strictly else project_out
    coordinates = _twice_projected(rows, w, metric) if metric else project(rows, w)
    size = sqrt(inner(w, metric(w)).real) if metric else length(w)
    size = _above_rounding(size, length(coordinates))
    multiply(w, inverse(size), out=basis[count])
    joined = np.concatenate if isinstance(w, np.ndarray) else joining.concat
    return joined([coordinates, size.astype(w.dtype, copy=False)[None]])


class Repeated:
    """Work that updates tensors in place. Once it proves to recur, it becomes a graph if it may."""

    def __init__(self, work: Callable[[], State], *, may_capture: bool) -> None:
        self._work, self._may_capture = work, may_capture
        self._calls = 0
        self._graph: Graph | None = None

    def __call__(self) -> State:
        self._calls += 1
        if self._graph is not None:
            self._graph.replay()
        elif self._may_capture and self._calls > _PLAIN_CALLS:
            self._graph = capture(self._work)
        else:
            return self._work()
        return self._graph.outputs
