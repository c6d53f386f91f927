"""Hard matrices, and the backward errors by which factorizations and solvers are judged."""

import numpy as np
import scipy.linalg

from tests.support.values import moderate

DTYPES = [np.dtype(code) for code in "fdFD"]


def precisely(x):
    """On the host, with more digits than its own dtype wherever BLAS allows."""
    x = x.numpy() if hasattr(x, "numpy") else np.asarray(x)
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def adjoint(x):
    return x.conj().mT


def size(x):
    """The 1-norm of each matrix, which squares nothing."""
    return np.abs(x).sum(-2).max(-1, initial=0)


def assert_small(error, scale, n, dtype):
    """Each matrix of `error` is within 30 n eps of `scale`."""
    bound = 30 * max(n, 1) * float(np.finfo(dtype).eps) * scale
    assert np.all(size(error) <= bound), f"{np.max(size(error))} is past {np.min(bound)}"


def assert_solves(a, x, b):
    """Column by column, `x` solves a system near this one."""
    dtype, (a, x, b) = x.dtype, map(precisely, (a, x, b))
    if b.ndim == 1:
        x, b = x[..., None], b[:, None]
    assert np.isfinite(x).all()
    columns = (a @ x - b).mT[..., None]
    assert_small(columns, size(a)[..., None] * np.abs(x).sum(-2), a.shape[-1], dtype)


def assert_orthonormal(q):
    columns = precisely(q)
    assert_small(adjoint(columns) @ columns - np.eye(q.shape[-1]), 1, q.shape[-2], q.dtype)


def positive_definite(rng, shape, dtype):
    a = moderate(rng, shape, dtype)
    return (a @ adjoint(a) + shape[-1] * np.eye(shape[-1])).astype(dtype)


def nonsingular(rng, n, dtype):
    """A stack of ill-conditioned, badly scaled and random matrices."""
    random, i = moderate(rng, (n, n), dtype), np.arange(n)
    far = float(np.finfo(dtype).max) ** 0.7
    grades = np.logspace(-8, 8, n)
    kahan = (0.95 ** i[:, None]) * (np.eye(n) - 0.3 * np.triu(np.ones((n, n)), 1))
    frank = np.triu(n - np.maximum.outer(i, i), -1) + np.eye(n) / 3
    shifted_hilbert = scipy.linalg.hilbert(n) + 64 * np.finfo(dtype).eps * np.eye(n)
    stack = [random, random * far, random / far, grades[:, None] * random, random * grades]
    stack += [kahan, frank, shifted_hilbert, np.eye(n)[::-1], np.roll(np.eye(n), 1, 0) + 1e-20]
    return np.stack(stack).astype(dtype)


def deficient(rng, m, n, dtype):
    """A stack of matrices that lack rank, exactly or to rounding."""
    low = moderate(rng, (m, 2), dtype) @ moderate(rng, (2, n), dtype)
    gaps = moderate(rng, (m, n), dtype) * (np.arange(n) % 3 > 0)
    hilbert = 1 / (1 + np.add.outer(np.arange(m), np.arange(n)))
    vandermonde = np.vander(np.linspace(0.5, 1, m), n)
    lauchli = 1e-7 * np.eye(m, n, -1) + (np.arange(m) == 0)[:, None]
    stack = [low, gaps, hilbert, vandermonde, lauchli, np.ones((m, n)), np.zeros((m, n))]
    return np.stack(stack).astype(dtype)


def dense_from_band(band, below, above):
    n = band.shape[-1]
    i, j = np.indices((n, n))
    inside = (i - j <= below) & (j - i <= above)
    return np.where(inside, band[..., np.where(inside, above + i - j, 0), j], 0)
