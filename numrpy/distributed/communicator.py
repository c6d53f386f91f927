"""A group of ranks: its collectives, their checks, and the choice between MPI and NCCL."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.device import DeviceLike, open_runtimes, runtime_of
from numrpy.core.operands import as_tensor
from numrpy.core.recording import refuse_host_read
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import untraced
from numrpy.distributed.transport import Collectives, Group
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import as_int, normalize_axis
from numrpy.ops.casting import ascontiguousarray, astype, copy
from numrpy.ops.selection import where
from numrpy.ops.views import moveaxis, reshape

__all__ = ["Communicator"]

_REDUCTIONS = ("sum", "mean", "prod", "min", "max")
_MAX_TAG = 32767  # the most that every MPI takes
_MAX_INT = 2**31 - 1


def _operand(op: str, value: Any) -> Tensor:
    return untraced(as_tensor(op, value), op)  # type: ignore[no-any-return]


def _bounded(op: str, name: str, value: Any, low: int, high: int) -> int:
    if not low <= (number := as_int(op, name, value)) <= high:
        raise InvalidValueError(f"{op}: {name} must be from {low} to {high}, not {number}")
    return number


def _check_reduction(name: str, x: Tensor, op: Any) -> None:
    if not isinstance(op, str) or op not in _REDUCTIONS:
        raise InvalidValueError(f"{name}: op must be one of {', '.join(_REDUCTIONS)}, not {op!r}")
    if op == "mean" and dt.kind(x.dtype) not in "fc":
        raise UnsupportedDTypeError(f"{name}: a mean needs floats, not {x.dtype}; use astype")


class Communicator:
    """Ranks that call the same collectives in the same order. `init` and `split` make one.

    Results are new tensors on the operand's device. While `check` is true, ranks that disagree on
    the call, a shape or a dtype all get a `ShapeError`. Change it on every rank together.
    """

    check: bool

    def __init__(self, group: Group, check: bool) -> None:
        if not isinstance(group, Group):
            raise InvalidTypeError("a Communicator comes from nr.distributed.init(), or a split")
        self._group, self.check = group, bool(check)
        self._gpu: Runtime | None = None  # the one that NCCL has been set up for
        self._nccl: Collectives | None = None

    @property
    def rank(self) -> int:
        """This process's place in the group, from 0."""
        return self._group.rank

    @property
    def world_size(self) -> int:
        """How many ranks the group has."""
        return self._group.size

    @property
    def local_rank(self) -> int:
        """Its place among the ranks of this group on the same machine, for choosing a GPU."""
        return self._group.local_rank

    def _agree(self, call: str, objects: bool = False) -> bool:
        """Raise unless every rank makes this call. Gives whether any of them `objects`."""
        if not self.check:
            return objects
        digest = int.from_bytes(hashlib.blake2b(call.encode(), digest_size=7).digest())
        most, negated_least, any_objects = self._group.largest([digest, -digest, objects])
        if most != -negated_least:
            calls = {text: rank for rank, text in [*enumerate(self._group.exchange(call))][::-1]}
            told = "; ".join(f"rank {rank} {text}" for text, rank in reversed(calls.items()))
            raise ShapeError(f"the ranks disagree: {told}. Make the same call on each")
        return bool(any_objects)

    def _carrier(self, name: str, x: Tensor, **arguments: Any) -> Collectives:
        shown = "".join(f", {key}={value!r}" for key, value in arguments.items())
        suits = x.runtime.backend == "cuda" and self._gpu in (None, x.runtime)
        if self._agree(f"calls {name}({x.dtype}{list(x.shape)}{shown})", not suits) or not x.size:
            return self._group
        if self._gpu is None:
            from numrpy.distributed import nccl  # which loads the CUDA backend

            self._gpu, self._nccl = x.runtime, nccl.connect(self._group, x.runtime)
        return self._nccl or self._group

    def _reduced(
        self, x: Tensor, op: str, carrier: Collectives, run: Callable[[Tensor, str], Tensor]
    ) -> Tensor:
        kind, selects = dt.kind(x.dtype), op in ("min", "max")
        result_dtype = x.dtype if selects else dt.arithmetic_dtype(x.dtype)
        # Both libraries take every type of 32 bits or more, and a whole number wraps alike in any.
        carried = x.dtype if x.itemsize >= 4 else dt.float32 if kind == "f" else dt.int32
        wide = ascontiguousarray(astype(x, carried, copy=False))
        plain_op = "sum" if op == "mean" else op
        if carrier.reduces(carried, plain_op):
            result = run(wide, plain_op)
        else:
            result = getattr(carrier.all_gather(wide), plain_op)(axis=0)
            result = result if run == carrier.all_reduce else copy(result[self.rank, ...])
        if selects and kind == "f":  # neither library is sure to keep a NaN
            result = where(run(astype(wide != wide, dt.int32), "max"), math.nan, result)
        return astype(
            result / self.world_size if op == "mean" else result, result_dtype, copy=False
        )

    def all_reduce(self, x: TensorLike, op: str = "sum") -> Tensor:
        """The "sum", "mean", "prod", "min" or "max" of every rank's `x`, element by element.

        Narrow floats are combined in `float32`, and rounded once. Integers keep their dtype, and
        so do booleans, whose sum is true if any is.

        >>> nr.distributed.init().all_reduce(nr.ones(2)).tolist()
        [1.0, 1.0]
        """
        x = _operand("all_reduce", x)
        _check_reduction("all_reduce", x, op)
        carrier = self._carrier("all_reduce", x, op=op)
        return self._reduced(x, op, carrier, carrier.all_reduce)

    def reduce_scatter(self, x: TensorLike, op: str = "sum", *, axis: int = 0) -> Tensor:
        """This rank's part of `all_reduce(x, op)`, cut into equal parts along `axis`."""
        x = _operand("reduce_scatter", x)
        _check_reduction("reduce_scatter", x, op)
        axis = normalize_axis("reduce_scatter", axis, x.ndim)
        carrier = self._carrier("reduce_scatter", x, op=op, axis=axis)
        each, extra = divmod(x.shape[axis], self.world_size)
        if extra:
            raise ShapeError(
                f"reduce_scatter: axis {axis} of shape {x.shape} is not {self.world_size} equal "
                "parts; pad it"
            )
        parts = reshape(x, (*x.shape[:axis], self.world_size, each, *x.shape[axis + 1 :]))
        return self._reduced(moveaxis(parts, axis, 0), op, carrier, carrier.reduce_scatter)

    def all_gather(self, x: TensorLike, *, axis: int = 0, tiled: bool = False) -> Tensor:
        """Every rank's `x`, stacked along a new `axis`, or if `tiled`, joined along that one."""
        x = _operand("all_gather", x)
        axis = normalize_axis("all_gather", axis, x.ndim + (not tiled))
        stacked = self._carrier("all_gather", x).all_gather(ascontiguousarray(x))
        stacked = moveaxis(stacked, 0, axis) if axis else stacked
        if not tiled:
            return stacked
        size = self.world_size * x.shape[axis]
        return reshape(stacked, (*x.shape[:axis], size, *x.shape[axis + 1 :]))

    def broadcast(self, x: TensorLike, root: int = 0) -> Tensor:
        """The `x` of rank `root`. On the others, `x` only gives the shape, dtype and device."""
        x, root = _operand("broadcast", x), self._rank("broadcast", "root", root)
        return self._carrier("broadcast", x, root=root).broadcast(ascontiguousarray(x), root)

    def _rank(self, op: str, name: str, value: Any) -> int:
        return _bounded(op, name, value, 0, self.world_size - 1)

    def send(self, x: TensorLike, dest: int, tag: int = 0) -> None:
        """Send a copy of `x`, without waiting for it to be received."""
        dest, tag = self._rank("send", "dest", dest), _bounded("send", "tag", tag, 0, _MAX_TAG)
        self._group.send(ascontiguousarray(_operand("send", x)), dest, tag)

    def recv(self, source: int, tag: int = 0, *, device: DeviceLike | None = None) -> Tensor:
        """The next tensor that `source` sends with this tag, on `device` or the default one."""
        source = self._rank("recv", "source", source)
        refuse_host_read("a message")
        return self._group.recv(
            source, _bounded("recv", "tag", tag, 0, _MAX_TAG), runtime_of(device)
        )

    def synchronize(self) -> None:
        """Wait until this rank's sends have left it, and its devices have finished their work."""
        self._group.wait()
        for runtime in open_runtimes():
            runtime.synchronize()

    def barrier(self) -> None:
        """Wait until every rank has called this."""
        if self.check:
            self._agree("calls barrier()")
        else:
            self._group.largest([0] * 3)

    def split(self, color: int | None, key: int = 0) -> Communicator | None:
        """The ranks that give the same `color`, in the order of `key`. None takes no part."""
        color = None if color is None else _bounded("split", "color", color, 0, _MAX_INT)
        key = _bounded("split", "key", key, -_MAX_INT, _MAX_INT)
        self._agree("calls split()")
        group = self._group.split(color, key)
        return None if group is None else Communicator(group, self.check)

    def __repr__(self) -> str:
        return f"<Communicator: rank {self.rank} of {self.world_size}>"
