"""Hermitian eigenvalues and singular values through cuSOLVER, where it is the faster way.

It takes one matrix at a time, so stacks of smaller ones go to the Jacobi kernels. Its `geev` works
on the host, so general eigenproblems use the kernels that WebGPU has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import as_cupy, from_cupy, library_call
from numrpy.backends.gpu.hermitian_and_svd import register
from numrpy.backends.gpu.jacobi import jacobi_eigh, jacobi_svd
from numrpy.backends.gpu.stacks import Stack
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.status import fail
from numrpy.ops.joining import stack as joined

__all__: list[str] = []


def _each(stack: Stack, a: Tensor, compute: Callable[[Any, Any], Any]) -> list[Tensor]:
    """Stack the arrays that `compute` makes from CuPy's `linalg` and each matrix."""
    made = []
    for position in range(stack.count):
        with library_call(stack.op, stack.runtime) as cupy:
            try:
                with libraries.load("cupyx").errstate(linalg="raise"):
                    arrays = compute(cupy.linalg, as_cupy(a[position]))
            except np.linalg.LinAlgError:
                fail(stack.op, stack.batch, position, "did not converge")
            made.append([from_cupy(stack.runtime, array) for array in arrays])
    return [each[0][None] if len(each) == 1 else joined(each) for each in zip(*made, strict=True)]


def suits_jacobi_eigh(count: int, n: int) -> bool:
    return n <= 32 or (n <= 256 and count >= 4)


def suits_jacobi_svd(count: int, n: int) -> bool:
    return n <= 256


def _eigh(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    if suits_jacobi_eigh(*a.shape[:2]):
        return jacobi_eigh(stack, a, vectors)
    if vectors:
        return tuple(_each(stack, a, lambda linalg, x: linalg.eigh(x)))
    return tuple(_each(stack, a, lambda linalg, x: [linalg.eigvalsh(x)]))


def _svd(stack: Stack, a: Tensor, vectors: bool) -> tuple[Tensor, ...]:
    if suits_jacobi_svd(*a.shape[:2]):
        return jacobi_svd(stack, a, vectors)
    if not vectors:
        return tuple(_each(stack, a, lambda linalg, x: [linalg.svd(x, compute_uv=False)]))
    u, values, vh = _each(stack, a, lambda linalg, x: linalg.svd(x))
    return values, u, adjoint(vh)


register("cuda", _eigh, _svd)
