"""`eigh` and `svd` on a GPU, around a solver for square matrices whose entries are about 1."""

from collections.abc import Callable
from typing import TypeAlias

from numrpy.backends.gpu.jacobi import jacobi_eigh, jacobi_svd, tile_width
from numrpy.backends.gpu.stacks import Stack
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.factorizations import qr
from numrpy.ops.casting import copy
from numrpy.ops.joining import concat

__all__: list[str] = []

# From a flat stack, which it may overwrite, and whether vectors are wanted: the sorted values, and
# then the eigenvectors, or U and V.
Solver: TypeAlias = Callable[[Stack, Tensor, bool], tuple[Tensor, ...]]


def _hermitian(op: str, x: Tensor, triangle: str, solve: Solver) -> tuple[Tensor, ...]:
    stack = Stack(op, x)
    a, unit = stack.normalized(x, adjoint=triangle == "U", hermitian=True)
    values, *bases = solve(stack, a, op == "eigh")
    return stack.finished(values * unit[:, 0], *bases)


def _tall(stack: Stack, a: Tensor, vectors: bool, full: bool, solve: Solver) -> tuple[Tensor, ...]:
    count, m, n = a.shape
    if m == n:
        return solve(stack, a, vectors)
    if m <= min(tile_width(stack), 4 * n):
        # Jacobi never rotates columns of zeros, and its stable sort leaves them last.
        square = stack.zeros((count, m, m))
        square[..., :n] = a
        values, *bases = jacobi_svd(stack, square, vectors)
        if not vectors:
            return (values[:, :n],)
        return values[:, :n], bases[0] if full else bases[0][..., :n], bases[1][:, :n, :n]
    if not vectors:
        return solve(stack, copy(qr(a, "r")), False)
    q, r = qr(a, "complete" if full else "reduced")
    values, u, v = solve(stack, copy(r[:, :n]), True)
    u = q[..., :n] @ u
    return values, concat([u, q[..., n:]], axis=-1) if full else u, v


def _singular(op: str, x: Tensor, full: bool, solve: Solver) -> tuple[Tensor, ...]:
    stack, is_tall = Stack(op, x), x.shape[-2] >= x.shape[-1]
    a, unit = stack.normalized(x, adjoint=not is_tall)
    values, *bases = _tall(stack, a, op == "svd", full, solve)
    values = values * unit[:, 0]
    if not bases:
        return stack.finished(values)
    u, v = bases if is_tall else bases[::-1]
    return stack.finished(u, values, adjoint(v))


def register(backend: str, for_hermitian: Solver, for_square: Solver) -> None:
    @driver("linalg.eigh", backend)
    def eigh(x: Tensor, *, UPLO: str) -> tuple[Tensor, ...]:
        return _hermitian("eigh", x, UPLO, for_hermitian)

    @driver("linalg.eigvalsh", backend)
    def eigvalsh(x: Tensor, *, UPLO: str) -> Tensor:
        return _hermitian("eigvalsh", x, UPLO, for_hermitian)[0]

    @driver("linalg.svd", backend)
    def svd(x: Tensor, *, full_matrices: bool) -> tuple[Tensor, ...]:
        return _singular("svd", x, full_matrices, for_square)

    @driver("linalg.svdvals", backend)
    def svdvals(x: Tensor) -> Tensor:
        return _singular("svdvals", x, False, for_square)[0]


register("webgpu", jacobi_eigh, jacobi_svd)
