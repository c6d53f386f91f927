"""How a planner describes one launch, in terms that both GPU backends understand.

From the description, `interface.cuh` and `interface.wgsl` generate the kernel's parameters and:

- for a port `x`: `load_x(at)` and `load_lanes_x(at, valid)`, or `store_x` and `store_lanes_x`. They
  move raw elements, and `at` counts elements from the tensor's first. Lanes past `valid` are
  neither read (they give 0) nor written.
- for a walk `w`: `w(i)`, the offset of each operand at row-major position `i`, and `last`, the
  coordinate along the last axis.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.index_log import IndexLog
from numrpy.core.op import Launch
from numrpy.core.recording import recording_on
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import Shape, Strides
from numrpy.ops.casting import astype
from numrpy.scalar import codec
from numrpy.scalar.ir import Function, Type

__all__: list[str] = []

BACKENDS = ("cuda", "webgpu")
THREADS = 256  # per group: WebGPU's guaranteed limit
WARP = 32
FOUR_WORDS = dt.complex128  # a port of this dtype loads 16 bytes as one
BRIEF_THREADS = 64 * THREADS  # a launch of no more is mostly latency, which an early start hides


class Port(NamedTuple):
    """One argument of a launch: a tensor, or for "immediate" a NumPy scalar.

    Its lanes are one aligned load or store ("pack"), one element repeated ("splat"), or elements
    that lie the field `{name}_step` apart ("element"). "tiles" is a CUDA tensor map, as bytes.
    An "atomic" tensor is updated by the kernel's own atomics, and has no accessors in WGSL.
    """

    name: str
    dtype: DType
    access: Literal["element", "pack", "splat", "immediate", "tiles", "atomic"] = "element"
    lanes: int = 1
    writes: bool = False
    record: Type | None = None  # if set, the tensor's bytes hold these instead of `dtype`

    @property
    def type(self) -> Type:
        return self.record or codec.raw_type(self.dtype)

    @property
    def size(self) -> int:
        return self.dtype.itemsize if self.record is None else 0


class Walk(NamedTuple):
    shape: Shape
    strides: Mapping[str, Strides]  # by operand

    @classmethod
    def merged(cls, shape: Shape, strides: Mapping[str, Strides], axes: Sequence[int]) -> Walk:
        """Over `axes`, in that order, with as few axes as possible."""
        chosen = [tuple(each[axis] for axis in axes) for each in strides.values()]
        sizes, steps = layout.merge_axes(tuple(shape[axis] for axis in axes), chosen)
        return cls(sizes, dict(zip(strides, steps, strict=True)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def in_chunks(self, lanes: int) -> Walk:
        """Over groups of `lanes` elements along the last axis; a row's last one may be short."""
        shape = (*self.shape[:-1], layout.ceil_div(self.shape[-1], lanes))
        return Walk(shape, {k: (*s[:-1], s[-1] * lanes) for k, s in self.strides.items()})


def lane_port(
    name: str, spec: Any, lanes: int, step: int, others: Iterable[int], *, writes: bool = False
) -> Port:
    """The fastest access to lanes that lie `step` apart, and start at multiples of `others`."""
    if not isinstance(spec, Spec):
        return Port(name, spec.dtype, "immediate", lanes)
    packs = (
        step == 1
        and lanes > 1
        and lanes * spec.dtype.itemsize <= 16
        and spec.aligned
        and not any(stride % lanes for stride in others)
    )
    if packs:
        return Port(name, spec.dtype, "pack", lanes, writes)
    return Port(name, spec.dtype, "splat" if step == 0 and not writes else "element", lanes, writes)


def needs_wide_index(*specs: Any) -> bool:
    """Whether an offset, a stride, or a position rounded up to whole groups may pass 31 bits."""
    tensors = [x for x in specs if isinstance(x, Spec)]
    reach = max(max(x.size, (x.span[1] - x.span[0]) // x.dtype.itemsize) for x in tensors)
    if tensors[0].runtime.backend == "cuda":  # WebGPU's fields wrap
        # An axis of one element adds nothing to the span, but its stride is still a field.
        reach = max([reach, *(abs(stride) for x in tensors for stride in x.strides)])
    return reach >= layout.WIDE_COUNT


class Program(NamedTuple):
    """The part of a kernel that its source depends on: never a size or a scalar's value."""

    file: str
    ports: tuple[Port, ...]
    fields: tuple[str, ...]
    walks: tuple[tuple[str, int, tuple[str, ...]], ...]  # name, rank, operands
    functions: tuple[tuple[str, Function], ...]
    slots: tuple[tuple[str, Any], ...]
    wide: bool
    threads: int


@dataclass
class Kernel:
    file: str  # in `kernels/cuda` or `kernels/wgsl`, without its extension
    ports: Sequence[Port]
    groups: int
    fields: Mapping[str, int] = field(default_factory=dict)
    walks: Mapping[str, Walk] = field(default_factory=dict)
    functions: Mapping[str, Function] = field(default_factory=dict)
    slots: Mapping[str, Any] = field(default_factory=dict)
    wide: bool = False  # 64-bit indices, on CUDA
    threads: int = THREADS
    shared_bytes: int = 0  # dynamic shared memory, on CUDA
    early_start: bool = False  # on Hopper, the kernel itself waits for the one before it

    def values(self) -> dict[str, int]:
        """Every field, with those that the ports and walks imply."""
        values = {f"{p.name}_step": 0 for p in self.ports if p.access == "element" and p.lanes > 1}
        values.update(self.fields)
        for name, walk in self.walks.items():
            values.update({f"{name}_size{axis}": size for axis, size in enumerate(walk.shape)})
            for operand, strides in walk.strides.items():
                values.update({f"{name}_{operand}_{a}": step for a, step in enumerate(strides)})
        return values

    def program(self) -> Program:
        return Program(
            self.file,
            tuple(self.ports),
            tuple(self.values()),
            tuple((name, len(w.shape), tuple(w.strides)) for name, w in self.walks.items()),
            tuple(self.functions.items()),
            tuple(self.slots.items()),
            self.wide,
            self.threads,
        )


class GpuRuntime(Runtime):
    resident_groups: int  # about how many groups of THREADS keep the device busy
    index_log: IndexLog

    @abstractmethod
    def upload(self, array: Array) -> Tensor:
        """`from_host`, at once."""

    def from_host(self, array: Array) -> Tensor:
        if (recording := recording_on(self)) is None:
            return self.upload(array)
        with recording.paused():
            constant = self.upload(array)
        return astype(constant, constant.dtype)  # each replay starts from these values again

    @abstractmethod
    def prepare(self, kernel: Kernel) -> Launch:
        """Compile if need be. The launch takes one argument for each port."""

    @abstractmethod
    def lanes(self, itemsize: int) -> int:
        """How many neighbouring elements of this size one thread should move at once."""

    def check_index_range(self, op: str, count: int) -> None:
        """Refuse a count of elements that the kernels' indices cannot reach."""
