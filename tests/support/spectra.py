"""Matrices that are hard for eigenvalue and singular value algorithms, and how results are judged.

Each family is one stack, so that all its members share their kernels.
"""

import numpy as np
import scipy.linalg

import numrpy as nr
from tests.support.factors import adjoint, precisely
from tests.support.values import moderate


def limit(dtype, n):
    return 30 * max(n, 1) * float(np.finfo(dtype).eps)


def assert_small(error, reference, bound, names=None):
    """In the Frobenius norm, for each matrix. Dividing first keeps the squares in range."""
    unit = np.abs(reference).max((-2, -1), keepdims=True, initial=1e-300)
    error, reference = (np.linalg.norm(x / unit, axis=(-2, -1)) for x in (error, reference))
    wrong = np.flatnonzero(~(error <= bound * reference))
    shown = {list(names)[i] if names else i: np.ravel(error)[i] for i in wrong[:6]}
    assert not wrong.size, f"past {bound:.1e} of the norm: {shown}"


def assert_orthonormal(q, bound, names=None):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), np.ones((1, 1)), bound, names)


def unitary(rng, n, dtype):
    return np.linalg.qr(precisely(moderate(rng, (n, n), dtype)))[0]


def _extremes(x, dtype):
    exponent = 30 if np.finfo(dtype).bits == 32 else 280
    return {"huge": x * 10.0**exponent, "tiny": x * 10.0**-exponent}


def hermitian_family(rng, n, dtype):
    index, q = np.arange(n), unitary(rng, n, dtype)
    noise = precisely(moderate(rng, (n, n), dtype))
    noise = noise + adjoint(noise)
    neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
    grades = np.geomspace(1, 1e-8, n)
    spectra = {
        "two values": np.where(index < n // 2, 1.0, -1.0),
        "projector": np.where(index < n // 3, 1.0, 0.0),
        "cluster": 1 + 4 * np.finfo(dtype).eps * index,
        "geometric": grades**2,
    }
    return {
        "random": noise,
        "zero": np.zeros((n, n)),
        "identity": np.eye(n),
        "ones": np.ones((n, n)),
        "exchange": np.eye(n)[::-1],
        "hilbert": scipy.linalg.hilbert(n),
        "wilkinson": np.diag(np.abs(index - (n - 1) / 2)) + neighbours,
        "laplacian": 2 * np.eye(n) - neighbours,
        "graded": grades[:, None] * noise * grades,
        **{name: q * values @ adjoint(q) for name, values in spectra.items()},
        **_extremes(noise, dtype),
    }


def general_family(rng, n, dtype):
    index, q = np.arange(n), unitary(rng, n, dtype)
    noise = precisely(moderate(rng, (n, n), dtype))
    jordan, grades = np.eye(n) + np.eye(n, k=1), np.geomspace(1, 1e-8, n)
    kahan = (np.eye(n) - np.cos(1.2) * np.triu(np.ones((n, n)), 1)) * np.sin(1.2) ** index[:, None]
    companion = np.eye(n, k=-1)
    companion[0] = rng.standard_normal(n)
    # Swaps with a weak cyclic coupling, on which the usual shifts stall.
    swaps = np.eye(n)[np.minimum(index ^ 1, n - 1)] + 1e-5 * np.roll(np.diag(index % 2), 1, 0)
    return {
        "random": noise,
        "zero": np.zeros((n, n)),
        "ones": np.ones((n, n)),
        "unitary": q,
        "cycle": np.roll(np.eye(n), 1, 0),
        "swaps": swaps,
        "skew": noise - adjoint(noise),
        "hermitian": noise + adjoint(noise),
        "low rank": noise[:, : n // 3] @ noise[: n // 3],
        "jordan": jordan,
        "lower shift": np.eye(n, k=-1),
        "hidden jordan": q @ jordan @ adjoint(q),
        "frank": np.triu(n - np.maximum(index[:, None], index), -1),
        "grcar": sum(np.eye(n, k=k) for k in range(4)) - np.eye(n, k=-1),
        "kahan": kahan,
        "companion": companion,
        "graded": grades[:, None] * noise * grades,
        "unbalanced": grades[:, None] * noise / grades,
        **_extremes(noise, dtype),
    }


def stacked(family, dtype):
    """The family on the device, and the same values on the host in 64 bits."""
    stack = np.stack(list(family.values())).astype(dtype)
    return nr.asarray(stack), precisely(stack)
