"""Triangular solves. The pattern is analysed once on the host, and the sweeps run on the device."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.autograd.registry import joint
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg.status import LinAlgError
from numrpy.ops import reductions
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.creation import zeros
from numrpy.ops.gather import take
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.reductions import argmin
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.operators import conj
from numrpy.sparse.structure import Pattern, owner_of

__all__ = ["spsolve_triangular"]


class Substitute(Op):
    """`x[i] = b[i] - Σ values[i, j] x[j]` along the last axis, over a strictly lower `Staged`."""

    def rule(
        self, runtime: Runtime, indptr: Spec, indices: Spec, values: Spec, b: Spec
    ) -> Signature:
        assert values.dtype == b.dtype
        return Signature(b.dtype, make_spec(runtime, b.dtype, b.shape))


substitute = Substitute("_sparse_substitute", systems.DTYPES)


@joint(substitute.name, lambda call, *operands: (call.op(*operands), owner_of(operands[1])))
def _substitute_rule(g: Tensor, c: Tensor, y: Tensor, residuals: Pattern, wanted: Any) -> Any:
    pattern = residuals
    backward = Sweep(triangle_of(pattern, lower=False, is_turned=True), conj(c), None)
    pulled = backward.along_last(g)
    if not wanted[2]:
        return None, None, None, pulled
    left, right = (each.reshape(-1, each.shape[-1]).T for each in (pulled, conj(y)))
    return None, None, -ops.sampled_product(pattern.indptr, pattern.indices, left, right), pulled


class Triangle(NamedTuple):
    """One side of a pattern's diagonal, renumbered so that each unknown needs only earlier ones."""

    pattern: levels.Staged
    entries: Tensor  # where each of its entries lies in the whole pattern
    order: Tensor | None  # the unknown that each of its rows stands for, if any has moved
    places: Tensor | None  # the inverse of `order`


def _analysed(whole: Pattern, lower: bool, is_turned: bool) -> Triangle:
    from scipy.sparse import csr_array

    runtime, size = whole.indices.runtime, whole.shape[0]
    indptr, columns = levels.host_indices(whole)
    rows = levels.rows_of(indptr)
    rows, columns = (columns, rows) if is_turned else (rows, columns)
    entries = np.flatnonzero(columns < rows if lower else columns > rows)
    rows, columns = rows[entries], columns[entries]
    order: Any = None
    stages = None
    if not lower:
        entries, rows, columns = entries[::-1], size - 1 - rows[::-1], size - 1 - columns[::-1]
        order = np.arange(size - 1, -1, -1)
    if runtime.backend != "cpu":  # which takes the rows one by one
        lengths = np.bincount(rows, minlength=size)
        by_level, stages = levels.in_stages(levels.levels_of(size, rows, columns), lengths)
        renumbered: Array = levels.inverted(by_level).astype(np.int32)
        rows, columns = renumbered[rows], renumbered[columns]
        order = by_level if order is None else order[by_level]
    part = csr_array((entries, (rows, columns)), whole.shape)
    moves = [] if order is None else [order, levels.inverted(order)]
    forth, back = [levels.uploaded(runtime, each) for each in moves] or (None, None)
    pattern = levels.staged(runtime, whole.shape, part.indptr, part.indices, stages)
    return Triangle(pattern, levels.uploaded(runtime, part.data), forth, back)


def triangle_of(pattern: Pattern, *, lower: bool, is_turned: bool) -> Triangle:
    """Of a square pattern without duplicates, or of its transpose. The pattern remembers it."""
    return pattern.remembered(
        ("triangle", lower, is_turned), lambda: _analysed(pattern, lower, is_turned)
    )


def _moved(x: Tensor, order: Tensor | None) -> Tensor:
    return ascontiguousarray(x) if order is None else take(x, order, axis=-1)


class Sweep:
    """A triangle with a copy of its values, ready for many solves that never read the host.

    It holds each row divided by its diagonal element, so no division delays the next level.
    """

    def __init__(self, triangle: Triangle, data: Tensor, diagonal: Tensor | None) -> None:
        self._triangle, self.dtype = triangle, data.dtype
        self._values, self._diagonal = take(data, triangle.entries), None
        if diagonal is not None:
            self._diagonal = _moved(diagonal.astype(data.dtype), triangle.order)
            self._values = self._values / take(self._diagonal, triangle.pattern.rows)

    @classmethod
    def of(cls, a: SparseArray, diagonal: Tensor | None, *, lower: bool) -> Sweep:
        """From one side of `a`'s diagonal, with this one in its place: no zeros, or None for 1."""
        a = systems.compressed(a)
        triangle = triangle_of(systems.pattern_of(a), lower=lower, is_turned=a._is_turned)
        return cls(triangle, a.data, diagonal)

    @cached_property
    def _backward(self) -> Sweep:
        triangle = triangle_of(self._triangle.pattern, lower=False, is_turned=True)
        return Sweep(triangle, self._values, None)

    def along_last(self, b: Tensor, *, transposed: bool = False) -> Tensor:
        pattern, _, order, places = self._triangle
        x = _moved(b.astype(dt.promote_pair(self.dtype, b.dtype), copy=False), order)
        if transposed:
            x = self._backward.along_last(x)
        if self._diagonal is not None:
            x = x / self._diagonal
        if not transposed:
            x = substitute(
                pattern.indptr, pattern.indices, self._values.astype(x.dtype, copy=False), x
            )
        return _moved(x, places)

    def solve(self, b: Tensor, *, transposed: bool = False) -> Tensor:
        """For a vector, or for each column of a matrix. The result is a new tensor."""
        if b.ndim == 1:
            return self.along_last(b, transposed=transposed)
        return self.along_last(b.T, transposed=transposed).T


def _diagonal_entries(pattern: Pattern) -> Tensor:
    return flatnonzero(pattern.rows == pattern.indices)


def nonzero_diagonal(op: str, a: SparseArray) -> Tensor:
    """Of a `compressed` square matrix. It raises at a zero."""
    pattern = systems.pattern_of(a)
    entries = pattern.remembered("diagonal entries", lambda: _diagonal_entries(pattern))
    diagonal = take(a.data, entries)
    if entries.size < a.shape[0] or not reductions.all(diagonal).item():
        is_sound = zeros(a.shape[0], dt.int32, device=a.device)
        is_sound[take(pattern.indices, entries)] = (diagonal != 0).astype(dt.int32)
        raise LinAlgError(
            f"{op}: the matrix is singular, since its diagonal is zero in row "
            f"{argmin(is_sound).item()}; if the ones are implied, pass unit_diagonal=True"
        )
    return diagonal


def spsolve_triangular(
    A: Any,
    b: TensorLike,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Tensor:
    """Solve `A @ x = b` for a vector or matrix `b`, reading only the lower or upper triangle.

    The first call analyses the pattern on the host, and arrays that share it reuse that. Nothing
    is overwritten. A zero on the diagonal raises `LinAlgError`.

    >>> a = nr.sparse.csr_array([[2.0, 0.0], [1.0, 4.0]])
    >>> nr.sparse.linalg.spsolve_triangular(a, [2.0, 9.0]).tolist()
    [1.0, 2.0]
    """
    op = "spsolve_triangular"
    a, rhs = systems.system(op, A, b)
    diagonal = None if unit_diagonal else nonzero_diagonal(op, a)
    return Sweep.of(a, diagonal, lower=bool(lower)).solve(rhs)
