"""The factorizations that CUDA's libraries lack."""

import contextlib

import numrpy as nr


def workload_factorizations():
    for dtype in (nr.float32, nr.complex128):
        nr.linalg.qr(nr.empty((9, 4, 3), dtype))
        with contextlib.suppress(nr.linalg.LinAlgError):  # every flag reads as 0 here
            nr.linalg.solve_banded((1, 1), nr.empty((3, 9), dtype), nr.empty(9, dtype))
