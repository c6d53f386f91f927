"""Schur forms: of one matrix, of a pencil, and from the real form to the complex one."""

from typing import Literal, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.linalg import scaling
from numrpy.linalg.arguments import adjoint, fresh, inexact, one_of, square_shape
from numrpy.linalg.routines import MatrixRoutine
from numrpy.linalg.status import check_status
from numrpy.ops import arithmetic, creation, elementary, joining, reductions
from numrpy.ops.casting import astype
from numrpy.ops.diagonals import diagonal, tril, triu
from numrpy.ops.products import conjugated
from numrpy.ops.rearranging import roll
from numrpy.ops.selection import where

__all__ = ["qz", "rsf2csf", "schur"]


class SchurResult(NamedTuple):
    T: Tensor
    Z: Tensor


class QZResult(NamedTuple):
    AA: Tensor
    BB: Tensor
    Q: Tensor
    Z: Tensor


def _check_alike(op: str, first: Tensor | Spec, second: Tensor | Spec) -> None:
    square_shape(op, first)
    if first.shape != second.shape:
        raise ShapeError(f"{op}: shapes {first.shape} and {second.shape} differ; make them equal")


class SchurForm(MatrixRoutine):
    """Each operand gives a triangular form and a unitary factor."""

    def outcome(self, runtime: Runtime, *operands: Spec) -> Outcome:
        x = operands[0]
        _check_alike(self.label, x, operands[-1])
        return Outcome(x.dtype, (fresh(x, x.shape),) * (2 * len(operands)))


_schur, _qz = SchurForm("linalg.schur"), SchurForm("linalg.qz")


def as_complex(x: Tensor) -> Tensor:
    return astype(x, dt.complex_dtype(x.dtype), copy=False)


def _operands(op: str, output: str, *values: TensorLike) -> list[Tensor]:
    tensors = inexact(op, *values)
    is_real = one_of(op, "output", output, ("real", "complex", "r", "c")).startswith("r")
    return tensors if is_real else [as_complex(x) for x in tensors]


def schur(a: TensorLike, output: Literal["real", "complex"] = "real") -> SchurResult:
    """`a = Z @ T @ Zᴴ`, with `Z` unitary and the eigenvalues on the diagonal of a triangular `T`.

    The real form of a real matrix keeps a block `[[p, q], [r, p]]` for each pair `p ± √(qr)`.

    >>> nr.linalg.schur([[2.0, 0.0], [1.0, 2.0]]).T.diagonal().tolist()
    [2.0, 2.0]
    """
    return SchurResult(*_schur(*_operands("schur", output, a)))


def qz(A: TensorLike, B: TensorLike, output: Literal["real", "complex"] = "real") -> QZResult:
    """`A = Q @ AA @ Zᴴ` and `B = Q @ BB @ Zᴴ`, with `Q` and `Z` unitary and the others triangular.

    The eigenvalues of `A x = λ B x` are the quotients of the diagonals, and that of `BB` is not
    negative. In the real form a conjugate pair is a 2x2 block of `AA` over a diagonal one of `BB`.

    >>> aa, bb, q, z = nr.linalg.qz([[6.0, 1.0], [0.0, 1.0]], [[2.0, 0.0], [0.0, 4.0]])
    >>> (aa.diagonal() / bb.diagonal()).tolist()
    [3.0, 0.25]
    """
    return QZResult(*_qz(*_operands("qz", output, A, B)))


def diagonal_of(x: Tensor, offset: int = 0) -> Tensor:
    return diagonal(x, offset, -2, -1)


def spread(links: Tensor, fill: float) -> tuple[Tensor, Tensor]:
    """Values that join neighbouring indices, as the earlier index and the later one see them."""
    edge = creation.full((*links.shape[:-1], 1), fill, links.dtype, device=links.device)
    return joining.concat([links, edge], axis=-1), joining.concat([edge, links], axis=-1)


def triangularized(t: Tensor, z: Tensor, blocks: Tensor) -> SchurResult:
    """Rotate the 2x2 blocks at which `blocks` is true; they are disjoint, so all at once."""
    main = diagonal_of(t)
    gap, b, c = 0.5 * main[..., :-1] - 0.5 * main[..., 1:], diagonal_of(t, 1), diagonal_of(t, -1)
    sizes = [arithmetic.abs(each) for each in (gap, b, c)]
    shrink = 1 / scaling.unit_of(0.25 * sizes[0] + 0.25 * sizes[1] + 0.25 * sizes[2])
    gap, b, c = gap * shrink, b * shrink, c * shrink
    root = elementary.sqrt(as_complex(gap * gap + b * c))
    # The first eigenvector of the block is (offset, c). This choice of root does not cancel.
    offset = gap + where((conjugated(gap) * root).real < 0, -root, root)
    length = elementary.hypot(arithmetic.abs(offset), arithmetic.abs(c))
    cosine, sine = where(blocks, offset / length, 1), where(blocks, c / length, 0)
    own = spread(cosine, 1)[0] * spread(conjugated(cosine), 1)[1]
    from_next, from_last = spread(sine, 0)[0], conjugated(spread(sine, 0)[1])

    def rotated(x: Tensor) -> Tensor:
        later, earlier = roll(x, -1, -1), roll(x, 1, -1)
        mixed = later * from_next[..., None, :] - earlier * from_last[..., None, :]
        return x * own[..., None, :] + mixed

    return SchurResult(triu(adjoint(rotated(adjoint(rotated(t))))), rotated(z))


def complex_form(t: Tensor, z: Tensor) -> SchurResult:
    """Of what `schur` returned. A real matrix's real eigenvalues stay exactly real."""
    if t.dtype in dt.COMPLEX or t.shape[-1] < 2:
        return SchurResult(as_complex(t), as_complex(z))
    return triangularized(t, z, diagonal_of(t, -1) != 0)


def rsf2csf(T: TensorLike, Z: TensorLike) -> SchurResult:
    """The complex Schur form, with a triangular `T`, of a real one.

    >>> t, z = nr.linalg.rsf2csf([[1.0, -2.0], [2.0, 1.0]], nr.eye(2))
    >>> t.diagonal().round(6).tolist()
    [(1+2j), (1-2j)]
    """
    t, z = inexact("rsf2csf", T, Z)
    _check_alike("rsf2csf", t, z)
    if t.shape[-1] < 2:
        return SchurResult(*(astype(x, dt.complex_dtype(x.dtype)) for x in (t, z)))
    sizes = float(np.finfo(t.dtype).eps) * arithmetic.abs(diagonal_of(t))
    blocks = arithmetic.abs(diagonal_of(t, -1)) > sizes[..., :-1] + sizes[..., 1:]
    touching = reductions.any(blocks[..., :-1] & blocks[..., 1:], axis=-1)
    rounding = 8 * t.shape[-1] * float(np.finfo(t.dtype).eps) * scaling.peak_of(t)
    stray = reductions.any(scaling.larger_part(tril(t, -2)) > rounding, axis=(-2, -1))
    check_status("rsf2csf", touching | stray, "is not in real Schur form; pass the T of schur")
    return triangularized(t, z, blocks)
