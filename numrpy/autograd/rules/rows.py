"""Softmax and the norms. The gradient of each one's input is a row formula too, and one kernel."""

from collections.abc import Callable, Sequence
from typing import Any

from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import Gradients, joint
from numrpy.core.op import Call
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.graph.fuse import fuse
from numrpy.nn.norms import Norm, standardized
from numrpy.nn.rows import RowOp, Rows
from numrpy.ops import reductions
from numrpy.ops.results import widened
from numrpy.ops.views import reshape
from numrpy.scalar.rows import Formula, Row

__all__: list[str] = []


class _RowGradient(RowOp):
    """Takes the gradient, a tensor of its shape, and then the operands that may be absent."""

    def __init__(self, name: str, formula: Formula, *optional: str, statistics: int = 0) -> None:
        super().__init__(name, formula, statistics=statistics)
        self.keywords = optional

    def rows(
        self, runtime: Runtime, *operands: Spec | None, axes: tuple[int, ...], scalars: Any
    ) -> Rows:
        return Rows(self.result_of(runtime, *operands[:2]), axes, scalars)


def _rows_of(call: Call) -> Rows:
    assert isinstance(call.op, RowOp)
    return call.op.rows(call.runtime, *call.operands, **call.params)


def _plus(x: Any, extra: Any) -> Any:
    return x if extra is None else x + extra


def _rms_formula(row: Row, g: Any, x: Any, weight: Any, extra: Any, eps: Any) -> tuple[Any, ...]:
    def settle(square: Any, overlap: Any) -> tuple[Any, Any]:
        scale = row.rsqrt(square + eps)
        return scale, overlap * scale * scale

    g = g if weight is None else g * weight
    scale, along = row.mean(x * x, g * x, then=settle)
    return _plus((g - x * along) * scale, extra), scale


def _layer_formula(row: Row, g: Any, x: Any, weight: Any, extra: Any, eps: Any) -> tuple[Any, ...]:
    def settle(level: Any, along: Any) -> tuple[Any, Any, Any]:
        return level, along, row.rsqrt(variance + eps)

    g = g if weight is None else g * weight
    standard, mean, variance = standardized(row, x, eps)
    level, along, scale = row.mean(g, g * standard, then=settle)
    return _plus((g - level - standard * along) * scale, extra), scale, mean


_GRADIENTS = {
    "nn.softmax": _RowGradient(
        "_nn.softmax_gradient", lambda row, g, y: (y * (g - row.sum(g * y)),)
    ),
    "nn.log_softmax": _RowGradient(
        "_nn.log_softmax_gradient", lambda row, g, y: (g - row.exp(y) * row.sum(g),)
    ),
}
_rms = _RowGradient("_nn.rms_norm_gradient", _rms_formula, "weight", "extra", statistics=1)
_layer = _RowGradient("_nn.layer_norm_gradient", _layer_formula, "weight", "extra", statistics=2)


@joint("nn.softmax nn.log_softmax")
def _softmax(g: Tensor, y: Tensor, call: Call) -> Gradients:
    return [_GRADIENTS[call.op.name](g, y, axes=_rows_of(call).axes, scalars=())] * 2


def _summed_for(spec: Spec, terms: Callable[..., Tensor], g: Tensor, *others: Any) -> Tensor:
    """The gradient of a broadcast operand, from `terms` of full size that are never stored."""
    extra = g.ndim - spec.ndim
    axes = tuple(a for a in range(g.ndim) if a < extra or spec.shape[a - extra] == 1)
    total = fuse(lambda *xs: reductions.sum(terms(*map(widened, xs)), axis=axes))(g, *others)
    return reshape(total, spec.shape)


def _standard_terms(g: Tensor, x: Tensor, scale: Tensor, mean: Tensor | None = None) -> Tensor:
    return g * ((x if mean is None else x - mean) * scale)


def _norm(
    g: Tensor, x: Tensor, weight: Any, extra: Any, wanted: Sequence[bool], call: Call
) -> Gradients:
    """For `x`, the weight and any bias."""
    rows, is_rms = _rows_of(call), "bias" not in call.op.keywords
    op, first = _rms if is_rms else _layer, len(wanted) - len(call.op.keywords)
    by_x, *statistics = op(g, x, weight, extra, axes=rows.axes, scalars=rows.scalars)
    by_weight = None
    if wanted[first]:
        by_weight = _summed_for(call.operands[first], _standard_terms, g, x, *statistics)
    return [by_x, by_weight, g][: 3 - is_rms]


@joint("nn.rms_norm nn.layer_norm _nn.channel_norm")
def _plain_norm(g: Tensor, a: Tensor, b: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    return _norm(g, a, b, None, wanted, call)


def _keeping_the_sum(call: Call, *operands: Any) -> tuple[Any, Tensor]:
    results = call.op(*operands, **call.params)
    return results, results[1]


@joint("_nn.add_rms_norm _nn.add_layer_norm", _keeping_the_sum)
def _add_norm(g: Any, c: Any, residuals: Tensor, wanted: Sequence[bool], call: Call) -> Gradients:
    if g[0] is None:
        return [g[1], g[1], None, None][: len(wanted)]
    by_sum, *rest = _norm(g[0], residuals, c, g[1], wanted, call)
    return [by_sum, by_sum, *rest]


@joint("_nn.measuring_norm")
def _measuring_norm(g: Any, a: Tensor, b: Any, y: Any, wanted: Any, call: Call) -> Gradients:
    (by_result, by_mean, by_variance), count = g, _rows_of(call).length
    extra = None if by_variance is None else (widened(a) - y[1]) * (by_variance * (2 / count))
    if by_mean is not None:
        extra = _plus(by_mean / count, extra)
    if by_result is None:
        return extra, None, None
    return _norm(by_result, a, b, extra, wanted, call)


@batch_rule("rows")
def _for_all(batched: BatchedCall) -> Any:
    call = batched.call
    if isinstance(call.op, Norm):
        maps_vectors = any(batched.mapped[-len(call.op.keywords) :])
        return None if maps_vectors else batched.run(*batched.aligned(call.result.ndim))
    full = 2 if isinstance(call.op, _RowGradient) else 1  # operands that are reduced as they are
    batched.spread_first(full)
    values, axes = batched.aligned(call.result.ndim), tuple(a + 1 for a in _rows_of(call).axes)
    return batched.run(*values, **({"axes": axes} if "axes" in call.params else {"axis": axes[0]}))
