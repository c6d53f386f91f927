"""Launching the steps of a blocked algorithm, whose offsets and sizes change at every launch.

They travel as immediates of four words each, so a step is prepared once for each count of groups.
A step is written in the part of WGSL that `portable.py` describes. Instead of its ports and fields,
it gets `read_x` and `write_x` for each block, a function for each size, and `blocks.wgsl`.
"""

from __future__ import annotations

import math
import struct
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import FOUR_WORDS, THREADS, Kernel, Port
from numrpy.core.op import Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div, reshape_strides
from numrpy.ops.casting import copy
from numrpy.scalar import codec

__all__: list[str] = []

PANEL = 32  # the columns that one step factors
_REACH = 1 << 30
LEAST_BYTES = 16 << 10  # of workgroup memory
_INTEGER_BLOCKS = ("pivots", "status", "alarm")  # the names of those that hold `int32`
_pack = struct.Struct("<4i").pack


@lru_cache(1024)
def _geometry(x: Spec) -> tuple[int, ...] | None:
    """A block's fields. None if the batch axes do not merge, or a stride passes 31 bits."""
    shape = (math.prod(x.shape[:-2]), *x.shape[-2:])
    if max(shape[0], shape[1] * shape[2]) >= _REACH:
        raise ShapeError(
            f"linalg: shape {x.shape} is past the limit of {_REACH:,} matrices, or elements in "
            "one; split the batch"
        )
    if (strides := reshape_strides(x.shape, x.strides, shape)) is None:
        return None
    onward, down, across = (s * (size > 1) for size, s in zip(shape, strides, strict=True))
    reach = max(abs(onward), abs(down) * shape[1] + abs(across) * shape[2])
    return (*shape, 0, onward, down, across) if reach < 2 * _REACH else None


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
        geometry = _geometry(x._spec)
        return cls.of(copy(x)) if geometry is None else cls(x, *geometry)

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


def empty(like: Tensor, *shape: int, dtype: DType | None = None) -> Tensor:
    """A tensor of this shape for each matrix of `like`."""
    spec = make_spec(like.runtime, like.dtype if dtype is None else dtype, like.shape[:-2] + shape)
    return like.runtime.empty(spec)


class Step:
    """A kernel, and the names of its blocks and sizes. It computes in its first block's dtype."""

    def __init__(
        self,
        file: str,
        blocks: str,
        writes: str,
        sizes: str,
        threads: int = THREADS,
        memory: int = LEAST_BYTES,
        **slots: Any,
    ) -> None:
        self.file, self.threads, self._sizes = file, threads, tuple(sizes.split())
        self._blocks = tuple(
            (name, name in writes.split(), "u32" if name in _INTEGER_BLOCKS else "Number")
            for name in blocks.split()
        )
        self.memory, self._slots = memory, slots
        self._padding = (0,) * (-len(self._sizes) % 4)
        self._prepared = lru_cache(4096)(self._prepare)

    def _prepare(self, runtime: Any, dtype: DType, groups: int) -> Launch:
        ports = [
            Port(name, dt.int32 if element == "u32" else dtype, writes=writes)
            for name, writes, element in self._blocks
        ]
        immediates = [f"{port.name}_at" for port in ports]
        immediates += [f"sizes{i}" for i in range(ceil_div(len(self._sizes), 4))]
        ports += [Port(name, FOUR_WORDS, "immediate") for name in immediates]
        slots: dict[str, Any] = {
            "real": codec.value_type(dt.real_dtype(dtype)).name,
            "double": dtype in dt.WIDE,
            "is_complex": dtype in dt.COMPLEX,
            "panel": PANEL,
            **self._slots,
            "capacity": self.memory // dtype.itemsize,
        }
        slots |= portable.translated(self.file, runtime.backend, tuple(slots.items()))
        slots |= {"blocks": self._blocks, "sizes": self._sizes}
        kernel = Kernel(
            "step", ports, groups, {"groups": groups}, slots=slots, threads=self.threads
        )
        if "extern __shared__" in slots.get("declarations", ""):
            kernel.shared_bytes = self.memory
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    def __call__(self, groups: int, blocks: tuple[Block, ...], *sizes: int) -> None:
        if groups:
            spec = blocks[0].tensor._spec
            sizes += self._padding
            words = [memoryview(_pack(*block[4:])) for block in blocks]
            words += [memoryview(_pack(*sizes[i : i + 4])) for i in range(0, len(sizes), 4)]
            launch = self._prepared(spec.runtime, spec.dtype, groups)
            launch(*[block.tensor for block in blocks], *words)
