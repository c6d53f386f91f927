"""Elementwise ops of three operands, and the triangles' mask."""

import numrpy as nr


def workload_composites():
    x = nr.empty((70, 37), nr.bfloat16)
    nr.fma(x, x, 2)
    nr.add_mul(x, x, 1j)
    nr.tril(x.T)
