"""Setting aside the eigenvalues of a shifted inverse that dwarf the others.

A shift beside an eigenvalue makes one such. Its rounding errors would be in every product, and
would cost the other eigenvalues as many digits as it is larger.
"""

from typing import NamedTuple

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.linalg.least_squares import pinv
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops import polar
from numrpy.ops.creation import eye
from numrpy.ops.joining import stack
from numrpy.ops.reductions import argmax
from numrpy.ops.selection import where
from numrpy.ops.sorting import sort
from numrpy.sparse.linalg.operators import Apply
from numrpy.sparse.linalg.vectors import inner

__all__: list[str] = []

_LEAST_GAP = 128  # a smaller ratio is not worth a second search


def first_gap(magnitudes: Tensor, wanted: int, allowed: float) -> list[Tensor]:
    """How many lie above it, or 0 without one, and whether any of the first `wanted` lies below.

    Errors of `allowed` times epsilon are acceptable.
    """
    ordered = sort(magnitudes)[::-1]
    above, below = ordered[:-1], ordered[1:]
    is_gap = (above > max(_LEAST_GAP, allowed) * below) & (below > 0)
    hurts = (is_gap & (below >= magnitudes[:wanted].min())).any()
    return [where(is_gap.any(), 1 + argmax(is_gap), 0), hurts]


class Deflation(NamedTuple):
    """An invariant subspace of the operator."""

    operator: Apply
    metric: Apply | None
    rows: Tensor  # an orthonormal basis
    block: Tensor  # the operator in that basis

    def _image(self, x: Tensor) -> Tensor:
        """The coordinates of `operator(x)`."""
        if x.dtype != self.rows.dtype:
            return polar.complex(self._image(x.real.copy()), self._image(x.imag.copy()))
        y = self.operator(x)
        return inner(self.rows, self.metric(y) if self.metric else y)  # type: ignore[no-any-return]

    def remainder(self) -> Apply:
        """The same operator outside the subspace, by two products, whose result is not large.

        The first tells what must be taken from the operand to cancel the large part of the second.
        """
        inverse = pinv(self.block)
        return lambda x: self.operator(x - (inverse @ self._image(x)) @ self.rows)

    def completed(self, values: Tensor, vectors: Tensor) -> Tensor:
        """Unit eigenvectors of the operator, as columns, from their parts outside the subspace."""
        if not values.size:
            return vectors
        images = stack([self._image(each.copy()) for each in vectors.T])
        identity = eye(len(self.block), dtype=dt.real_dtype(values.dtype), device=values.device)
        inside = pinv(values[:, None, None] * identity - self.block) @ images[..., None]
        whole = vectors + self.rows.T @ inside[..., 0].T
        return whole / vector_norm(whole, axis=0)
