"""Launching the steps of a blocked algorithm, whose offsets and sizes change at every launch.

They travel as immediates of four words each, so a step is prepared once for each count of groups.
"""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu.elements import number_functions, number_slots
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port
from numrpy.core.op import Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.ops.views import reshape

__all__: list[str] = []

PANEL = 32  # the columns that one step factors
_WORKGROUP_BYTES = 16384  # on any adapter
_FOUR_WORDS = dt.complex128
_pack = struct.Struct("<4i").pack


def capacity(dtype: DType) -> int:
    """How many elements fit in workgroup memory."""
    return _WORKGROUP_BYTES // dtype.itemsize


class Block(NamedTuple):
    """The same rectangle of each matrix in a stack. Unlike a view, it needs no spec and no plan."""

    tensor: Tensor
    matrices: int
    rows: int
    columns: int
    start: int
    onward: int  # the strides, in elements
    down: int
    across: int

    @classmethod
    def of(cls, x: Tensor) -> Block:
        """All of `x`, or of a copy if its batch axes do not merge."""
        if x.ndim > 3:
            x = reshape(x, (-1, *x.shape[-2:]))
        shape, strides = (1, *x.shape)[-3:], (0, *x._spec.strides)[-3:]
        steps = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
        return cls(x, shape[0], shape[1], shape[2], 0, *steps)

    def part(self, row: int, column: int, rows: int = -1, columns: int = -1) -> Block:
        """From this corner on; by default as far as the block goes."""
        tensor, matrices, height, width, start, onward, down, across = self
        rows = height - row if rows < 0 else rows
        columns = width - column if columns < 0 else columns
        corner = start + row * down + column * across
        return Block(tensor, matrices, rows, columns, corner, onward, down, across)

    def transposed(self) -> Block:
        tensor, matrices, rows, columns, start, onward, down, across = self
        return Block(tensor, matrices, columns, rows, start, onward, across, down)

    def upside_down(self) -> Block:
        return self._replace(start=self.start + (self.rows - 1) * self.down, down=-self.down)

    def turned(self) -> Block:
        """With both axes reversed, which makes an upper triangle a lower one."""
        return self.upside_down().transposed().upside_down().transposed()

    def tobytes(self) -> bytes:
        return _pack(*self[4:])


def empty(like: Tensor, *shape: int, dtype: DType | None = None) -> Tensor:
    """A tensor of this shape for each matrix of `like`."""
    spec = make_spec(like.runtime, like.dtype if dtype is None else dtype, like.shape[:-2] + shape)
    return like.runtime.empty(spec)


class Step:
    """A kernel that includes `blocks.wgsl`. Its first block has the dtype that it computes in."""

    def __init__(
        self, file: str, blocks: str, writes: str, sizes: str, threads: int = THREADS, **slots: Any
    ) -> None:
        self.file, self.threads, self.slots = file, threads, slots
        self._blocks, self._writes, self._sizes = blocks.split(), writes.split(), sizes.split()
        self._padding = (0,) * (-len(self._sizes) % 4)
        self._prepared = lru_cache(4096)(self._prepare)

    def _prepare(self, runtime: Any, dtype: DType, groups: int) -> Launch:
        ports = [
            Port(name, dt.int32 if name in _INTEGERS else dtype, writes=name in self._writes)
            for name in self._blocks
        ]
        immediates = [f"{name}_at" for name in self._blocks]
        immediates += [f"sizes{i}" for i in range(ceil_div(len(self._sizes), 4))]
        ports += [Port(name, _FOUR_WORDS, "immediate") for name in immediates]
        slots = {"panel": PANEL, "capacity": capacity(dtype), "sizes": tuple(self._sizes)}
        kernel = Kernel(
            self.file,
            ports,
            groups,
            functions=number_functions(dtype),
            slots=slots | number_slots(dtype) | self.slots,
            threads=self.threads,
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    def __call__(self, groups: int, blocks: tuple[Block, ...], *sizes: int) -> None:
        if groups:
            spec = blocks[0].tensor._spec
            sizes += self._padding
            words = [memoryview(_pack(*sizes[i : i + 4])) for i in range(0, len(sizes), 4)]
            launch = self._prepared(spec.runtime, spec.dtype, groups)
            launch(*[block.tensor for block in blocks], *blocks, *words)


_INTEGERS = ("pivots", "marks", "status")  # the names of blocks that hold `int32`
