"""Hermitian eigenvalues and singular values by two-sided block Jacobi rotations.

The indices form an even number of blocks. In each round the blocks meet in pairs: `jacobi_solve`
rotates within each pair's tile, and `jacobi_apply` carries that to the other tiles and the vectors.
The vectors are products of rotations, so they are orthonormal whatever the rank.
"""

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.stacks import Stack, diagonals, phases
from numrpy.core.tensor import Tensor
from numrpy.ops import arithmetic, gather, reductions, sorting

__all__: list[str] = []

MAX_SWEEPS = 60


def tile_width(stack: Stack) -> int:
    """The order up to which one workgroup does a whole matrix. It holds three such tiles."""
    fits = 4 * 32 * 32 * stack.dtype.itemsize <= portable.workgroup_bytes(stack.runtime)
    return 32 if fits else 16


def _diagonalize(stack: Stack, a: Tensor, *, two_sided: bool, vectors: bool) -> list[Tensor]:
    """Overwrite `a` with `Lᴴ a R`, which is diagonal. Return R, and L if it differs."""
    count, n, _ = a.shape
    full = tile_width(stack)
    width = min(max(layout.next_power_of_two(n), 4), full)
    pairs, half, threads = layout.ceil_div(n, width), width // 2, full * full // 4
    sides = ("right", "left") if two_sided else ("right",)
    products = [stack.empty((count * pairs, width, width)) for _ in sides]
    moved, sweeps, failed = stack.empty((count * pairs,), dt.uint32), stack.flags(), stack.flags()
    shared = {"turn": "counter", "a": "Number", "moved": "u32", **dict.fromkeys(sides, "Number")}
    fields = {"n": n, "count": count, "pairs": pairs}
    solve = portable.prepare(
        stack.runtime,
        "jacobi_solve",
        a.dtype,
        {**shared, "sweeps": "u32", "failed": "u32"},
        layout.ceil_div(count * pairs, threads // (half * half)),
        threads,
        {**fields, "half": half, "passes": MAX_SWEEPS if pairs == 1 else 1},
        two_sided=two_sided,
        sides=sides,
    )
    if pairs == 1:
        solve(np.uint32(0), a, moved, *products, sweeps, failed)
        stack.note(failed)
        for product in products * vectors:
            diagonals(product)[...] += 1
        return [product[:, :n, :n] for product in products * vectors]

    layers = len(sides) * vectors
    bases = stack.identities(n, layers) if vectors else stack.empty((1,))
    apply = portable.prepare(
        stack.runtime,
        "jacobi_apply",
        a.dtype,
        {**shared, "vectors": "Number"},
        (1 + layers) * count * pairs * pairs,
        64,
        fields,
        width=width,
        sides=sides,
        entries=tuple((r, c) for r in range(0, width, 8) for c in range(0, width, 8)),
    )
    rounds = 2 * pairs - 1
    for sweep in range(MAX_SWEEPS):
        for turn in np.arange(sweep * rounds, (sweep + 1) * rounds, dtype=np.uint32):
            solve(turn, a, moved, *products, sweeps, failed)
            apply(turn, a, moved, *products, bases)
        if reductions.max(sweeps).item() <= sweep:
            break
    else:
        stack.note(sweeps == MAX_SWEEPS)
    return [bases[layer * count : (layer + 1) * count] for layer in range(layers)]


def _columns(vectors: Tensor, order: Tensor) -> Tensor:
    return gather.take_along_axis(vectors, order[:, None, :], axis=-1)


def jacobi_eigh(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    bases = _diagonalize(stack, a, two_sided=False, vectors=vectors)
    values, order = sorting.sort_with_indices(diagonals(a).real)
    return values, *(_columns(basis, order) for basis in bases)


def jacobi_svd(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    """Of square matrices: S, U and V."""
    bases = _diagonalize(stack, a, two_sided=True, vectors=vectors)
    diagonal = diagonals(a)
    values, order = sorting.sort_with_indices(arithmetic.abs(diagonal), descending=True)
    if not vectors:
        return (values,)
    return values, _columns(bases[1] * phases(diagonal)[:, None], order), _columns(bases[0], order)
