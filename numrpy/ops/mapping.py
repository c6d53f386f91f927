"""The elementwise family: one scalar function, applied over broadcast operands."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate, OperandSpec, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.scalar import codec, ir
from numrpy.scalar.ir import Function, Type, Value

__all__: list[str] = []


class Typing(NamedTuple):
    """How the operands' common dtype becomes the dtype they are taken as, and the result's."""

    operand: Callable[[DType, dt.Defaults], DType]
    result: Callable[[DType], DType] = lambda dtype: dtype


def _inexact(dtype: DType, defaults: dt.Defaults) -> DType:
    if dt.kind(dtype) in "fc":
        return dt.arithmetic_dtype(dtype)
    return {1: dt.float16, 2: dt.float32}.get(dtype.itemsize, defaults.real)


def _quotient(dtype: DType, defaults: dt.Defaults) -> DType:
    return dt.arithmetic_dtype(dtype) if dt.kind(dtype) in "fc" else defaults.real


UNCHANGED = Typing(lambda dtype, _: dtype)
ARITHMETIC = Typing(lambda dtype, _: dt.arithmetic_dtype(dtype))
COUNTING = Typing(lambda dtype, _: dt.int8 if dtype == dt.bool_ else dt.arithmetic_dtype(dtype))
INEXACT = Typing(_inexact)
QUOTIENT = Typing(_quotient)
PREDICATE = Typing(ARITHMETIC.operand, lambda dtype: dt.bool_)


def promote_operands(runtime: Runtime, operands: Sequence[OperandSpec]) -> DType:
    weak = [x for x in operands if isinstance(x, Immediate) and x.weak]
    strong = [x.dtype for x in operands if not (isinstance(x, Immediate) and x.weak)]
    return dt.promote(strong, [dt.kind(x.dtype) for x in weak], runtime.defaults)


def broadcast_result(op: str, runtime: Runtime, dtype: DType, operands: Sequence[Any]) -> Spec:
    """A fresh spec, with its axes in the operands' order in memory if they agree, as in NumPy."""
    tensors = [x for x in operands if isinstance(x, Spec)]
    shape = layout.broadcast_shapes(op, (x.shape for x in tensors))
    moving = [axis for axis, size in enumerate(shape) if size > 1]
    orders = {
        tuple(axis for axis in layout.memory_order(strides) if axis in moving)
        for strides in (x.strides_for(shape) for x in tensors)
        if all(strides[axis] for axis in moving)
    }
    if len(orders) != 1 or (order := orders.pop()) == tuple(moving):
        return make_spec(runtime, dtype, shape)
    still = [axis for axis in range(len(shape)) if axis not in moving]
    return make_spec(runtime, dtype, shape, layout.dense_strides(shape, [*still, *order]))


class Elementwise(Op):
    """An op defined by a NumPy function for the CPU and by scalar IR functions for the GPUs.

    `scalar` maps dtype kinds, such as "iu" or "f", to the function for operands of those kinds.
    Narrow floats reach both as `float32`, and the result is rounded once.
    """

    family = "map"
    takes_scalars = True
    elementwise = True
    widens = True  # whether the NumPy function gets narrow floats as `float32`
    fills = False  # whether the NumPy function, though no ufunc, takes `out=` as one does
    saturates = False  # whether a result past its dtype's range is clamped
    indexed = False  # whether the scalar function also gets the element's row-major position

    def __init__(
        self, name: str, typing: Typing, host: Callable[..., Any], **scalar: Callable[..., Any]
    ) -> None:
        self.typing, self.host = typing, host
        self.scalar = {kind: function for kinds, function in scalar.items() for kind in kinds}
        taken_as = {dtype: typing.operand(dtype, dt.DEFAULTS_64) for dtype in dt.ALL}
        super().__init__(
            name, [d for d, taken in taken_as.items() if dt.kind(taken) in self.scalar]
        )

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        common = self.check_dtype(promote_operands(runtime, operands))
        taken_as = self.typing.operand(common, runtime.defaults)
        result = broadcast_result(self.label, runtime, self.typing.result(taken_as), operands)
        return Signature(common, result, (taken_as,) * len(operands))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        """One raw result from raw operands, which have the dtypes `inputs`."""
        values = [codec.decode(raw, dtype) for raw, dtype in zip(raws, inputs, strict=True)]
        value = self.scalar[dt.kind(inputs[-1])](*values, **params)
        return codec.encode(value, result, saturate=self.saturates)

    def program(
        self,
        stored: tuple[DType, ...],
        inputs: tuple[DType, ...],
        result: DType,
        params: Mapping[str, Any],
        index: Type,
    ) -> Function:
        """The function from raw stored operands to a raw result, for the GPUs' map kernel."""
        return _trace(self, stored, inputs, result, tuple(params.items()), index)

    def unary(self, x: Any, out: Tensor | None) -> Tensor:
        """`self(x, out=out)`, with the shortest path to a cached plan."""
        if out is None and isinstance(x, Tensor) and (plan := self.plans.get((x._spec,))):
            return plan(x)
        return self(x, out=out)

    def binary(self, x1: Any, x2: Any, out: Tensor | None) -> Tensor:
        if out is None and isinstance(x1, Tensor):
            plan = self.plans.get((x1._spec, x2._spec if isinstance(x2, Tensor) else type(x2)))
            if plan:
                return plan(x1, x2)
        return self(x1, x2, out=out)


@lru_cache(8192)
def _trace(
    op: Elementwise,
    stored: tuple[DType, ...],
    inputs: tuple[DType, ...],
    result: DType,
    params: tuple[tuple[str, Any], ...],
    index: Type,
) -> Function:
    def body(*raws: Value) -> Value:
        position = {"position": raws[-1]} if op.indexed else {}
        casts = [codec.cast(*each) for each in zip(raws, stored, inputs, strict=False)]
        return op.element(casts, inputs, result, **position, **dict(params))

    types = [*map(codec.raw_type, stored), *([index] if op.indexed else [])]
    return ir.trace(op.label, body, types)
