"""FP8 and quantized products. Rounding an operand to FP8 counts as leaving it unchanged."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import Gradients, joint, missing
from numrpy.autograd.rules.elementwise import quotient
from numrpy.autograd.rules.reductions import as_matrices
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.ops.casting import copy
from numrpy.ops.creation import ones
from numrpy.ops.matmul_fp8 import quantizing_matmul
from numrpy.ops.results import widened
from numrpy.ops.views import expand_dims, reshape, squeeze
from numrpy.quant.decode import dequantize_op

__all__: list[str] = []

_GRADIENT_FORMAT = dt.float8_e5m2


def _across(g: Tensor, x: Tensor, scale: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    """For a product that sums along the scales of `x`: they move to `g`; `x` keeps its codes."""
    if scale is None or scale.size == 1:
        return g, x, None if scale is None else reshape(scale, ())
    codes = x if x.dtype in dt.FP8 else quotient(widened(x), scale)
    return widened(g) * scale, codes, ones((), dt.float32, device=g.device)


@joint(quantizing_matmul.name)
def _training(g: Tensor, operands: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    """E5M2 gradients times the operands as the forward pass rounded them."""
    a, b, scale_a, scale_b, _ = operands
    (format_a, format_b), rows = call.params["formats"], as_matrices(g, call)
    left, right = expand_dims(a, 0) if a.ndim == 1 else a, expand_dims(b, -1) if b.ndim == 1 else b

    def product(*five: Any, formats: Any, like: Tensor) -> Tensor:
        dtype = like.dtype if like.dtype in (dt.float16, dt.bfloat16) else dt.float32
        return quantizing_matmul(*five, None, formats=formats, out_dtype=dtype, fast_accum=False)  # type: ignore[no-any-return]

    by_a = by_b = None
    if wanted[0]:
        scaled, codes, scale = _across(rows, right, scale_b)
        by_a = product(scaled, codes.mT, None, scale, formats=(_GRADIENT_FORMAT, format_b), like=a)
    if wanted[1]:
        scaled, codes, scale = _across(rows, left, scale_a)
        by_b = product(codes.mT, scaled, scale, None, formats=(format_a, _GRADIENT_FORMAT), like=b)
        by_b = squeeze(by_b, -1) if b.ndim == 1 else by_b

    def by_scale(position: int) -> Tensor | None:
        """That of a wider operand is divided out before it is multiplied back."""
        if not wanted[2 + position] or operands[position].dtype not in dt.FP8:
            return None
        scales = [None if each == position else operands[2 + each] for each in (0, 1)]
        return rows * product(left, right, *scales, formats=(format_a, format_b), like=operands[0])

    return by_a, by_b, by_scale(0), by_scale(1), rows


def _keeping_the_weight(call: Call, *operands: Any) -> tuple[Tensor, Any]:
    return call.op(*operands, **call.params), operands[2:-1]


@joint("linear", _keeping_the_weight)
def _linear(g: Tensor, residuals: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    if any(wanted[1:-1]):
        raise missing(call, " with respect to scales")
    by_input = None
    if wanted[0]:  # the weight is unpacked for as long as this product takes
        dtype = dt.bfloat16 if g.dtype == call.operands[0].dtype == dt.bfloat16 else dt.float32
        by_input = g @ dequantize_op(*residuals, weight=call.params["weight"], dtype=dtype)
    return [by_input, *[None] * (len(wanted) - 2), g]


@batch_rule("linear")
def _more_rows(batched: BatchedCall) -> Any:
    x, *rest = batched.values
    if any(batched.mapped[1:]) or rest[0] is not None:
        return None
    x = x if x._spec.contiguous and x._spec.aligned else copy(x)
    rows = reshape(x, (x.shape[0] * x.shape[1], x.shape[2]))
    return reshape(batched.run(rows, *rest), (batched.size, *batched.call.result.shape))
