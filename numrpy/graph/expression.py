"""A chain of elementwise ops as one op, with or without a reduction at its end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy.core.op import Call, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import Axes
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.ops.reductions import Geometry, Reduction
from numrpy.scalar import codec, reducers
from numrpy.scalar.ir import Value

__all__: list[str] = []

Params = tuple[tuple[str, Any], ...]


class Step(NamedTuple):
    op: Elementwise
    sources: tuple[int, ...]  # counted through the expression's operands, and then its steps
    inputs: tuple[DType, ...]  # what each source is converted to
    result: DType
    params: Params


@dataclass(frozen=True, eq=False)
class Expression:
    """Each step rounds as it does alone, so fusing changes no result. The last gives the value."""

    operands: tuple[DType, ...]
    steps: tuple[Step, ...]

    @property
    def dtype(self) -> DType:
        return self.steps[-1].result

    def element(self, raws: Sequence[Value]) -> Value:
        values, dtypes = list(raws), list(self.operands)
        for op, sources, inputs, result, params in self.steps:
            pairs = zip(sources, inputs, strict=True)
            casts = [codec.cast(values[i], dtypes[i], dtype) for i, dtype in pairs]
            values.append(op.element(casts, inputs, result, **dict(params)))
            dtypes.append(result)
        return values[-1]

    def unfused(self, operands: Sequence[Any]) -> Tensor:
        values = list(operands)
        for step in self.steps:
            values.append(step.op(*[values[i] for i in step.sources], **dict(step.params)))
        return values[-1]  # type: ignore[no-any-return]


# Equal expressions are one object, so that they share plans and kernels.
expression_of = lru_cache(1024)(Expression)


class FusedMap(Elementwise):
    is_fusible = True

    def __init__(self) -> None:
        super().__init__("_fused", UNCHANGED, Expression.unfused, biufc=Expression.element)

    def rule(self, runtime: Runtime, *operands: Any, expression: Expression) -> Signature:
        result = broadcast_result("fuse", runtime, expression.dtype, operands)
        return Signature(expression.dtype, result, expression.operands)

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        return params["expression"].element(raws)  # type: ignore[no-any-return]

    def decomposition(self, *operands: Any, expression: Expression) -> Tensor:
        return expression.unfused(operands)


class FusedReduction(Reduction):
    """`reduction` is the op at the end, and the remaining parameters are its own."""

    takes_scalars = is_fusible = True

    def __init__(self) -> None:
        super().__init__("_fused_reduction", reducers.SUM, lambda dtype, _: (dtype, dtype))

    def rule(  # type: ignore[override]
        self,
        runtime: Runtime,
        *operands: Any,
        expression: Expression,
        reduction: Reduction,
        **params: Any,
    ) -> Signature:
        mapped = broadcast_result("fuse", runtime, expression.dtype, operands)
        dtype, result, _ = reduction.rule(runtime, mapped, **params)
        return Signature(dtype, result, expression.operands)

    def unfused_call(self, call: Call) -> Call:
        """The reduction alone, over the expression's values."""
        params: dict[str, Any] = dict(call.params)
        expression, reduction = params.pop("expression"), params.pop("reduction")
        mapped = make_spec(call.runtime, expression.dtype, self.geometry(call).shape)
        dtype, result, inputs = reduction.rule(call.runtime, mapped, **params)
        return Call(reduction, (mapped,), params, dtype, inputs, result, call.fresh)

    def _geometry(self, operands: Sequence[Any], axis: Axes, correction: float = 0) -> Geometry:
        return super()._geometry([x for x in operands if isinstance(x, Spec)], axis, correction)

    def scalar_maths(self, call: Call) -> tuple[reducers.Reducer, DType, Any]:
        alone = self.unfused_call(call)
        assert isinstance(alone.op, Reduction)
        return alone.op.reducer, alone.inputs[0], call.params["expression"]

    def decomposition(
        self, *operands: Any, expression: Expression, reduction: Reduction, **params: Any
    ) -> Tensor:
        return reduction(expression.unfused(operands), **params)


fused_map, fused_reduction = FusedMap(), FusedReduction()
