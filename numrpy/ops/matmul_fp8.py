"""The scaled FP8 matrix product."""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import runtime_of
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, as_tensor, common_runtime, nested_tensors
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import ALIGNMENT, OperandSpec, Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import Traced, top_tracer
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, Strides
from numrpy.ops import reductions
from numrpy.ops.casting import astype
from numrpy.ops.creation import full
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.ops.matmul import Product, product_of
from numrpy.ops.results import delivered
from numrpy.ops.views import view
from numrpy.scalar import floats as fl
from numrpy.scalar.ir import Value, select

__all__ = ["matmul_fp8"]

_OP = "matmul_fp8"
_OUT_DTYPES = (dt.float32, dt.float16, dt.bfloat16)
_SMALLEST_SCALE = 2.0**-126  # a subnormal one would be zero on WebGPU


def _check_real(name: str, dtype: DType) -> None:
    if dt.kind(dtype) not in "iuf":
        raise UnsupportedDTypeError(f"{_OP}: {name} must hold real numbers, not {dtype}")


def _check_factors(product: Product, scale_a: Any, scale_b: Any, bias: Any) -> None:
    *batch, m, n = product.shape
    for name, x, target in (
        ("scale_a", scale_a, (*batch, m, 1)),
        ("scale_b", scale_b, (*batch, 1, n)),
        ("bias", bias, product.shape),
    ):
        dtype, shape = getattr(x, "dtype", dt.float32), getattr(x, "shape", ())
        _check_real(name, dtype)
        if not layout.broadcasts_to(shape, target):
            raise ShapeError(
                f"{_OP}: {name} has shape {shape}, which does not broadcast to {target}; "
                "give a number, or reshape it to that"
            )


class ScaledMatmul(Op):
    """Its entry in the dispatch table is that of the left operand's dtype."""

    takes_scalars = True
    keywords = ("scale_a", "scale_b", "bias")

    def rule(
        self,
        runtime: Runtime,
        a: Spec,
        b: Spec,
        *factors: OperandSpec | None,
        out_dtype: DTypeLike,
        fast_accum: bool,
    ) -> Signature:
        dtype = dt.as_dtype(_OP, out_dtype)
        if dtype not in _OUT_DTYPES:
            raise UnsupportedDTypeError(
                f"{_OP}: out_dtype must be float32, float16 or bfloat16, not {dtype}"
            )
        product = product_of(_OP, a, b)
        _check_factors(product, *factors)
        inputs = (a.dtype, b.dtype, *[dt.float32] * len(factors))
        return Signature(a.dtype, make_spec(runtime, dtype, product.result_shape), inputs)


_scaled_matmul = ScaledMatmul(_OP, dt.FP8)


class QuantizeFp8(Elementwise):
    """`x / scale`, rounded once and clamped. A zero scale, as a row of zeros has, gives no NaN."""

    saturates = True

    def __init__(self, name: str, target: DType) -> None:
        super().__init__(
            name,
            UNCHANGED,
            lambda x, scale: x / np.where(scale == 0, 1, scale),
            f=lambda x, scale: x / select(scale == 0, 1, scale),
        )
        self.target = target

    def rule(self, runtime: Runtime, x: Spec, scale: OperandSpec) -> Signature:
        result = broadcast_result(_OP, runtime, self.target, [x, scale])
        return Signature(x.dtype, result, (dt.working_dtype(x.dtype),) * 2)


def _host_scale(amax: Any, largest: float) -> Any:
    return np.where(amax == 0, 1, np.maximum(amax / largest, _SMALLEST_SCALE))


def _scale(amax: Value, largest: float) -> Value:
    return select(fl.iszero(amax), 1, fl.clamp(amax / largest, _SMALLEST_SCALE, math.inf))


_QUANTIZERS = {dtype: QuantizeFp8(f"_quantize_{dtype}", dtype) for dtype in dt.FP8}
_scale_for = Elementwise(
    "_fp8_scale", UNCHANGED._replace(result=lambda dtype: dt.float32), _host_scale, f=_scale
)


def k_major_layout(shape: Shape, k_axis: int) -> tuple[int, Strides]:
    """The element count and strides that tensor cores read best: K contiguous, rows aligned."""
    k_axis %= len(shape)
    padded = list(shape)
    padded[k_axis] = layout.round_up(shape[k_axis], ALIGNMENT)
    order = [*(axis for axis in range(len(shape)) if axis != k_axis), k_axis]
    return math.prod(padded), layout.dense_strides(tuple(padded), order)


def as_fp8(
    x: Tensor, scale: Any, name: str, k_axis: int, target: DType = dt.float8_e4m3fn
) -> tuple[Tensor, Any]:
    """An operand of a wider float as FP8, and the scale that multiplies it back."""
    if x.dtype in dt.FP8:
        return x, scale
    if scale is None:
        scale = _scale_for(
            reductions.abs_max.over(x, None, False, None), largest=dt.largest(target)
        )
    elif isinstance(scale, Tensor):
        scale = astype(scale, dt.float32, copy=False)
    elif abs(scale) < _SMALLEST_SCALE:
        raise InvalidValueError(
            f"{_OP}: cannot quantize by {name} = {scale}; leave it out to use amax / 448"
        )
    else:
        scale = np.float32(scale)
    k_axis = k_axis if x.ndim > 1 else 0
    if isinstance(scale, Tensor) and x.ndim == 1 and scale.ndim > 1:
        raise ShapeError(f"{_OP}: a vector is quantized by one {name}, not by {scale.shape}")
    shape = layout.broadcast_shapes(_OP, (x.shape, getattr(scale, "shape", ())))
    count, strides = k_major_layout(shape, k_axis)
    out = view(x.runtime.empty(make_spec(x.runtime, target, (count,))), shape, strides)
    return _QUANTIZERS[target](x, scale, out=out), scale


class QuantizingMatmul(Routine):
    """The whole of `matmul_fp8` as transforms see it. `formats` are those for wider operands."""

    keywords = ScaledMatmul.keywords

    def outcome(self, runtime: Runtime, *operands: Any, formats: Any, **params: Any) -> Outcome:
        dtype, result, _ = _scaled_matmul.rule(runtime, *operands, **params)
        return Outcome(dtype, (result,))

    def decomposition(
        self, a: Tensor, b: Tensor, *factors: Any, formats: Any, **params: Any
    ) -> Tensor:
        left, scale_a = as_fp8(a, factors[0], "scale_a", -1, formats[0])
        right, scale_b = as_fp8(b, factors[1], "scale_b", -2, formats[1])
        return _scaled_matmul(left, right, scale_a, scale_b, factors[2], **params)


quantizing_matmul = QuantizingMatmul("_quantizing_matmul", dt.FLOATS)
quantizing_matmul.label = _OP


def _factor(name: str, value: Any, runtime: Runtime) -> Any:
    """A scale or bias as None, a number or a tensor on the device."""
    if isinstance(value, Tensor) and value._spec.runtime is runtime:
        return value
    if value is not None and type(value) not in (int, float):
        # Scales are float32 in the product, so a device without float64 takes NumPy's too.
        holds_tensors = nested_tensors(_OP, value)
        value = as_tensor(_OP, value) if holds_tensors else adopt(_OP, value, runtime_of("cpu"))
        _check_real(name, value.dtype)
        if value.ndim:
            return astype(value, dt.float32, copy=False).on(runtime.device)
        if isinstance(value, Traced):
            return astype(value, dt.float32, copy=False).on(runtime.device)
        value = value.item()
    if value is not None and name != "bias" and not abs(value) <= dt.largest(dt.float32):
        raise InvalidValueError(f"{_OP}: {name} must be a finite float32, not {value}")
    return value


def matmul_fp8(
    a: TensorLike,
    b: TensorLike,
    *,
    scale_a: "TensorLike | None" = None,
    scale_b: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    out_dtype: DTypeLike = dt.float32,
    fast_accum: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`(a @ b) * scale_a * scale_b + bias` for FP8 `a[..., M, K]` and `b[..., K, N]`.

    The sum is kept in `float32` and rounded once to `out_dtype`: `float32`, `float16` or
    `bfloat16`. A scale is a number, or broadcasts to `[..., M, 1]` (`scale_a`) or `[..., 1, N]`
    (`scale_b`). An operand of a wider float is first quantized to E4M3, by its scale or else by
    `amax / 448`. `fast_accum` lets tensor cores keep their short accumulator for the whole sum.

    On CUDA it is fastest when K is contiguous in both: a row-major `a`, and `b = weight.T`.

    >>> a = nr.asarray([[1.5, 2]], dtype=nr.float8_e5m2)
    >>> nr.matmul_fp8(a, [[4.0], [0.25]], scale_a=2, scale_b=1).tolist()
    [[13.0]]
    """
    runtime = common_runtime(_OP, (a, b, scale_a, scale_b, bias), out)
    left, right = adopt(_OP, a, runtime), adopt(_OP, b, runtime)
    scale_a, scale_b = _factor("scale_a", scale_a, runtime), _factor("scale_b", scale_b, runtime)
    bias = _factor("bias", bias, runtime)
    if left.dtype not in dt.FLOATS or right.dtype not in dt.FLOATS:
        raise UnsupportedDTypeError(
            f"{_OP}: the operands must be floats, not {left.dtype} and {right.dtype}; "
            "convert them with astype(nr.float8_e4m3fn) or astype(nr.float32)"
        )
    if top_tracer((left, right, scale_a, scale_b, bias)) is not None:
        factors = [
            full((), x, dt.float32, device=runtime.device) if type(x) in (int, float) else x
            for x in (scale_a, scale_b, bias)
        ]
        params = {"out_dtype": out_dtype, "fast_accum": bool(fast_accum)}
        result = quantizing_matmul(left, right, *factors, formats=(dt.float8_e4m3fn,) * 2, **params)
        return delivered(_OP, result, result.dtype, out)
    if left.dtype not in dt.FP8 or right.dtype not in dt.FP8:
        _check_factors(product_of(_OP, left._spec, right._spec), scale_a, scale_b, bias)
        left, scale_a = as_fp8(left, scale_a, "scale_a", -1)
        right, scale_b = as_fp8(right, scale_b, "scale_b", -2)
    if out is not None and out_dtype is dt.float32 and getattr(out, "dtype", None) in _OUT_DTYPES:
        out_dtype = out.dtype  # the same single rounding, without a float32 temporary
    return _scaled_matmul(
        left,
        right,
        scale_a,
        scale_b,
        bias,
        out=out,
        out_dtype=out_dtype,
        fast_accum=bool(fast_accum),
    )
