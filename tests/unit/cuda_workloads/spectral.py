"""The kernels of eigenvalues and singular values, which are translated from WGSL."""

import numrpy as nr
from numrpy.backends.gpu import eigenvectors, jacobi, schur, superdiagonals
from numrpy.backends.gpu.stacks import Stack


def workload_spectral():
    """Each card gets one dtype. The steps are called directly, since cuBLAS lies between them."""
    capability = nr.empty(()).runtime.capability
    dtype = {80: nr.complex128, 89: nr.float64, 90: nr.float32}.get(capability, nr.complex64)
    a = nr.empty((2, 100, 100), dtype)
    stack = Stack("eig", a)
    stack.normalized(a)
    for two_sided in (False, True):
        jacobi._diagonalize(stack, a, two_sided=two_sided, vectors=True)
    eigenvectors._balanced(stack, a)
    schur._reduce_to_hessenberg(stack, nr.empty((2, *a.shape), dtype))
    schur._reduce_pencil(stack, nr.empty((4, *a.shape), dtype))
    for layers in (2, 4):
        schur._iterate(stack, nr.empty((layers, *a.shape), dtype))
    superdiagonals.fill_triangle(stack, a, a, "root")
