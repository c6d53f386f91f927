"""A dense layer: a matrix product with its bias, activation and residual."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import dispatch
from numrpy.core.op import Call, Launch, Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.nn.activations import CURVES, Curve
from numrpy.nn.promotion import PRODUCT_DTYPES, in_common_dtype
from numrpy.nn.rows import require_real
from numrpy.ops.casting import astype
from numrpy.ops.mapping import INEXACT, Elementwise, broadcast_result
from numrpy.ops.matmul import matmul, product_of
from numrpy.ops.views import broadcast_to, reshape
from numrpy.scalar import codec, ir
from numrpy.scalar.ir import Function, Value

__all__ = ["matmul_bias"]

NAME = "nn.matmul_bias"
_CURVES: dict[str | None, Curve] = {None: Curve(lambda x: x, lambda x: x)} | CURVES


@cache
def activation_function(activation: str, result: DType) -> Function:
    """For a product kernel's epilogue, on the number that will be rounded to `result`."""
    curve = _CURVES[activation]
    return ir.trace("activate", lambda x: curve.at(result, x), [codec.value_type(result)])


class Epilogue(Elementwise):
    """`activation(total + bias) + residual`, from unrounded sums."""

    def __init__(self, name: str) -> None:
        super().__init__(name, INEXACT, self._on_host, f=self.element)

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        result = broadcast_result(self.label, runtime, params["dtype"], operands)
        return Signature(result.dtype, result, (operands[0].dtype,) * len(operands))

    def _on_host(self, total: Any, bias: Any, residual: Any, **params: Any) -> Any:
        return _CURVES[params["activation"]].host(total + bias) + residual

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        values: list[Any] = [codec.decode(*each) for each in zip(raws, inputs, strict=True)]
        total, bias, residual = values
        return codec.encode(
            _CURVES[params["activation"]].at(result, total + bias) + residual, result
        )


_epilogue = Epilogue("_nn.matmul_epilogue")


def _finished(
    total: Tensor, terms: Sequence[Any], activation: Any, dtype: DType, out: Tensor | None = None
) -> Tensor:
    present = [-0.0 if term is None else term for term in terms]
    return _epilogue(total, *present, out=out, activation=activation, dtype=dtype)


def _result_shape(a: Spec, b: Spec, *terms: Spec | None) -> layout.Shape:
    shape = product_of(NAME, a, b).result_shape
    for name, term in zip(MatmulBias.keywords, terms, strict=True):
        if term is not None and not layout.broadcasts_to(term.shape, shape):
            raise ShapeError(
                f"{NAME}: {name} has shape {term.shape}; it must broadcast to the product's {shape}"
            )
        if term is not None:
            require_real(NAME, term.dtype)
    return shape


class MatmulBias(Op):
    """`a` and `b` are matrices of one dtype, whose working dtype is also the result's."""

    keywords = ("bias", "residual")

    def __init__(self, name: str) -> None:
        super().__init__(name, PRODUCT_DTYPES)
        self.decomposition = self._from_other_ops

    def rule(
        self, runtime: Runtime, a: Spec, b: Spec, *terms: Any, activation: Any, dtype: DType
    ) -> Signature:
        return Signature(a.dtype, make_spec(runtime, dtype, _result_shape(a, b, *terms)))

    def _from_other_ops(
        self, a: Tensor, b: Tensor, *terms: Any, activation: Any, dtype: DType
    ) -> Tensor:
        total = matmul(*(astype(x, dt.working_dtype(dtype), copy=False) for x in (a, b)))
        return _finished(total, terms, activation, dtype)


matmul_bias_op = MatmulBias(f"_{NAME}")


def plan_in_two_passes(call: Call) -> Launch:
    """The backend's own product, left unrounded, and then one elementwise pass."""
    runtime, result, product = call.runtime, call.result, dispatch.OPS["matmul"]
    sums = make_spec(runtime, dt.working_dtype(result.dtype), result.shape)
    plan: Any = dispatch.find_planner(product, call.dtype, runtime.backend)
    multiply = plan(replace(call, op=product, operands=call.operands[:2], params={}, result=sums))

    def launch(out: Tensor, a: Tensor, b: Tensor, *terms: Tensor | None) -> None:
        total = out if result.dtype == sums.dtype else runtime.empty(sums)
        multiply(total, a, b)
        _finished(total, terms, call.params["activation"], result.dtype, out)

    return launch


def matmul_bias(
    a: TensorLike,
    b: TensorLike,
    bias: "TensorLike | None" = None,
    *,
    activation: str | None = None,
    residual: "TensorLike | None" = None,
) -> Tensor:
    """`activation(a @ b + bias) + residual`, rounded once. `b` is `[K, N]`, as for `matmul`.

    `activation` is "relu", "gelu", "gelu_tanh", "silu", "sigmoid" or "tanh". `bias` and `residual`
    broadcast to the product. A wider residual widens the result; a wider bias does not.

    >>> nr.nn.matmul_bias([[1.0, -2.0]], nr.eye(2), [1, 1], activation="relu").tolist()
    [[2.0, 0.0]]
    """
    if not isinstance(activation, str | None) or activation not in _CURVES:
        raise InvalidValueError(
            f"{NAME}: there is no activation {activation!r}; choose among {', '.join(CURVES)}"
        )
    runtime = common_runtime(NAME, (a, b, bias, residual))
    left, right = adopt(NAME, a, runtime), adopt(NAME, b, runtime)
    left, right, _ = in_common_dtype(NAME, (left, right), None)
    terms = [None if x is None else adopt(NAME, x, runtime) for x in (bias, residual)]
    dtype = left.dtype
    if terms[1] is not None and terms[1].dtype in PRODUCT_DTYPES and terms[1].ndim:
        dtype = dt.promote_pair(dtype, terms[1].dtype)
    if dtype == dt.float64:
        left, right = astype(left, dtype, copy=False), astype(right, dtype, copy=False)
    if min(left.ndim, right.ndim) > 1:
        return matmul_bias_op(left, right, *terms, activation=activation, dtype=dtype)
    shape = _result_shape(left._spec, right._spec, *(x if x is None else x._spec for x in terms))
    full = product_of(NAME, left._spec, right._spec).shape
    terms = [x if x is None else reshape(broadcast_to(x, shape), full) for x in terms]
    left, right = (
        left[None] if left.ndim == 1 else left,
        right[:, None] if right.ndim == 1 else right,
    )
    return reshape(matmul_bias_op(left, right, *terms, activation=activation, dtype=dtype), shape)
