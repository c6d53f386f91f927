"""Hermitian eigenvalues and singular values through cuSOLVER, where it is the faster way.

Its `geev` works on the host, so general eigenproblems use the kernels that WebGPU has.
"""

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import library_call, pointer
from numrpy.backends.cuda.solver_calls import LOWER, Calls
from numrpy.backends.gpu.hermitian_and_svd import register
from numrpy.backends.gpu.jacobi import jacobi_eigh, jacobi_svd
from numrpy.backends.gpu.stacks import Stack
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import adjoint

__all__: list[str] = []

_ACCURATE_WHEN_BATCHED = 32  # rows; at 100, cuSOLVER's own Jacobi method errs by 100 n ε


def _suits_jacobi_eigh(count: int, n: int) -> bool:
    return count > 1 and n <= 32 * count


def _suits_jacobi_svd(n: int, itemsize: int) -> bool:
    return n * itemsize <= 8192


def _eigh(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    """cuSOLVER sees each matrix transposed, and leaves the adjoint of the vectors in its place."""
    count, n, _ = a.shape
    by_jacobi = _suits_jacobi_eigh(count, n)
    if by_jacobi and n > _ACCURATE_WHEN_BATCHED:
        return jacobi_eigh(stack, a, vectors)
    with library_call(stack.op, stack.runtime):
        calls = Calls(a)
        values, info = calls.empty(n, dtype=dt.real_dtype(a.dtype)), calls.empty(dtype=dt.int32)
        form, first = (int(vectors), LOWER, n), (pointer(a), n, pointer(values))
        if by_jacobi:
            cusolver = libraries.load("cupy_backends.cuda.libs").cusolver
            options = cusolver.createSyevjInfo()
            try:
                scratch = calls.workspace("syevjBatched", *form, *first, options, count)
                rest = (*scratch, pointer(info), options, count)
                calls.solver("syevjBatched", *form, *first, *rest)
            finally:
                cusolver.destroySyevjInfo(options)
        else:
            scratch = calls.workspace("syevd", *form, *first)
            for matrix, own, code in calls.each(a, values, info):
                calls.solver("syevd", *form, matrix, n, own, *scratch, code)
    stack.note(info)
    return (values, adjoint(a)) if vectors else (values,)


def _svd(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    """cuSOLVER sees the transpose, whose factors are those of the matrix, transposed."""
    n = a.shape[-1]
    if _suits_jacobi_svd(n, a.itemsize):
        return jacobi_svd(stack, a, vectors)
    with library_call(stack.op, stack.runtime):
        calls = Calls(a)
        values, info = calls.empty(n, dtype=dt.real_dtype(a.dtype)), calls.empty(dtype=dt.int32)
        u, vh = (calls.empty(n, n) if vectors else a for _ in range(2))
        job, scratch = ord("A" if vectors else "N"), calls.workspace("gesvd", n, n)
        for matrix, own, left, right, code in calls.each(a, values, vh, u, info):
            factors = (own, left, n, right, n)
            calls.solver("gesvd", job, job, n, n, matrix, n, *factors, *scratch, 0, code)
    stack.note(info)
    return (values, u, adjoint(vh)) if vectors else (values,)


register("cuda", _eigh, _svd)
