"""Calling cuSOLVER and cuBLAS on stacks of column-major matrices."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import pointer
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.linalg.arguments import lapack_name
from numrpy.ops.casting import copy

__all__: list[str] = []

# Values of cuBLAS's enumerations.
LOWER, UPPER, LEFT = 0, 1, 0


@cache
def _function(library: str, name: str, dtype: DType) -> Any:
    # As an attribute, which makes CuPy find the shared library first.
    module = getattr(libraries.load("cupy_backends.cuda.libs"), library)
    return getattr(module, lapack_name(name, dtype))


class Calls:
    """The routines for the dtype and device of `like`. Use it inside `library_call`."""

    def __init__(self, like: Tensor) -> None:
        runtime: Any = like.runtime
        self._runtime, self._dtype, self._device = runtime, like.dtype, runtime.cupy.cuda.device
        self._batch = like.shape[:-2]
        self._count = math.prod(self._batch)
        self._one = np.ones((), like.dtype)
        self.one = self._one.ctypes.data
        self._scratch: Tensor | None = None

    def blas(self, name: str, *args: int) -> Any:
        return _function("cublas", name, self._dtype)(self._device.get_cublas_handle(), *args)

    def solver(self, name: str, *args: int) -> Any:
        return _function("cusolver", name, self._dtype)(self._device.get_cusolver_handle(), *args)

    def empty(self, *shape: int, dtype: DType | None = None) -> Tensor:
        """A tensor of this shape for each matrix."""
        spec = make_spec(
            self._runtime, self._dtype if dtype is None else dtype, self._batch + shape
        )
        return self._runtime.empty(spec)  # type: ignore[no-any-return]

    def workspace(self, name: str, *args: int) -> tuple[int, int]:
        """The address and the size of what a cuSOLVER routine asks for, valid until the next."""
        size = self.solver(f"{name}_bufferSize", *args)
        self._scratch = None
        self._scratch = scratch = self._runtime.empty(
            make_spec(self._runtime, self._dtype, (size,))
        )
        return pointer(scratch), size

    def each(self, *stacks: Tensor) -> Iterator[tuple[int, ...]]:
        """For each matrix, its address in every dense stack."""
        spans = [(pointer(x), x.nbytes // self._count) for x in stacks]
        return (tuple(first + i * size for first, size in spans) for i in range(self._count))


def column_major_copy(x: Tensor) -> Tensor:
    return copy(x.mT).mT


def column_major(x: Tensor) -> Tensor:
    return x if x.mT.is_contiguous() else column_major_copy(x)
