"""What the GPUs' eigenvalue and singular value drivers share: stacks with one batch axis."""

import math
from functools import reduce

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import THREADS
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import Shape
from numrpy.linalg import scaling
from numrpy.linalg.status import UNCONVERGED, check_status
from numrpy.ops import arithmetic, creation, logic
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.selection import where
from numrpy.scalar.floats import isfinite

__all__: list[str] = []

_MAX_WORKSPACE = 2**32  # elements, which kernels count in 32 bits
_MAX_ELEMENTS = _MAX_WORKSPACE // 8  # of an input; only the padding of small matrices grows it more
_MAX_PIECES, _ENTRIES_PER_LANE = 4096, 8  # of one matrix, in `normalize`
_NORMALIZE_PORTS = {
    "turn": "counter",
    "source": "input",
    "out": "Number",
    "peaks": "Real",
    "units": "Real",
    "flawed": "u32",
}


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
        self._statuses: list[tuple[Tensor, str]] = []

    def flat(self, x: Tensor) -> Tensor:
        return x.reshape(self.count, *x.shape[len(self.batch) :])

    def shaped(self, x: Tensor) -> Tensor:
        return x.reshape((*self.batch, *x.shape[1:]))

    def _check_workspace(self, shape: Shape) -> None:
        if math.prod(shape) > _MAX_WORKSPACE:
            raise ShapeError(
                f"{self.op}: {self.count:,} matrices need a workspace of shape {shape}, past a "
                f"GPU's limit of {_MAX_WORKSPACE:,} elements; split the batch"
            )

    def empty(self, shape: Shape, dtype: DType | None = None) -> Tensor:
        self._check_workspace(shape)
        return self.runtime.empty(make_spec(self.runtime, dtype or self.dtype, shape))

    def zeros(self, shape: Shape, dtype: DType | None = None) -> Tensor:
        self._check_workspace(shape)
        return creation.zeros(shape, dtype or self.dtype, device=self.runtime.device)

    def flags(self, *shape: int) -> Tensor:
        return self.zeros((self.count, *shape), dt.uint32)

    def identities(self, n: int, layers: int = 1) -> Tensor:
        stack = self.zeros((layers * self.count, n, n))
        diagonals(stack).fill(1)
        return stack

    def note(self, status: Tensor, problem: str = UNCONVERGED) -> None:
        """Leave a status for `finished`, so that nothing waits for it before then."""
        self._statuses.append((status.reshape(self.batch), problem))

    def finished(self, *results: Tensor) -> tuple[Tensor, ...]:
        """The flat results in the batch's shape. Raises if any status is set, after one read."""
        statuses = [status for status, _ in self._statuses]
        if reduce(logic.logical_or, statuses).any().item():
            for status, problem in self._statuses:
                check_status(self.op, status, problem)
        return tuple(map(self.shaped, results))

    def normalized(
        self, x: Tensor, *, adjoint: bool = False, hermitian: bool = False
    ) -> tuple[Tensor, Tensor]:
        """A flat row-major copy with entries up to about 1, and each matrix's unit.

        It is of the adjoint if asked, and then with `hermitian` of that one's lower triangle.
        A matrix that is not finite becomes zeros, and is reported by `finished`.
        """
        x = x.mT if adjoint else x
        rows, columns = x.shape[-2:]
        is_transposed = not x.is_contiguous() and x.mT.is_contiguous()
        area = rows * columns
        lanes = min(layout.next_power_of_two(layout.ceil_div(area, _ENTRIES_PER_LANE)), THREADS)
        pieces = min(layout.ceil_div(area, 16 * THREADS), _MAX_PIECES)
        scale = portable.prepare(
            self.runtime,
            "normalize",
            x.dtype,
            _NORMALIZE_PORTS,
            layout.ceil_div(self.count * pieces, THREADS // lanes),
            THREADS,
            {
                "count": self.count,
                "area": area,
                "columns": columns,
                "row_step": 1 if is_transposed else columns,
                "column_step": rows if is_transposed else 1,
                "conjugates": adjoint,
                "hermitian": hermitian,
                "lanes": lanes,
                "row_hop": lanes // columns,
                "column_hop": lanes % columns,
                "pieces": pieces,
                "span": layout.ceil_div(area, pieces),
            },
            {"is_finite": isfinite, "unit_of": scaling.scalar_unit},
        )
        source, real = x if is_transposed else ascontiguousarray(x), dt.real_dtype(x.dtype)
        out, flawed = self.empty((self.count, rows, columns)), self.empty(self.batch, dt.uint32)
        peaks, units = self.empty((self.count, pieces), real), self.empty((self.count, 1, 1), real)
        for turn in range(pieces == 1, 2):
            scale(np.uint32(turn), source, out, peaks, units, flawed)
        self.note(flawed, scaling.NOT_FINITE)
        return out, units


def diagonals(stack: Tensor) -> Tensor:
    """A writable view of the diagonals of a row-major flat stack."""
    count, n, _ = stack.shape
    return stack.reshape(count, n * n)[:, :: n + 1]


def phases(z: Tensor) -> Tensor:
    """`z / |z|`, and 1 where `z` is too small for that to have modulus 1."""
    smallest = float(np.finfo(z.dtype).tiny / np.finfo(z.dtype).eps)
    return where(scaling.larger_part(z) < smallest, 1, arithmetic.sign(z))
