"""What the GPUs' eigenvalue and singular value drivers share: stacks with one batch axis."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import Shape
from numrpy.linalg import scaling
from numrpy.linalg.status import check_status
from numrpy.ops import arithmetic, creation, logic
from numrpy.ops.casting import assign
from numrpy.ops.selection import where

__all__: list[str] = []

_MAX_ELEMENTS = 2**29  # kernels count in 32 bits, over up to eight times as many


class Stack:
    """One call's matrices, and the means to make tensors beside them and to report on them."""

    def __init__(self, op: str, x: Tensor) -> None:
        if x.size > _MAX_ELEMENTS:
            raise ShapeError(
                f"{op}: shape {x.shape} is past a GPU's limit of {_MAX_ELEMENTS:,} elements for "
                "one call; split the batch"
            )
        self.op, self.batch, self.count = op, x.shape[:-2], math.prod(x.shape[:-2])
        self.runtime, self.dtype = x.runtime, x.dtype

    def flat(self, x: Tensor) -> Tensor:
        return x.reshape(self.count, *x.shape[len(self.batch) :])

    def shaped(self, x: Tensor) -> Tensor:
        return x.reshape((*self.batch, *x.shape[1:]))

    def empty(self, shape: Shape, dtype: DType | None = None) -> Tensor:
        return creation.empty(shape, dtype or self.dtype, device=self.runtime.device)

    def zeros(self, shape: Shape, dtype: DType | None = None) -> Tensor:
        return creation.zeros(shape, dtype or self.dtype, device=self.runtime.device)

    def flags(self, *shape: int) -> Tensor:
        return self.zeros((self.count, *shape), dt.uint32)

    def identities(self, n: int, layers: int = 1) -> Tensor:
        stack = self.zeros((layers * self.count, n, n))
        diagonals(stack).fill(1)
        return stack

    def check(self, status: Tensor, problem: str = "did not converge") -> None:
        check_status(self.op, status.reshape(self.batch), problem)

    def finite_peak(self, x: Tensor) -> Tensor:
        peak = scaling.peak_of(x)
        self.check(~logic.isfinite(peak), scaling.NOT_FINITE)
        return peak

    def normalized(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """A row-major copy of a flat stack with entries up to about 1, and each matrix's unit."""
        unit = scaling.unit_of(self.finite_peak(x))
        return arithmetic.multiply(x, 1 / unit, out=self.empty(x.shape, x.dtype)), unit


def diagonals(stack: Tensor) -> Tensor:
    """A writable view of the diagonals of a row-major flat stack."""
    count, n, _ = stack.shape
    return stack.reshape(count, n * n)[:, :: n + 1]


def row_major(x: Tensor) -> Tensor:
    """A copy that a kernel may overwrite."""
    return assign(creation.empty(x.shape, x.dtype, device=x.device), x)


def phases(z: Tensor) -> Tensor:
    """`z / |z|`, and 1 where `z` is too small for that to have modulus 1."""
    smallest = float(np.finfo(z.dtype).tiny / np.finfo(z.dtype).eps)
    return where(scaling.larger_part(z) < smallest, 1, arithmetic.sign(z))
