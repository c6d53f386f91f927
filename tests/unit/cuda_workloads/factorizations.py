"""The factorizations of stacks and bands, which do not go to CUDA's libraries."""

import contextlib

import numrpy as nr


def workload_factorizations():
    for dtype in (nr.float32, nr.complex128):
        for n in (3, 70, 120):
            a = nr.empty((9, n, n), dtype)
            nr.linalg.qr(a)
            nr.linalg.lu_factor(a)
        nr.linalg.cholesky(a[:, :3, :3])
        nr.linalg.vector_norm(a)
        nr.linalg.solve(nr.empty((999, 9, 9), dtype), a[0, 0, :9])
        with contextlib.suppress(nr.linalg.LinAlgError):  # every flag reads as 0 here
            nr.linalg.solve_banded((1, 1), a[0, :3], a[0, 0])
