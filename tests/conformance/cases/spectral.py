"""Functions of a matrix's spectrum whose results are unique, against SciPy in 64 bits."""

from functools import partial

import numpy as np
import scipy.linalg

import numrpy as nr
from tests.conformance.cases.table import Sample, case, tested_apart
from tests.support.compare import Expected
from tests.support.factors import precisely
from tests.support.spectra import limit
from tests.support.values import moderate

DTYPES = (nr.float32, nr.complex128)
SQUARES = [(2, 5, 5), (1, 1), (0, 3, 3), (2, 0, 0)]
RECTANGLES = [*SQUARES, (2, 6, 4), (2, 4, 6), (3, 0)]

# They convert other dtypes, and test files of their own judge them, mostly by residuals.
ROUTINES = {name for name, _, _ in nr.dispatch_table() if name.startswith(("linalg.", "fft."))}
tested_apart(
    "conformance/test_spectral.py",
    "linalg.eig linalg.eigh linalg.eigvals linalg.qz linalg.rsf2csf linalg.schur linalg.svd",
)


def matrices(shapes, *args, **kwargs):
    """Well conditioned, with eigenvalues near 1."""

    def samples(rng, dtype):
        for shape in shapes:
            noise = moderate(rng, shape, dtype)
            yield Sample((np.eye(*shape[-2:]) + 0.1 * noise).astype(dtype), *args, **kwargs)

    return samples


def near(value, given):
    """Within 30 n ε of the result's largest entry, in the precision of `given`."""
    value, real = np.asarray(value), np.finfo(given.dtype).dtype
    slack = limit(real, max(given.shape[-2:])) * np.abs(value).max(initial=0)
    dtype = given.dtype if value.dtype.kind == "c" else real
    return Expected(value, dtype, 0, slack, signed_zeros=False)


def oracle(function):
    return lambda a, *args, **kwargs: near(function(precisely(a), *args, **kwargs), a)


def each(function):
    """For SciPy's functions that refuse empty input."""
    return oracle(lambda a, *args: function(a, *args).astype(a.dtype) if a.size else a)


def polar_oracle(a):
    u, s, vh = np.linalg.svd(precisely(a), full_matrices=False)
    return near(u @ vh, a), near(vh.conj().mT * s[..., None, :] @ vh, a)


def lstsq_samples(rng, dtype):
    for (sample,) in (each.args for each in matrices([(6, 4), (4, 6), (3, 0)])(rng, dtype)):
        yield Sample(sample, moderate(rng, (len(sample), 2), dtype))
        yield Sample(sample, moderate(rng, len(sample), dtype))


def lstsq_oracle(a, b):
    solution, residuals, rank, values = np.linalg.lstsq(precisely(a), precisely(b))
    return near(solution, a), near(residuals, a), np.asarray(rank, np.int64), near(values, a)


def with_orders(name, orders, shapes):
    def samples(rng, dtype):
        for order in orders:
            yield from matrices(shapes, **{name: order})(rng, dtype)

    return samples


def norm_samples(rng, dtype):
    x = moderate(rng, (4, 2, 6), dtype)
    yield from (Sample(x), Sample(x, keepdims=True), Sample(x[0], "nuc"), Sample(x[0, 0], 3))
    yield from (Sample(x, 1, (2, 0), True), Sample(x, np.inf, (0, 2)), Sample(x, axis=1))


ORDERS = ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
spectral = partial(case, dtypes=DTYPES, reads_scalars=True)

spectral("linalg.svdvals", matrices(RECTANGLES), oracle(np.linalg.svdvals))
spectral("linalg.eigvalsh", matrices(SQUARES), oracle(np.linalg.eigvalsh))
spectral("linalg.pinv", matrices(RECTANGLES), oracle(np.linalg.pinv))
spectral("linalg.polar", matrices(RECTANGLES), polar_oracle)
spectral("linalg.lstsq", lstsq_samples, lstsq_oracle)
spectral(
    "linalg.matrix_rank",
    matrices(RECTANGLES),
    lambda a: np.full(a.shape[:-2], min(a.shape[-2:]), np.int64),
)
spectral(
    "linalg.matrix_norm", with_orders("ord", ORDERS, [(2, 6, 4)]), oracle(np.linalg.matrix_norm)
)
spectral("linalg.norm", norm_samples, oracle(np.linalg.norm))
spectral("linalg.cond", with_orders("p", (None, *ORDERS), [(2, 5, 5)]), oracle(np.linalg.cond))
spectral("linalg.expm", matrices(SQUARES), each(scipy.linalg.expm))
tested_apart(
    "conformance/test_matrix_functions.py",
    "linalg.fractional_matrix_power linalg.funm linalg.logm linalg.signm linalg.sqrtm",
)
