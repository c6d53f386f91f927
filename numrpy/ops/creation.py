"""Creating tensors on a device."""

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.host_cast import cast_into, scalar_converter
from numrpy.core.op import Signature
from numrpy.core.operands import as_tensor, immediate_of
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Immediate, Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import untraced
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import (
    InvalidTypeError,
    InvalidValueError,
    ScalarOverflowError,
    UnsupportedDTypeError,
)
from numrpy.layout import ShapeLike
from numrpy.ops.casting import assign, astype
from numrpy.ops.mapping import UNCHANGED, Elementwise
from numrpy.ops.transfer import asarray
from numrpy.ops.views import view
from numrpy.scalar import codec
from numrpy.scalar.ir import Value

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _spec(op: str, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None) -> Spec:
    runtime = runtime_of(device)
    chosen = runtime.defaults.real if dtype is None else runtime.resolve_dtype(op, dtype)
    return make_spec(runtime, chosen, layout.as_shape(op, shape))


def _spec_like(op: str, x: TensorLike, dtype: DTypeLike | None, device: DeviceLike | None) -> Spec:
    if not isinstance(x, np.ndarray):  # an array need not travel to give its shape
        x = as_tensor(op, x)
        device = device or x.device
    return _spec(op, x.shape, x.dtype if dtype is None else dtype, device)


def _empty(spec: Spec) -> Tensor:
    return spec.runtime.empty(spec)


def _zeros(spec: Spec) -> Tensor:
    result = spec.runtime.zeroed(spec)
    return assign(_empty(spec), 0) if result is None else result


def _filled(result: Tensor, value: Any) -> Tensor:
    result[...] = value.on(result.device) if isinstance(value, Tensor) and value.ndim else value
    return result


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """A tensor whose values are not set.

    >>> nr.empty((2, 3)).shape
    (2, 3)
    """
    return _empty(_spec("empty", shape, dtype, device))


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """A tensor of zeros.

    >>> nr.zeros(2, dtype=nr.int8).tolist()
    [0, 0]
    """
    return _zeros(_spec("zeros", shape, dtype, device))


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """A tensor of ones.

    >>> nr.ones(2).tolist()
    [1.0, 1.0]
    """
    return assign(_empty(_spec("ones", shape, dtype, device)), 1)


def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor filled with one value, whose dtype is the default.

    >>> nr.full(2, 7).tolist()
    [7, 7]
    """
    if device is None and isinstance(fill_value, Tensor) and fill_value.device != "cpu":
        device = fill_value.device
    if dtype is None:
        scalar = immediate_of("full", fill_value, runtime_of(device))
        dtype = (scalar or (fill_value := asarray(fill_value, device=device))).dtype
    return _filled(_empty(_spec("full", shape, dtype, device)), fill_value)


def empty_like(
    x: TensorLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """`empty` with the shape of `x`, and by default its dtype and device.

    >>> nr.empty_like([1, 2]).dtype
    dtype('int64')
    """
    return _empty(_spec_like("empty_like", x, dtype, device))


def zeros_like(
    x: TensorLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """`zeros` with the shape of `x`, and by default its dtype and device.

    >>> nr.zeros_like([1, 2]).tolist()
    [0, 0]
    """
    return _zeros(_spec_like("zeros_like", x, dtype, device))


def ones_like(
    x: TensorLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """`ones` with the shape of `x`, and by default its dtype and device.

    >>> nr.ones_like([5, 6]).tolist()
    [1, 1]
    """
    return assign(_empty(_spec_like("ones_like", x, dtype, device)), 1)


def full_like(
    x: TensorLike,
    /,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """`full` with the shape of `x`, and by default its dtype and device.

    >>> nr.full_like([1.0, 2.0], 7).tolist()
    [7.0, 7.0]
    """
    return _filled(_empty(_spec_like("full_like", x, dtype, device)), fill_value)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """A matrix with ones on its `k`-th diagonal, counted upward, and zeros elsewhere.

    >>> nr.eye(2, 3, k=1, dtype=nr.int8).tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    result = _zeros(_spec("eye", (n_rows, n_rows if n_cols is None else n_cols), dtype, device))
    k = layout.as_int("eye", "k", k)
    corner = result[max(-k, 0) :, max(k, 0) :]
    assign(view(corner, (min(corner.shape),), (result.shape[1] + 1,)), 1)
    return result


_RAMP_BLOCK = 1 << 14  # elements, which stay in cache


def _exact_terms(
    start: Any, step: Any, places: Array, offsets: Array, out: Array
) -> tuple[Array, Array] | None:
    """Steps within a block and each block's start, if their sums wrap or round only once."""
    wraps = start.dtype.kind == "u"
    if not wraps and not (
        start.dtype.kind == "f"
        and out.dtype in (dt.float32, dt.float64)
        and start % 1 == step % 1 == 0
        and step
        and abs(start) + abs(step) * out.size < 2**53
    ):
        return None
    steps, starts = places * step, offsets * step + start
    held = steps.astype(out.dtype), starts.astype(out.dtype)
    return held if wraps or ((held[0] == steps).all() and (held[1] == starts).all()) else None


def _host_ramp(start: Any, step: Any, *, out: Array) -> None:
    places = np.arange(min(out.size, _RAMP_BLOCK), dtype=start.dtype)
    offsets = np.arange(0, out.size, _RAMP_BLOCK).astype(start.dtype)
    if start.dtype.kind == "u":
        out = out.view(dt.bits_dtype(out.dtype))
    if terms := _exact_terms(start, step, places, offsets, out):
        steps, starts = terms
        count, rest = divmod(out.size, steps.size)
        np.add(starts[:count, None], steps, out=out[: out.size - rest].reshape(count, -1))
        np.add(starts[-1], steps[:rest], out=out[out.size - rest :])
        return
    for first, offset in zip(range(0, out.size, _RAMP_BLOCK), offsets, strict=True):
        block = out[first : first + _RAMP_BLOCK]
        values = np.add(places[: block.size], offset, block if out.dtype == start.dtype else None)
        values *= step
        if start or start.dtype.kind == "c" or not step > 0:  # adding 0 only mends a -0
            values += start
        if values is not block:
            cast_into(values, block)


class Ramp(Elementwise):
    """`start + i * step` at each position `i` of a vector, computed in the scalars' dtype."""

    indexed = True

    def rule(
        self, runtime: Runtime, start: Immediate, step: Immediate, *, dtype: DType
    ) -> Signature:
        return Signature(dtype, make_spec(runtime, dtype, ()), (start.dtype, step.dtype))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        start, step = (codec.decode(raw, inputs[0]) for raw in raws)
        position = params["position"].to(codec.value_type(inputs[0]))
        return codec.encode(self.scalar["f"](start, step, position), result)


_ramp = Ramp("_ramp", UNCHANGED, _host_ramp, biufc=lambda start, step, i: step * i + start)


def _fill_ramp(out: Tensor, start: complex, step: complex, working: DType) -> Tensor:
    first, delta = (scalar_converter("ramp", type(n), working)(n) for n in (start, step))
    return _ramp(first, delta, out=out, dtype=out.dtype)


def _python_number(op: str, value: Any) -> Any:
    is_one = isinstance(value, Tensor | np.generic | np.ndarray) and value.size == 1
    number = untraced(value, f"a bound of {op}").item() if is_one else value
    if not isinstance(number, int | float | complex):
        raise InvalidTypeError(f"{op}: the bounds must be numbers, not {value!r}")
    if isinstance(number, int) and abs(number) > dt.largest(dt.float64):
        raise ScalarOverflowError(f"{op}: a bound is too large for any dtype; use a smaller one")
    return number


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """`start`, `start + step` and so on, up to but without `stop`; or from 0 up to `start`.

    >>> nr.arange(1, 8, 3).tolist()
    [1, 4, 7]
    """
    bounds = (0, start, step) if stop is None else (start, stop, step)
    first, last, delta = numbers = [_python_number("arange", bound) for bound in bounds]
    if delta == 0 or any(isinstance(n, complex) or not abs(n) < math.inf for n in numbers):
        raise InvalidValueError(f"arange: {bounds} must be finite and real, with a nonzero step")
    runtime, whole = runtime_of(device), all(isinstance(n, int) for n in numbers)
    default = runtime.defaults.signed if whole else runtime.defaults.real
    chosen = default if dtype is None else runtime.resolve_dtype("arange", dtype)
    if chosen == dt.bool_:
        raise UnsupportedDTypeError("arange: bool has no range; use an integer dtype")
    count = layout.ceil_div(last - first, delta) if whole else (last - first) / delta
    size = math.ceil(min(max(count, 0), 2**64))
    out = _empty(_spec("arange", size, chosen, device))
    if chosen not in dt.INTEGERS:
        return _fill_ramp(out, first, delta, runtime.defaults.real)
    limits = np.iinfo(chosen)
    ends = (first, first + (out.size - 1) * delta)
    if out.size and not all(limits.min <= int(end) <= limits.max for end in ends):
        raise ScalarOverflowError(f"arange: {ends[0]} to {ends[1]} does not fit {chosen}")
    if first % 1 or delta % 1:
        return _fill_ramp(out, first, delta, runtime.defaults.real)
    working = dt.uint64 if chosen in dt.WIDE else dt.uint32  # wrapping makes any step exact
    modulus = 1 << 8 * working.itemsize
    return _fill_ramp(out, int(first) % modulus, int(delta) % modulus, working)


@overload
def linspace(
    start: complex,
    stop: complex,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> Tensor: ...
@overload
def linspace(
    start: complex,
    stop: complex,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = ...,
    device: DeviceLike | None = ...,
) -> tuple[Tensor, Any]: ...
def linspace(
    start: complex,
    stop: complex,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor | tuple[Tensor, Any]:
    """`num` evenly spaced values from `start` to `stop`, which `endpoint=False` leaves out.

    With `retstep`, their spacing comes too, as a Python number.

    >>> nr.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    first, last = _python_number("linspace", start), _python_number("linspace", stop)
    runtime, num = runtime_of(device), layout.as_int("linspace", "num", num)
    if retstep:
        gaps = num - bool(endpoint)
        values = linspace(first, last, num, endpoint, dtype=dtype, device=device)
        return values, (last - first) / gaps if gaps > 0 else math.nan
    is_complex = isinstance(first, complex) or isinstance(last, complex)
    working = runtime.defaults.complex if is_complex else runtime.defaults.real
    chosen = working if dtype is None else runtime.resolve_dtype("linspace", dtype)
    direct = dt.kind(chosen) in ("c" if is_complex else "fc")
    out = _empty(_spec("linspace", num, chosen if direct else working, device))
    ends = (first.real, first.imag, last.real, last.imag)
    if dt.largest(working) / 2 < max(map(abs, ends)) < math.inf:  # the distance could overflow
        halves = linspace(first / 2, last / 2, num, device=device, endpoint=endpoint)
        return astype(halves + halves, chosen, copy=False)
    step = (last - first) / max(out.size - bool(endpoint), 1)
    _fill_ramp(out, first, step, working)
    if endpoint and out.size > 1:
        out[-1] = last
    # Whole numbers round down, as in NumPy.
    out = out // 1 if chosen in dt.INTEGERS and not is_complex else out
    return astype(out, chosen, copy=False)
