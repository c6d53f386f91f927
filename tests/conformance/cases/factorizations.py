"""Factorizations, solvers and the products of `linalg`, on well-conditioned matrices.

`test_factorizations.py` and `test_systems.py` judge the hard ones, in every dtype, by residuals.
"""

import numpy as np
import scipy.linalg

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support.compare import Expected
from tests.support.factors import dense_from_band, positive_definite, precisely
from tests.support.values import moderate

SQUARES = [(37, 37), (2, 3, 3), (1, 1), (0, 0), (0, 3, 3)]
ONE_DTYPE = [nr.float32]


def near(function):
    """The oracle that holds each result to 64 eps of its largest element."""

    def widened(value):
        if isinstance(value, tuple):
            return tuple(map(widened, value))
        is_inexact = isinstance(value, np.ndarray) and value.dtype.kind in "fc"
        return precisely(value) if is_inexact else value

    def expected(value):
        if isinstance(value, tuple):
            return tuple(map(expected, value))
        if isinstance(value, bool):
            return value
        if value.dtype.kind == "i":
            return value.astype(np.int32)
        slack = 64 * 2.0**-23 * np.abs(value[np.isfinite(value)]).max(initial=0)
        dtype = nr.complex64 if value.dtype.kind == "c" else nr.float32
        return Expected(value, dtype, slack=slack, signed_zeros=False)

    return lambda *args, **kwargs: expected(function(*widened(args), **kwargs))


def squares(rng, dtype):
    for shape in SQUARES:
        a = positive_definite(rng, shape, dtype)
        yield a / np.asarray(2 * max(shape[-1], 1), dtype)


def shuffled(rng, dtype):
    """Matrices that need pivoting, and leave no doubt about the pivots."""
    for a in squares(rng, dtype):
        yield a[..., rng.permutation(a.shape[-1]), :]


def sides(rng, a):
    return moderate(rng, (*a.shape[:-1], 2), a.dtype)


def each_of(matrices, **kwargs):
    return lambda rng, dtype: (Sample(a, **kwargs) for a in matrices(rng, dtype))


def lu_factor(a):
    return tuple(scipy.linalg.lu_factor(a)) if a.size else (a, np.zeros(a.shape[:-1], int))


def lu_solve_samples(rng, dtype):
    for a in shuffled(rng, dtype):
        factors, pivots = lu_factor(a)
        yield Sample((factors, pivots.astype(np.int32)), sides(rng, a))


def cho_solve_samples(rng, dtype):
    for a in squares(rng, dtype):
        yield Sample((np.linalg.cholesky(a), True), sides(rng, a))


def system_samples(rng, dtype, matrices=shuffled):
    for a in matrices(rng, dtype):
        yield Sample(a, sides(rng, a))


def banded_samples(rng, dtype):
    for shape in [(4, 37), (2, 4, 5), (4, 1), (4, 0)]:
        band = moderate(rng, shape, dtype)
        band[..., 1, :] += 8
        yield Sample((2, 1), band, sides(rng, band.mT))


def qr_samples(rng, dtype):
    for shape in [(70, 35), (2, 3, 5), (1, 1), (3, 0), (0, 3, 2)]:
        yield Sample(moderate(rng, shape, dtype))


def shaped(*calls):
    """Samples from the operands' shapes, followed by any keywords."""

    def samples(rng, dtype):
        for *shapes, kwargs in calls:
            yield Sample(*(moderate(rng, shape, dtype) for shape in shapes), **kwargs)

    return samples


def entry(name, samples, oracle=None, reads_scalars=True):
    oracle = near(oracle or getattr(np.linalg, name))
    case(f"linalg.{name}", samples, oracle, ONE_DTYPE, reads_scalars)


entry("lu_factor", each_of(shuffled), lu_factor, reads_scalars=False)
entry("cholesky", each_of(squares))
entry("cho_factor", each_of(squares), lambda a: (np.linalg.cholesky(a, upper=True), False))
entry("qr", qr_samples, reads_scalars=False)
entry("det", each_of(shuffled), reads_scalars=False)
entry("slogdet", each_of(shuffled), reads_scalars=False)
entry("inv", each_of(shuffled))
entry("solve", system_samples)
entry("lu_solve", lu_solve_samples, lambda f, b: scipy.linalg.lu_solve(f, b) if b.size else b)
entry("cho_solve", cho_solve_samples, lambda f, b: np.linalg.solve(f[0] @ f[0].mT, b))
entry(
    "solve_triangular",
    lambda rng, dtype: system_samples(rng, dtype, squares),
    lambda a, b: np.linalg.solve(np.triu(a), b),
)
entry(
    "solve_banded",
    banded_samples,
    lambda counts, band, b: np.linalg.solve(dense_from_band(band, *counts), b),
)
entry("matrix_power", each_of(squares, n=-3))
for name, calls, oracle in [
    ("cross", [((2, 1, 3), (4, 3), {}), ((3, 0), (3, 1), {"axis": -2})], None),
    ("outer", [((5,), (3,), {}), ((0,), (3,), {})], None),
    ("diagonal", [((2, 3, 4), {"offset": 1}), ((0, 2), {})], None),
    ("trace", [((2, 3, 4), {"offset": -1}), ((0, 2), {})], None),
    (
        "khatri_rao",
        [((2, 3, 4), (5, 4), {}), ((0, 4), (5, 4), {})],
        lambda a, b: np.einsum("...ik,jk->...ijk", a, b).reshape(*a.shape[:-2], -1, 4),
    ),
    (
        "vector_norm",
        [((5, 7), {}), ((5, 7), {"axis": 0, "ord": 1, "keepdims": True}), ((3, 0), {"axis": 1})],
        None,
    ),
]:
    entry(name, shaped(*calls), oracle, reads_scalars=False)
