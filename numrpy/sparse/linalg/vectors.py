"""The steps of a recurrence on vectors. Its scalars are 0-d tensors, which stay on the device."""

from collections.abc import Callable
from functools import partial
from typing import Any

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
from numrpy.ops import reductions
from numrpy.ops.arithmetic import multiply
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.elementary import sqrt
from numrpy.ops.inspection import finfo
from numrpy.ops.joining import concat, stack
from numrpy.ops.mapping import UNCHANGED, Elementwise
from numrpy.ops.selection import where
from numrpy.sparse.linalg.operators import Apply, conj

__all__: list[str] = []

_PLAIN_CALLS = 2  # a graph costs about as much to make as this many calls


def _update(name: str, formula: Callable[[Any, Any, Any], Any]) -> Elementwise:
    """Of two vectors, and between them a factor: 0-d, or a third vector."""
    return Elementwise(name, UNCHANGED, formula, fc=formula)


plus_scaled = _update("_plus_scaled", lambda y, factor, x: y + factor * x)
minus_scaled = _update("_minus_scaled", lambda y, factor, x: y - factor * x)


class Step(Op):
    """An op that is its `formula`, unless a backend has a kernel. Its operands are not checked."""

    def __init__(
        self,
        name: str,
        formula: Callable[..., Tensor],
        shape: Callable[..., Shape],
        *,
        real: bool = False,
    ) -> None:
        super().__init__(name, DTYPES)
        self.decomposition, self._shape, self._is_real = formula, shape, real

    def rule(self, runtime: Runtime, *operands: Spec) -> Signature:
        dtype = dt.promote(x.dtype for x in operands)
        result = dt.real_dtype(dtype) if self._is_real else dtype
        return Signature(dtype, make_spec(runtime, result, self._shape(*operands)))


def quotient(a: Tensor | float, b: Tensor) -> Tensor:
    """0 where `b` is, so that a breakdown leaves the last iterate as it was."""
    return where(b == 0, 0, a / b)


def _twice_projected(rows: Tensor, w: Tensor, metric: Apply | None = None) -> Tensor:
    """Two passes of classical Gram-Schmidt leave `w` orthogonal to rounding, by whole products."""
    parts = []
    for _ in range(2):
        parts.append(inner(rows, metric(w) if metric else w))
        w -= parts[-1] @ rows
    return parts[0] + parts[1]


# `vecdot` of a vector, or of each row of a matrix, with a vector.
inner = Step(
    "_inner",
    fuse_once(lambda x, y: reductions.sum(conj(x) * y, axis=-1)),
    lambda x, y: x.shape[:-1],
)
length = Step(
    "_length", partial(euclidean_norm, axes=(0,), keepdims=False), lambda x: (), real=True
)
ratio = Step("_ratio", fuse_once(quotient), lambda a, b: a.shape or b.shape)
gathered = Step("_gathered", lambda *scalars: stack(scalars), lambda *scalars: (len(scalars),))
# The coordinates of a contiguous `w` in orthonormal rows. It leaves what remains in `w`, at least
# as orthogonal to them as the modified Gram-Schmidt method does.
project_out = Step("_project_out", _twice_projected, lambda rows, w: rows.shape[:1])
inverse = Step("_inverse", fuse_once(lambda x: quotient(1, x)), lambda x: x.shape)


def epsilon(x: Tensor) -> float:
    return float(finfo(x.dtype).eps)


@fuse_once
def _above_rounding(size: Tensor, removed: Tensor) -> Tensor:
    return where(size <= epsilon(size) * removed, 0, size)


def extend_basis(
    basis: Tensor, count: int, w: Tensor, metric: Apply | None = None, *, strictly: bool = True
) -> Tensor:
    """Make row `count` the part of `w` that is orthogonal to the rows before it, of length 1.

    Returns the coordinates of `w` in those `count + 1` rows, and overwrites it. The new row and its
    coordinate are 0 if only rounding errors were left. GMRES need not do this `strictly`.
    """
    rows, w = basis[:count], ascontiguousarray(w)
    coordinates = _twice_projected(rows, w, metric) if strictly else project_out(rows, w)
    size = sqrt(inner(w, metric(w)).real) if metric else length(w)
    size = _above_rounding(size, length(coordinates))
    multiply(w, inverse(size), out=basis[count])
    return concat([coordinates, size.astype(w.dtype, copy=False)[None]])


class Repeated:
    """Work that updates tensors in place. Once it proves to recur, it becomes a graph if it may."""

    def __init__(self, work: Callable[[], Tensor], *, may_capture: bool) -> None:
        self._work, self._may_capture = work, may_capture
        self._calls = 0
        self._graph: Graph | None = None

    def __call__(self) -> Tensor:
        self._calls += 1
        if self._graph is not None:
            self._graph.replay()
        elif self._may_capture and self._calls > _PLAIN_CALLS:
            self._graph = capture(self._work)
        else:
            return self._work()
        return self._graph.outputs  # type: ignore[no-any-return]
