"""The Schur form of Arnoldi's small matrix, with the most wanted eigenvalues first."""

from typing import NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.graph.capture import supports_capture
from numrpy.linalg.arguments import fresh
from numrpy.linalg.eigen import eig, eigh
from numrpy.linalg.schur_forms import complex_form, schur, spread
from numrpy.ops.creation import arange, empty_like
from numrpy.ops.diagonals import diag, triu
from numrpy.ops.elementary import hypot
from numrpy.ops.gather import take
from numrpy.ops.joining import stack
from numrpy.ops.rearranging import diff, roll
from numrpy.ops.selection import where
from numrpy.ops.sorting import argsort
from numrpy.sparse.linalg.bare import as_tensor, bare, either
from numrpy.sparse.linalg.operators import Apply, conj
from numrpy.sparse.linalg.problem import store
from numrpy.sparse.linalg.vectors import Repeated, epsilon, inverse

__all__: list[str] = []


class Ritz(NamedTuple):
    triangle: Tensor  # only its diagonal, if the matrix is Hermitian
    vectors: Tensor
    ends_pair: Tensor | None = None  # if it is real: which values are the previous one's conjugate

    @property
    def values(self) -> Tensor:
        return self.triangle if self.triangle.ndim == 1 else self.triangle.diagonal()


def hermitian_ritz(h: Tensor, rank: Apply) -> Ritz:
    # The lower triangle is Lanczos's own. The upper holds the largest value's rounding errors.
    values, vectors = eigh(h, UPLO="L")
    order = argsort(rank(values))
    return Ritz(take(values, order), take(vectors, order, axis=1))


def leading_pairs(ritz: Ritz, count: int) -> tuple[Tensor, Tensor]:
    """The eigenvalues and unit eigenvectors of the triangle's first `count` rows.

    The rounding errors above two equal values would make their vectors parallel. So copies are
    moved apart by as much, and their values are moved back afterwards.
    """
    diagonal, noise = ritz.values[:count], 8 * epsilon(ritz.values) * abs(ritz.values).max()
    earlier_copies = triu(abs(diagonal[:, None] - diagonal) <= noise, 1).sum(axis=0)
    shifts = 2 * noise * earlier_copies.astype(noise.dtype)
    values, vectors = eig(ritz.triangle[:count, :count] + diag(shifts))
    return values - shifts @ abs(vectors) ** 2, vectors


def _swapped(t: Tensor, z: Tensor, swaps: Tensor) -> tuple[Tensor, Tensor]:
    """Exchange disjoint pairs of neighbours on the diagonal, by plane rotations."""
    # (above, gap) is the eigenvector of a 2x2 block for its later eigenvalue.
    above, gap = t.diagonal(1), diff(t.diagonal())
    factor = inverse(hypot(abs(above), abs(gap)))
    cosine = where(swaps, above * factor, 1)
    sine = where(swaps, where(factor == 0, 1, gap * factor), 0)
    rotation = diag(spread(cosine, 1)[0] * spread(conj(cosine), 1)[1])
    rotation += diag(sine, -1) - diag(conj(sine), 1)
    return triu(conj(rotation.T) @ t @ rotation), z @ rotation


class Reorder(Routine):
    """A complex Schur form's triangle and vectors, stacked, with each eigenvalue in its place."""

    def outcome(self, runtime: Runtime, t: Spec, z: Spec, places: Spec) -> Outcome:
        return Outcome(t.dtype, (fresh(t, (2, *t.shape)),))

    def decomposition(self, t: Tensor, z: Tensor, places: Tensor) -> Tensor:
        """An odd-even transposition sort."""
        is_turn = arange(places.size - 1, device=t.device) % 2 == 0
        for _ in range(places.size if places.size > 1 else 0):
            swaps, is_turn = is_turn & (places[:-1] > places[1:]), ~is_turn
            t, z = _swapped(t, z, swaps)
            is_earlier, is_later = spread(swaps, False)
            moved = where(is_later, roll(places, 1), places)
            places = where(is_earlier, roll(places, -1), moved)
        return stack([t, z])


reorder = Reorder("_reorder_schur", dt.COMPLEX)


def _bare_complex_form(t: Array, z: Array) -> tuple[Array, Array]:
    """LAPACK's block `[[p, q], [r, p]]` has the eigenvector `(i √|qr|, r)`."""
    if t.dtype in dt.COMPLEX:
        return t, z
    rotation, at = np.eye(len(t), dtype=dt.complex_dtype(t.dtype)), t.diagonal(-1).nonzero()[0]
    q, r = np.sqrt(abs(t[at, at + 1])), np.sqrt(abs(t[at + 1, at]))
    cosine, sine = 1j * (q / np.hypot(q, r)), np.copysign(r / np.hypot(q, r), t[at + 1, at])
    rotation[at, at], rotation[at + 1, at + 1] = cosine, -cosine
    rotation[at + 1, at], rotation[at, at + 1] = sine, -sine
    return np.triu(rotation.conj().T @ t @ rotation), z @ rotation


# On tensors it is a hundred small ops, which would be most of a restart on the CPU.
_complex_form = either(complex_form, _bare_complex_form)


class GeneralRitz:
    """It sorts the Schur form, since eigenvectors may be too nearly parallel to restart from."""

    def __init__(self) -> None:
        self._operands: list[Tensor] = []

    def __call__(self, h: Tensor, rank: Apply) -> Ritz:
        t, z = schur(h)
        is_real = h.dtype not in dt.COMPLEX
        ends_pair = spread((t.diagonal(-1) != 0) & is_real, False)[1]
        t, z = map(as_tensor, _complex_form(bare(t), bare(z)))
        ranks = rank(t.diagonal())
        order = argsort(where(ends_pair, roll(ranks, 1), ranks))
        operands = t, z, argsort(order)
        if not self._operands or self._operands[0].shape != t.shape:
            kept = self._operands = [empty_like(x) for x in operands]
            self._sort = Repeated(lambda: reorder(*kept), may_capture=supports_capture(h.device))
        store(*zip(self._operands, operands, strict=True))
        both = self._sort()
        return Ritz(both[0], both[1], take(ends_pair, order))
