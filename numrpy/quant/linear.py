"""The product of activations and a quantized weight, which stays packed."""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.device import runtime_of
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, dense_strides
from numrpy.ops.casting import ascontiguousarray, astype, copy
from numrpy.ops.views import view
from numrpy.quant.decode import float_dtype
from numrpy.quant.formats import ACTIVATION_BLOCK, FP8_DTYPES, Weight
from numrpy.quant.tensor import QuantizedTensor

__all__ = ["linear"]

_OP = "linear"
FLOAT_INPUTS = (dt.float32, dt.float16, dt.bfloat16)  # also the dtypes of kernels' results


class Linear(Op):
    """Takes `(x, x_scales, data, scales, table, nested_scales, nested_table, bias)`.

    Absent operands are None, and the rest are contiguous. `x` is `[M, K]` and aligned. If it is
    E4M3, which only FP8 weights take, `x_scales` is `float32` `[M, ceil(K / 128)]`. `bias` is
    `[N]`, of any float dtype. The entry in the dispatch table is that of the dtype of `x`.
    """

    family = "linear"
    keywords = ("x_scales", "data", "scales", "table", "nested_scales", "nested_table", "bias")

    def rule(
        self, runtime: Runtime, x: Spec, *others: Spec | None, weight: Weight, out_dtype: DType
    ) -> Signature:
        return Signature(x.dtype, make_spec(runtime, out_dtype, (x.shape[0], weight.n)))


_linear_nf4 = Linear("_linear_nf4", FLOAT_INPUTS)
_linear_mxfp4 = Linear("_linear_mxfp4", FLOAT_INPUTS)
_linear_fp8 = Linear("_linear_fp8", (*FLOAT_INPUTS, dt.float8_e4m3fn))
LINEAR_OPS = {"nf4": _linear_nf4, "mxfp4": _linear_mxfp4, **dict.fromkeys(FP8_DTYPES, _linear_fp8)}


def check_weight(op: str, q: Any) -> None:
    if not isinstance(q, QuantizedTensor):
        raise InvalidTypeError(
            f"{op}: the weight must be a QuantizedTensor, not {type(q).__name__}; "
            "use nr.quant.quantize, or x @ w.T"
        )
    if len(q._shape) != 2:
        raise ShapeError(
            f"{op}: the weight must be a matrix, not of shape {q.shape}; select one with q[e]"
        )


def check_activations(op: str, x: QuantizedTensor) -> None:
    if x.block != (1, ACTIVATION_BLOCK):
        raise InvalidValueError(
            f"{op}: quantized activations must be FP8 in (1, {ACTIVATION_BLOCK}) blocks, not "
            f"{x.format} with block={x.block!r}; quantize them so, or dequantize() them"
        )


def result_shape(op: str, x_shape: Shape, q: QuantizedTensor) -> Shape:
    n, k = q._shape
    if not x_shape or x_shape[-1] != k:
        raise ShapeError(
            f"{op}: x has shape {x_shape} and the weight {q.shape}; the last axis of x must be {k}"
        )
    return (*x_shape[:-1], n)


def check_bias(op: str, bias: Tensor, q: QuantizedTensor) -> None:
    if bias.shape != q._shape[:1]:
        raise ShapeError(
            f"{op}: bias has shape {bias.shape}; for a weight of shape {q.shape} it must be "
            f"{q.shape[:1]}"
        )


def _bias_vector(bias: Any, q: QuantizedTensor, runtime: Runtime) -> Tensor:
    vector: Tensor = bias if isinstance(bias, Tensor) else adopt(_OP, bias, runtime_of("cpu"))
    check_bias(_OP, vector, q)
    if vector.dtype not in dt.FLOATS or not runtime.supports(vector.dtype):
        if dt.kind(vector.dtype) not in "iuf":
            raise UnsupportedDTypeError(f"{_OP}: bias must hold real numbers, not {vector.dtype}")
        vector = astype(vector, dt.float32)
    return ascontiguousarray(vector if isinstance(bias, Tensor) else vector.on(runtime.device))


def as_matrix(x: Tensor) -> Tensor:
    """A contiguous tensor with its leading axes as one. `reshape` would cost more than a launch."""
    shape = x._spec.shape
    return x if len(shape) == 2 else view(x, (math.prod(shape[:-1]), shape[-1]), (shape[-1], 1))


def _check_out(out: Any, shape: Shape) -> None:
    if not isinstance(out, Tensor):
        raise InvalidTypeError(f"{_OP}: out must be a Tensor, not {type(out).__name__}")
    if out.shape != shape:
        raise ShapeError(f"{_OP}: out has shape {out.shape}; it must be the result's, {shape}")
    if dt.kind(out.dtype) not in "fc":
        raise UnsupportedDTypeError(f"{_OP}: out is {out.dtype}; it must hold floats")


def _deliver(result: Tensor, dtype: DType, out: Tensor | None) -> Tensor:
    result = astype(result, dtype, copy=False)
    if out is None:
        return result
    out[...] = result
    return out


def _is_ready(x: Spec, runtime: Runtime, q: QuantizedTensor) -> bool:
    """Whether the op takes `x` as it is. A model's calls are like that, and many."""
    is_dense = x.contiguous and x.aligned and x.runtime is runtime
    return is_dense and x.shape[1:] == q._shape[1:] and x.dtype in FLOAT_INPUTS


def linear(
    x: "TensorLike | QuantizedTensor",
    q: QuantizedTensor,
    bias: "TensorLike | None" = None,
    *,
    out_dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`x[..., K] @ W[N, K].T + bias[N]`, where `q` holds W, summed in `float32` and rounded once.

    `x` is a float tensor, whose dtype is the default `out_dtype`, or FP8 activations in `(1, 128)`
    blocks, for which it is `bfloat16`. Only `float64` input unpacks the weight, and sums in that.

    >>> q = nr.quant.quantize(nr.full((2, 96), 0.5), "mxfp4")
    >>> nr.quant.linear(nr.ones(96, dtype=nr.bfloat16), q, bias=[0.0, 1.0]).tolist()
    [48.0, 49.0]
    """
    check_weight(_OP, q)
    op, runtime, x_scales = LINEAR_OPS[q._weight.format], q._parts[0]._spec.runtime, None
    is_bare = bias is None and out is None and out_dtype is None
    if is_bare and type(x) is Tensor and _is_ready(x._spec, runtime, q):
        return op(x, None, *q._parts, None, weight=q._weight, out_dtype=x._spec.dtype)
    if isinstance(x, QuantizedTensor):
        check_activations(_OP, x)
        default = dt.bfloat16
        values, x_scales = (
            (x.data, x.scales) if x.data.dtype in op.dtypes else (x.dequantize(), None)
        )
    else:
        values = x if isinstance(x, Tensor) else adopt(_OP, x, runtime)
        if values.dtype not in FLOAT_INPUTS:
            if values.dtype not in dt.FLOATS:
                raise UnsupportedDTypeError(
                    f"{_OP}: x must hold floats, not {values.dtype}; use astype(nr.float32)"
                )
            values = astype(values, dt.arithmetic_dtype(values.dtype), copy=False)
        default = values.dtype
    shape = result_shape(_OP, values.shape, q)
    if any(isinstance(t, Tensor) and t._spec.runtime is not runtime for t in (values, bias, out)):
        common_runtime(_OP, (values, q.data, bias), out)
    if bias is not None:
        bias = _bias_vector(bias, q, runtime)
    if out is not None:
        _check_out(out, shape)
        default = out.dtype if out.dtype in FLOAT_INPUTS else default
    dtype = default if out_dtype is None else float_dtype(_OP, runtime, out_dtype)
    if values.dtype == dt.float64:
        product = values @ q.dequantize(dt.float64).T
        return _deliver(product if bias is None else product + bias, dtype, out)

    rows = as_matrix(values if values._spec.contiguous and values._spec.aligned else copy(values))
    operands = (rows, None if x_scales is None else as_matrix(x_scales), *q._parts, bias)
    is_direct = dtype in FLOAT_INPUTS
    if is_direct and out is not None and out._spec.contiguous:
        op(*operands, out=as_matrix(out), weight=q._weight, out_dtype=dtype)
        return out
    result = op(*operands, weight=q._weight, out_dtype=dtype if is_direct else dt.float32)
    if len(shape) != 2:
        result = view(result, shape, dense_strides(shape))
    return result if is_direct and out is None else _deliver(result, dtype, out)
