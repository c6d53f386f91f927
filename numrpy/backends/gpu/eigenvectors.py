"""General eigenproblems: balancing, the Schur form, and the vectors of its triangle."""

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.backends.gpu.schur import schur_form
from numrpy.backends.gpu.stacks import Stack, diagonals
from numrpy.backends.gpu.superdiagonals import fill_triangle
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg import scaling
from numrpy.linalg.arguments import DTYPES
from numrpy.linalg.schur_forms import complex_form, diagonal_of, spread
from numrpy.ops import arithmetic, elementary, polar, reductions, sorting
from numrpy.ops.casting import copy
from numrpy.ops.gather import take_along_axis
from numrpy.ops.logic import less_equal
from numrpy.ops.products import conjugated
from numrpy.ops.rearranging import roll
from numrpy.ops.selection import where

__all__: list[str] = []

_BALANCING_THREADS = 64
_BALANCING_CYCLES = 64  # at most; any number leaves an exact similarity


def _balanced(stack: Stack, x: Tensor, *, scales: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """`D⁻¹ x D` with its indices in a new order, the diagonal of D, and that order."""
    a = copy(stack.flat(x))
    count, n, _ = a.shape
    visits = portable.PASSES // (2 * layout.ceil_div(n, _BALANCING_THREADS) + 10)
    visit = portable.prepare(
        stack.runtime,
        "balance",
        a.dtype,
        {"a": "Number", "scales": "Real", "places": "u32", "state": "u32"},
        count,
        _BALANCING_THREADS,
        {"n": n, "visits": visits, "may_scale": scales},
    )
    factors, places = stack.empty((count, n), dt.real_dtype(a.dtype)), stack.flags(n)
    factors.fill(1)
    places.fill(n + 1)
    state = stack.flags(4)
    for _ in range(layout.ceil_div(_BALANCING_CYCLES * n, visits)):
        visit(a, factors, places, state)
    order = sorting.argsort(places)
    a = take_along_axis(take_along_axis(a, order[:, None, :], -1), order[:, :, None], -2)
    return a, factors, order


def _eigenvalues(t: Tensor, unit: Tensor) -> Tensor:
    """Of a Schur form. A real one's 2x2 blocks have equal diagonals."""
    main = diagonal_of(t) * unit[:, 0]
    if t.dtype in dt.COMPLEX:
        return main
    above, below = (elementary.sqrt(arithmetic.abs(diagonal_of(t, k))) for k in (1, -1))
    upper, lower = spread(above * below * unit[:, 0], 0)
    return polar.complex(main, upper - lower)


def _squares(x: Tensor) -> Tensor:
    return (conjugated(x) * x).real


def _normalized(vectors: Tensor) -> Tensor:
    """Columns whose largest entry is real and positive, and about 1."""
    largest = reductions.argmax(scaling.larger_part(vectors), axis=-2, keepdims=True)
    return vectors / take_along_axis(vectors, largest, -2)


@driver("linalg.eigvals", *BACKENDS, dtypes=DTYPES)
def eigvals(x: Tensor) -> Tensor:
    stack = Stack("eigvals", x)
    t, _, unit = schur_form(stack, _balanced(stack, x)[0])
    return stack.finished(_eigenvalues(t, unit))[0]


def _eigenpairs(stack: Stack, x: Tensor, *, scales: bool) -> tuple[Tensor, Tensor]:
    a, factors, order = _balanced(stack, x, scales=scales)
    t, z, unit = schur_form(stack, a)
    del a
    values = _eigenvalues(t, unit)
    t, z = complex_form(t, z)
    vectors = stack.zeros(t.shape, t.dtype)
    diagonals(vectors).fill(1)
    fill_triangle(stack, copy(t), vectors, "vectors")
    del t
    vectors = z @ vectors
    del z
    vectors = take_along_axis(vectors, sorting.argsort(order)[:, :, None], -2)
    vectors = _normalized(vectors * factors[:, :, None])
    if x.dtype not in dt.COMPLEX:
        side = values.imag[:, None, :]
        vectors.imag = where(side == 0, 0, vectors.imag)
        vectors = where(side < 0, conjugated(roll(vectors, 1, -1)), vectors)
    vectors *= 1 / elementary.sqrt(_squares(vectors).sum(-2, keepdims=True))
    return values, vectors


def _is_accurate(x: Tensor, values: Tensor, vectors: Tensor) -> Tensor:
    shrink = 1 / scaling.unit_of(scaling.peak_of(x))
    a = x * shrink
    residual = a @ vectors - vectors * (values[:, None, :] * shrink)
    bound = 8 * x.shape[-1] * float(np.finfo(x.dtype).eps)
    return less_equal(_squares(residual).sum((1, 2)), bound**2 * _squares(a).sum((1, 2)))


@driver("linalg.eig", *BACKENDS, dtypes=DTYPES)
def eig(x: Tensor) -> tuple[Tensor, ...]:
    stack = Stack("eig", x)
    values, vectors = _eigenpairs(stack, x, scales=True)
    # Undoing the scaling can magnify the vectors' errors, as it does for Frank's matrix.
    accurate = _is_accurate(stack.flat(x), values, vectors)
    if not accurate.all().item():
        stack.finished()  # the cause may be a NaN
        other_values, other_vectors = _eigenpairs(stack, x, scales=False)
        values = where(accurate[:, None], values, other_values)
        vectors = where(accurate[:, None, None], vectors, other_vectors)
    return stack.finished(values, vectors)
