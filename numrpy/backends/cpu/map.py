"""Elementwise ops on the CPU."""

import platform
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.native_cast import can_cast, cast_into, converted
from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import TRACKED_BYTES, launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch, Plan
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.ops.casting import Cast
from numrpy.ops.mapping import Elementwise

__all__: list[str] = []

_BLOCK = 1 << 15  # elements, so that a block's temporaries stay in cache
_SHORT_ROW = 64  # bytes
# These processors convert to these in one instruction, which flags a value that does not fit.
_FLAGS_CASTS = platform.machine().lower() in ("x86_64", "amd64", "aarch64", "arm64")
_FLAGGED_INTEGERS = (dt.int32, dt.int64) if _FLAGS_CASTS else ()
_STRIP = 64  # cache lines that a transposing copy reads in turn
# NumPy 2.4's vector loops for these write wrong values into a destination with gaps.
_NEED_CONTIGUOUS_OUT = (np.isnan, np.isinf, np.isfinite, np.signbit, np.negative)


def in_blocks(compute: Callable[..., None], out: Array, *operands: Any) -> None:
    """Call `compute(out, *operands)` on pieces, so that its temporaries stay small."""
    if out.size <= _BLOCK:
        compute(out, *operands)
        return
    spread = [x if np.ndim(x) == 0 else np.broadcast_to(x, out.shape) for x in operands]
    axis = int(np.argmax(np.abs(out.strides) * (np.array(out.shape) > 1)))
    step = max(_BLOCK * out.shape[axis] // out.size, 1)
    each = compute if out.size <= _BLOCK * out.shape[axis] else partial(in_blocks, compute)
    for start in range(0, out.shape[axis], step):
        each(*pieces([out, *spread], axis, start, start + step))


def pieces(arrays: Sequence[Any], axis: int, start: int, stop: int) -> list[Any]:
    """A range along one axis of each array. Scalars stay whole."""
    piece = (slice(None),) * axis + (slice(start, stop),)
    return [x[piece] if x.ndim else x for x in arrays]


def _small_plan(call: Call, ufunc: Callable[..., Any]) -> Plan:
    """Lets the ufunc allocate, and spells out the rest: each call here shows in a small op."""
    spec, stats, new = call.result, call.runtime.stats, object.__new__

    def binary(a: Tensor, b: Tensor) -> Tensor:
        out = new(Tensor)
        out._storage = out._data = quiet().run(ufunc, a._data, b._data)
        out._spec, out._offset = spec, 0
        stats.launches += 1
        stats.allocations += 1
        return out

    def general(*operands: Any) -> Tensor:
        out = new(Tensor)
        arrays = [x._data if isinstance(x, Tensor) else x for x in operands]
        out._storage = out._data = quiet().run(ufunc, *arrays)
        out._spec, out._offset = spec, 0
        stats.launches += 1
        stats.allocations += 1
        return out

    return binary if [type(x) for x in call.operands] == [Spec, Spec] else general


def _are_in_step(x: Any, out: Spec) -> bool:
    """Whether both are one run of memory, in the same order."""
    fills_its_span = out.span[1] - out.span[0] == out.nbytes and min(out.strides, default=1) > 0
    return (
        isinstance(x, Spec) and (x.shape, x.strides) == (out.shape, out.strides) and fills_its_span
    )


def _is_filled_in_order(out: Array, x: Any) -> bool:
    """Whether a ufunc writes it without gaps. Where two layouts disagree, NumPy goes by rows."""
    return bool(out.flags.c_contiguous or (out.flags.f_contiguous and x.flags.f_contiguous))


def _working(op: Elementwise, inputs: Sequence[DType]) -> list[DType]:
    return [dt.working_dtype(dtype) if op.widens else dtype for dtype in inputs]


def _needs_no_temporary(
    op: Elementwise, stored: Sequence[DType], inputs: Sequence[DType], result: DType
) -> bool:
    fills = isinstance(op.host, np.ufunc) or (op.fills and tuple(stored) == tuple(inputs))
    return fills and not set(dt.NARROW_FLOATS) & {*stored, result}


def array_function(
    op: Elementwise,
    stored: Sequence[DType],
    inputs: Sequence[DType],
    result: DType,
    params: Mapping[str, Any],
) -> Callable[..., Any]:
    """The op as a function that fills its first argument from the others."""
    host, working = op.host, _working(op, inputs)
    if isinstance(op, Cast):
        return lambda out, x: cast_into(np.asarray(x), out, params.get("saturate", False))

    def by_temporaries(out: Array, *operands: Any) -> None:
        values = np.asarray(host(*map(converted, map(np.asarray, operands), working), **params))
        if values.shape != out.shape:
            values = np.broadcast_to(values, out.shape)
        cast_into(values, out, op.saturates)

    if not _needs_no_temporary(op, stored, inputs, result):
        return by_temporaries
    if op.fills:
        return lambda out, *operands: host(*operands, out=out)
    # NumPy finds its exact comparison of int64 with uint64 only when left to choose.
    loop = (*working, None) if len(set(working)) == 1 else (None,) * (len(working) + 1)

    def directly(out: Array, *operands: Any) -> None:
        if host in _NEED_CONTIGUOUS_OUT and not _is_filled_in_order(out, *operands):
            in_blocks(by_temporaries, out, *operands)
        else:
            host(*operands, out=out, signature=loop, casting="unsafe")

    return directly


def _in_strips(compute: Callable[..., Any], x: Any, out: Spec) -> Callable[..., Any]:
    """A large transposing copy goes by strips, so that it uses all of each line that it reads."""
    if out.size <= 8 * _BLOCK or not isinstance(x, Spec) or x.shape != out.shape:
        return compute
    moving = [axis for axis, size in enumerate(out.shape) if size > 1]
    axis = min(moving, key=lambda axis: abs(out.strides[axis]))
    length, transposes = out.shape[axis], any(abs(x.strides[other]) == 1 for other in moving)
    if not transposes or abs(x.strides[axis]) < _STRIP or min(length, out.size // length) < 256:
        return compute

    def by_strips(*arrays: Array) -> None:
        for start in range(0, length, _STRIP):
            compute(*pieces(arrays, axis, start, start + _STRIP))

    return by_strips


def _by_rows(x: Any, out: Spec) -> Callable[[Array, Array], None] | None:
    """A copy that moves each short row as one item, which spares NumPy a loop for each."""
    if (
        out.size <= _BLOCK
        or not isinstance(x, Spec)
        or (x.dtype, x.shape) != (out.dtype, out.shape)
    ):
        return None
    row_bytes = out.shape[-1] * out.dtype.itemsize
    if (
        row_bytes > _SHORT_ROW
        or not x.strides[-1] == out.strides[-1] == 1
        or x.strides == out.strides
    ):
        return None
    row = np.dtype(f"V{row_bytes}")
    return lambda out, x: np.copyto(out.view(row), x.view(row))


def _truncating(call: Call, saturating: Callable[[Array, Array], None]) -> Launch:
    """Floats to integers by NumPy's cast, which is right unless a value is NaN or out of range."""
    limits = np.iinfo(call.result.dtype)

    def if_in_range(out: Array, x: Array) -> None:
        if limits.min <= float(x.min()) and float(x.max()) <= limits.max:
            np.copyto(out, x, casting="unsafe")
        else:
            saturating(out, x)

    def unless_flagged(out: Array, x: Array) -> None:
        try:
            with np.errstate(invalid="raise"):
                np.copyto(out, x, casting="unsafe")
        except FloatingPointError:
            in_blocks(if_in_range, out, x)

    # A destination of the caller's may be the source, which the first try would spoil.
    if call.fresh and call.result.dtype in _FLAGGED_INTEGERS:
        return launcher(call, unless_flagged)
    return launcher(call, lambda out, x: in_blocks(if_in_range, out, x))


def _plan_cast(call: Call, compute: Callable[..., Any]) -> Launch:
    source, target = call.operands[0].dtype, call.result.dtype
    saturate = call.params.get("saturate", False)
    simple = source == target or (
        not {source, target} & set(dt.NARROW_FLOATS)
        and not (source in dt.FLOATS and target in dt.INTEGERS)
    )
    if simple and not saturate:  # NumPy does it in one pass, without a temporary
        x, out = call.operands[0], call.result
        return launcher(call, _by_rows(x, out) or _in_strips(compute, x, out))
    if source in (dt.float32, dt.float64) and target in dt.INTEGERS:
        return _truncating(call, compute)
    if can_cast(source, target, saturate) and _are_in_step(call.operands[0], call.result):
        return launcher(call, compute)
    return launcher(call, lambda out, x: in_blocks(compute, out, x))


@planner("map", "cpu")
def plan_map(call: Call) -> Launch | Allocating:
    op, result = call.op, call.result
    assert isinstance(op, Elementwise)
    if op.indexed:
        return launcher(call, lambda out, *scalars: op.host(*scalars, out=out))
    stored = [x.dtype for x in call.operands]
    compute = array_function(op, stored, call.inputs, result.dtype, call.params)
    if isinstance(op, Cast):
        return _plan_cast(call, compute)
    if not _needs_no_temporary(op, stored, call.inputs, result.dtype):
        return launcher(call, lambda out, *xs: in_blocks(compute, out, *xs))
    if (
        call.fresh
        and stored == _working(op, call.inputs)
        and result.ndim
        and result.nbytes < TRACKED_BYTES
        and all(x.contiguous for x in call.operands if isinstance(x, Spec))
    ):
        return Allocating(_small_plan(call, op.host))
    return launcher(call, compute)


@planner("where", "cpu")
def plan_where(call: Call) -> Launch | Allocating:
    """NumPy's takes no `out`, so its own result saves a copy."""
    is_plain = tuple(x.dtype for x in call.operands) == tuple(call.inputs)
    if is_plain and call.fresh and call.result.contiguous and call.result.size > _BLOCK:
        return returning(call, np.where)
    return plan_map(call)


def _remainder_by_quotient(out: Array, x: Array, divisor: Any) -> None:
    multiples = x // divisor
    multiples *= divisor
    np.subtract(x if divisor else multiples, multiples, out=out)


@planner("remainder", "cpu", dtypes=dt.INTEGERS)
def plan_remainder(call: Call) -> Launch | Allocating:
    """NumPy vectorizes the quotient by one number, and not the remainder."""
    x, divisor = call.operands
    if isinstance(divisor, Spec) or x.dtype != call.result.dtype or call.result.size <= _BLOCK:
        return plan_map(call)
    return launcher(call, partial(in_blocks, _remainder_by_quotient))
