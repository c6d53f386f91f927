"""What every matrix-product kernel needs: the operands' layout, staging copies, and splitting K."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import Port, Walk
from numrpy.core.op import Call
from numrpy.core.spec import Immediate, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.nn.dense import activation_function
from numrpy.ops.casting import assign
from numrpy.ops.matmul import product_of
from numrpy.ops.matmul_fp8 import k_major_layout
from numrpy.scalar import codec, ir
from numrpy.scalar.ir import Function

__all__: list[str] = []

# What may follow the sum, in order. Scales multiply it, and the others but "activation" are added.
_EPILOGUE = ("scale_a", "scale_b", "bias", "activation", "residual")


@dataclass(frozen=True)
class Matrices:
    """`out = a @ b` for each position of `batch`. Every operand has a row and a column stride."""

    batch: Walk
    m: int
    k: int
    n: int
    strides: Mapping[str, tuple[int, int]]
    factors: Mapping[str, Spec | Immediate]  # the epilogue's operands that the call has
    activation: Function | None = None

    @classmethod
    def of(cls, call: Call, a: Spec, b: Spec) -> Matrices:
        """Batch axes that share one `b` become more rows, where the strides allow."""
        product = product_of(call.op.name, a, b)
        call.runtime.check_index_range(call.op.label, product.k)
        given = zip(call.op.keywords, call.operands[2:], strict=False)
        factors = {name: spec for name, spec in given if spec is not None}
        shape, still = product.shape, (0,) * len(product.shape)
        full = {"out": layout.dense_strides(shape), "a": product.a_strides, "b": product.b_strides}
        for name, spec in factors.items():
            full[name] = spec.strides_for(shape) if isinstance(spec, Spec) else still
        along_m = {**full, "b": (*full["b"][:-2], 0)}
        walk = Walk.merged(shape, along_m, range(len(shape) - 1))
        last = {name: steps[-1] for name, steps in walk.strides.items()}
        # With one row, the last axis is a batch axis, which may not be fit to stand for rows.
        if product.m == 1 and (last["b"] or last.get("scale_b") or not last["a"]):
            m, rows = 1, dict.fromkeys(full, 0)
        else:
            m, rows = walk.shape[-1], last
            walk = Walk.merged(walk.shape, walk.strides, range(len(walk.shape) - 1))
        rows["b"] = full["b"][-2]
        strides = {name: (rows[name], steps[-1]) for name, steps in full.items()}
        activation = call.params.get("activation")
        function = activation_function(activation, call.result.dtype) if activation else None
        return cls(walk, m, product.k, product.n, strides, factors, function)

    @property
    def epilogue(self) -> tuple[str, ...]:
        present = {*self.factors, *(["activation"] if self.activation else [])}
        return tuple(step for step in _EPILOGUE if step in present)

    def without_epilogue(self) -> Matrices:
        return replace(self, factors={}, activation=None)

    def fields(self) -> dict[str, int]:
        fields = {"m": self.m, "k": self.k, "n": self.n, "batches": self.batch.size}
        for name, (row, column) in self.strides.items():
            fields |= {f"{name}_row": row, f"{name}_column": column}
        return fields

    def factor_ports(self) -> list[Port]:
        return [
            Port(name, spec.dtype, "element" if isinstance(spec, Spec) else "immediate")
            for name, spec in self.factors.items()
        ]

    def factor_functions(self, working: DType = dt.float32) -> dict[str, Function]:
        values = {f"value_{n}": decoder(spec.dtype, working) for n, spec in self.factors.items()}
        return values | ({"activate": self.activation} if self.activation else {})

    def split_k(
        self, tiles: int, capacity: int, least: int, most: int, unit: int
    ) -> tuple[int, int]:
        """How many parts to cut K into so that `tiles` fill `capacity`, and each part's length."""
        parts = max(min(capacity // tiles, self.k // least), layout.ceil_div(self.k, most), 1)
        length = max(layout.round_up(layout.ceil_div(self.k, parts), unit), unit)
        return max(layout.ceil_div(self.k, length), 1), length


@cache
def decoder(stored: DType, working: DType) -> Function:
    """From a raw element to a number; 0 or 1 for a bool."""

    def body(raw: ir.Value) -> object:
        return codec.convert(codec.decode(raw, stored), working)

    return ir.trace("value", body, [codec.raw_type(stored)])


@cache
def encoder(working: DType, stored: DType) -> Function:
    return ir.trace("raw", lambda value: codec.encode(value, stored), [codec.value_type(working)])


class Staging:
    """Copies an operand into `dtype` with `axis` contiguous and rows aligned; `spec` is the copy's.

    A leading axis that only repeats the operand is not copied, unless it is `axis`.
    """

    def __init__(self, source: Spec, dtype: DType, axis: int) -> None:
        runtime, batch = source.runtime, set(range(source.ndim - 2)) - {axis % source.ndim}
        repeats = [each in batch and step == 0 for each, step in enumerate(source.strides)]
        distinct = tuple(1 if r else size for r, size in zip(repeats, source.shape, strict=True))
        count, strides = k_major_layout(distinct, axis if source.ndim > 1 else 0)
        self._buffer = make_spec(runtime, dtype, (count,))
        self._source = make_spec(
            runtime, source.dtype, distinct, source.strides, aligned=source.aligned
        )
        self._target = make_spec(runtime, dtype, distinct, strides)
        spread = layout.broadcast_strides(distinct, strides, source.shape)
        self.spec = make_spec(runtime, dtype, source.shape, spread)

    def __call__(self, x: Tensor) -> Tensor:
        runtime = self.spec.runtime
        buffer = runtime.empty(self._buffer)
        assign(runtime.view(buffer, self._target, 0), runtime.view(x, self._source, x._offset))
        return runtime.view(buffer, self.spec, 0)
