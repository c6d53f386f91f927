"""Arnoldi's method with thick restarts (Stewart's Krylov-Schur), which is Lanczos's if Hermitian.

The rows of the basis V are orthonormal, and `operator(V[j])` is `H[:, j] @ V`. A restart rotates V
so that it starts with the best approximations to wanted vectors, and drops the rest.

One start reaches only one eigenvector of each eigenvalue. So once the wanted pairs have converged,
they are kept, and the search goes on from a new random vector until it brings nothing better.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import NumrpyError
from numrpy.linalg.eigen import eigh
from numrpy.ops import polar
from numrpy.ops.creation import empty, zeros
from numrpy.ops.diagonals import diag
from numrpy.ops.elementary import sqrt
from numrpy.ops.gather import take
from numrpy.ops.joining import concat, stack
from numrpy.ops.logic import isfinite
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.selection import maximum
from numrpy.ops.sorting import argsort
from numrpy.sparse.linalg.bare import State, as_tensor, bare, either, on_state, quietly
from numrpy.sparse.linalg.deflation import Deflation, first_gap
from numrpy.sparse.linalg.operators import Apply, conj
from numrpy.sparse.linalg.ritz import Ritz, leading_pairs
from numrpy.sparse.linalg.vectors import (
    Repeated,
    epsilon,
    extend_basis,
    inner,
    inverse,
    length,
    rotate,
)

__all__ = ["ArpackError", "ArpackNoConvergence"]

_DRAWS = 4  # of a random vector, before concluding that none has a part outside the basis
_diag, _isfinite = either(diag, np.diag), either(isfinite, np.isfinite)


class ArpackError(NumrpyError, RuntimeError):
    """An eigensolver failed. The name is SciPy's."""


class ArpackNoConvergence(ArpackError):
    """`maxiter` was reached. `eigenvalues` and `eigenvectors` hold the pairs that did converge."""

    def __init__(self, msg: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


class Search(NamedTuple):
    pairs: int
    width: int  # vectors in the basis
    maxiter: int  # restarts
    tol: float
    rank: Apply  # gives the least numbers to the most wanted of ascending eigenvalues
    report: Callable[[Tensor, Tensor], object] | None  # gets the best pairs at each restart


class Found(NamedTuple):
    values: Tensor
    vectors: Tensor  # as columns
    is_complete: bool


@dataclass
class Arnoldi:
    op: str
    product: Callable[[State], State]
    metric: Apply | None  # of the inner product
    draw: Callable[[], Tensor]  # a random vector
    may_capture: bool
    ritz_of: Callable[[Tensor, Apply], Ritz]
    is_inverse: bool  # so that a large eigenvalue is no reason for the others to be inexact
    sharpens: bool  # whether the eigenvectors always get one more product
    locked: Tensor  # orthonormal rows that span an invariant subspace, which the search avoids

    @quietly
    def operator(self, x: Tensor) -> Tensor:
        return as_tensor(self.product(bare(x)))

    @quietly
    def _extend(self, row: int, w: State) -> State:
        skipped, metric = len(self.locked), self.metric
        weigh = None if metric is None else on_state(metric)
        return extend_basis(bare(self._rows), skipped + row, w, weigh)[skipped:]

    def _start_at(self, row: int, vector: Tensor | None = None) -> None:
        """Without a link to the rows before it."""
        for _ in range(_DRAWS):
            w, vector = self.draw() if vector is None else vector.copy(), None
            w *= inverse(length(w))
            if row or len(self.locked):
                size = self._extend(row, bare(w))[-1, ...].real
            else:
                size = sqrt(inner(w, self.metric(w) if self.metric else w).real)
                self._basis[0] = w * inverse(size)
            if size.item() != 0:  # NaN shows after the next sweep
                return
        raise ArpackError(f"{self.op}: the basis cannot grow past {row} vectors; lower ncv")

    @quietly
    def _sweep(self, first: int) -> State:
        """Fill the basis, and return the first row that came out 0, else its width; -1 for NaN."""
        basis, h = bare(self._basis), bare(self._h)
        for row in range(first, h.shape[1]):
            h[: row + 2, row] = self._extend(row + 1, self.product(basis[row]))
        is_last = h.diagonal(-1)[first:].real == 0
        is_last[-1:] = True
        return (first + 2 + is_last.argmax()) * _isfinite(h).all() - 1

    def _fill(self, first: int) -> None:
        """Where the rows so far span an invariant subspace, go on from a random vector."""
        while True:
            if first not in self._sweeps:
                work = partial(self._sweep, first)
                self._sweeps[first] = Repeated(work, may_capture=self.may_capture)
            first = self._sweeps[first]().item()
            if first < 0:
                raise ArpackError(
                    f"{self.op}: a product gave NaN or an infinity; check the matrix, and that M "
                    "is positive definite"
                )
            if first == self._h.shape[1]:
                return
            self._start_at(first)

    @quietly
    def _restart(self, ritz: Ritz, kept: int) -> None:
        basis, h, q = bare(self._basis), bare(self._h), ritz.vectors[:, :kept]
        if q.dtype != h.dtype:  # these span their conjugates too, so the projector is real
            q = eigh((q @ conj(q.T)).real).eigenvectors[:, -kept:]
        q, triangle = bare(q), bare(ritz.triangle)
        image = h @ q
        block = _diag(triangle[:kept]) if triangle.ndim == 1 else conj(q.T) @ image[:-1]
        rotate(basis[:-1], q)
        basis[kept] = basis[-1]
        self._drift = as_tensor(length((image[:-1] - q @ block).ravel()) / length(h.ravel()))
        h[...] = 0
        h[:kept, :kept], h[kept, :kept] = block, image[-1]

    def _search_beside(self, ritz: Ritz, count: int) -> int:
        """Keep the converged rows as invariant, and start again. Returns how many they are."""
        kept = count if ritz.ends_pair is None else count + ritz.ends_pair[count].item()
        self._restart(ritz, kept)
        self._h[kept] = 0
        self._start_at(kept)
        return kept

    def _sharpened(self, values: Tensor, vectors: Tensor) -> Tensor:
        """A Hermitian inverse's eigenvectors, mended by one more product, and put in the basis.

        Rounding leaves it not quite Hermitian, which Lanczos ignores. And a singular metric is
        blind to errors in its null space. The product magnifies the errors along the vectors of
        larger values, so those go first, and are taken out.
        """
        if values.dtype in dt.COMPLEX:
            return vectors
        order = argsort(-abs(values))
        for row, vector in enumerate(take(vectors.T, order, axis=0)):
            self._start_at(row, self.operator(vector))
        return take(self._basis, argsort(order), axis=0).T

    def _solve_beside(self, ritz: Ritz, count: int, start: Tensor, search: Search) -> Found:
        """Lock the first `count` of `ritz`, which have converged, and search the rest anew."""
        values, vectors = self._pairs(ritz, count)
        vectors = self._lifted(vectors)
        self._restart(ritz, count)
        vectors = self._sharpened(values, vectors)
        rows, block = self._basis[:count].copy(), self._h[:count, :count].copy()
        del self._rows, self._basis, self._sweeps
        deflation = Deflation(self.operator, self.metric, rows, block)
        is_hermitian = ritz.triangle.ndim == 1  # then orthogonality alone keeps products small
        product = self.product if is_hermitian else on_state(deflation.remainder())
        beside = replace(self, product=product, locked=concat([self.locked, rows]))

        def merged(others: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
            outside = outside if is_hermitian else deflation.completed(others, outside)
            ascending = argsort((both := concat([values, others])).real)
            best = take(ascending, argsort(search.rank(take(both, ascending))))[: search.pairs]
            return take(both, best), take(concat([vectors, outside], axis=1), best, axis=1)

        report = search.report
        found = beside.solve(
            start, search._replace(report=report and (lambda *x: report(*merged(*x))))
        )
        return Found(*merged(found.values, found.vectors), found.is_complete)

    def _accuracy(self, ritz: Ritz, tol: float) -> tuple[Tensor, Tensor | float]:
        """Whether the last restart kept an invariant subspace, and the relative residual to ask.

        A solve is Hermitian only to its own error, which shows as drift, and no search gets below.
        """
        eps = epsilon(self._h)
        if ritz.triangle.ndim == 1 and (self.is_inverse or self.metric):
            return self._drift <= max(tol, eps**0.25), maximum(self._drift, tol)
        return self._drift <= max(tol, 100 * math.sqrt(self._h.shape[1]) * eps), tol

    def solve(self, start: Tensor, search: Search) -> Found:
        (count, width, maxiter, tol, rank, report), eps = search, epsilon(start)
        skipped, space = len(self.locked), start.size - len(self.locked)
        count, width = min(count, space), min(width, space)
        self._rows = empty((skipped + width + 1, start.size), start.dtype, device=start.device)
        self._rows[:skipped], self._basis = self.locked, self._rows[skipped:]
        self._h = h = zeros((width + 1, width), start.dtype, device=start.device)
        self._drift = zeros((), dt.real_dtype(h.dtype), device=h.device)
        self._sweeps: dict[int, Repeated] = {}
        self._start_at(0, start)
        kept, half = 0, min(count + (width - count) // 2, width - 1)
        # For the searches for copies: the magnitudes before this one, and when it may end.
        found, searches, patience, deadline = None, count if count > 1 else 0, 0, maxiter
        for remaining in reversed(range(maxiter)):
            self._fill(kept)
            ritz = self.ritz_of(h[:-1], rank)
            # A residual below the rounding errors of the products cannot be told from 0.
            magnitudes, residuals = abs(ritz.values), abs(h[-1, -1] * ritz.vectors[-1])
            is_sound, share = self._accuracy(ritz, tol)
            is_done = residuals <= maximum(share * magnitudes, 4 * eps * magnitudes.max())
            splits = is_sound & False if ritz.ends_pair is None else ritz.ends_pair[half]
            flags = [is_done[:count].all() | (width == space), is_sound, splits]
            best = take(magnitudes, argsort(magnitudes[:count]))
            noise = maximum(share * best, 100 * eps * magnitudes.max())
            flags.append(is_sound & False if found is None else (abs(best - found) <= noise).all())
            if self.is_inverse and width > 1:
                flags += first_gap(magnitudes, count, tol / eps)
            finished, sound, splits_pair, is_unchanged, *gap = stack(flags).tolist()
            large, is_wanted_below = gap or (0, False)
            if sound and is_wanted_below:
                ritz = self.ritz_of(h[:-1], lambda x: -abs(x))
                errors = abs(h[-1, -1] * ritz.vectors[-1, :large])
                if width == space or (errors <= eps * abs(ritz.values[:large])).all().item():
                    rest = search._replace(maxiter=remaining + 1)
                    return self._solve_beside(ritz, large, start, rest)
                ritz = self.ritz_of(h[:-1], rank)
            if report is not None:
                values, vectors = self._pairs(ritz, count)
                report(values.copy(), self._lifted(vectors))
            if not remaining:
                break
            if finished and sound and (remaining <= deadline or not is_unchanged):
                if is_unchanged or not searches or width == space:
                    break
                # A copy shows long before it converges, which takes as long as the first did.
                patience = patience or (maxiter - remaining) // 2 + 1
                found, searches, deadline = best, searches - 1, remaining - patience
                kept = self._search_beside(ritz, count)
                continue
            kept = half + splits_pair * (1 if half + 1 < width else -1)
            if sound and kept:
                self._restart(ritz, kept)
            else:  # the rows that were kept were not quite invariant: begin again from their sum
                weights = ritz.vectors[:, :count].sum(axis=1)
                weights = weights if weights.dtype == h.dtype else weights.real + weights.imag
                self._start_at(0, weights @ self._basis[:-1])
                kept, h[...], self._drift[...] = 0, 0, 0
        values, vectors = self._pairs(ritz, count)
        if not (finished and sound):
            limit = maximum(share * abs(values), 4 * eps * magnitudes.max())
            good = flatnonzero((abs(h[-1, -1] * vectors[-1]) <= limit) & is_sound)
            values, vectors = take(values, good), take(vectors, good, axis=1)
        vectors = self._lifted(vectors)
        if self.sharpens or (large and not is_wanted_below):
            vectors = self._sharpened(values, vectors)
        return Found(values, vectors, finished and sound)

    def _pairs(self, ritz: Ritz, count: int) -> tuple[Tensor, Tensor]:
        if ritz.triangle.ndim == 1:
            return ritz.triangle[:count], ritz.vectors[:, :count]
        values, vectors = leading_pairs(ritz, count)
        return values, ritz.vectors[:, :count] @ vectors

    def _lifted(self, vectors: Tensor) -> Tensor:
        columns = self._basis[:-1].T
        if vectors.dtype == columns.dtype:
            return columns @ vectors
        return polar.complex(columns @ vectors.real, columns @ vectors.imag)
