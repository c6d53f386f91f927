"""`LinearPlan`: a quantized product whose kernel and scratch memory are settled in advance."""

import math
import threading
from contextlib import nullcontext
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import WithWorkspace
from numrpy.core.spec import ALIGNMENT, Spec, make_spec
from numrpy.core.stream import Stream
from numrpy.core.tensor import Tensor
from numrpy.core.uncopyable import Uncopyable
from numrpy.core.writes import note_write
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import (
    DeviceMismatchError,
    InvalidTypeError,
    InvalidValueError,
    ShapeError,
    UnsupportedDTypeError,
)
from numrpy.quant.formats import ACTIVATION_BLOCK
from numrpy.quant.linear import (
    FLOAT_INPUTS,
    LINEAR_OPS,
    as_matrix,
    check_activations,
    check_bias,
    check_weight,
    result_shape,
)
from numrpy.quant.tensor import QuantizedTensor

__all__ = ["LinearPlan"]

_OP = "LinearPlan"
_MAX_CHECKED = 64  # combinations of layouts that a plan remembers having accepted


def _one_of(name: str, value: DTypeLike, allowed: tuple[DType, ...]) -> DType:
    dtype = dt.as_dtype(_OP, value)
    if dtype not in allowed:
        raise UnsupportedDTypeError(
            f"{_OP}: for this weight, {name} is one of {', '.join(map(str, allowed))}, not {dtype}"
        )
    return dtype


class LinearPlan(Uncopyable):
    """`linear` for one weight, count of rows and dtype. A call neither allocates nor synchronizes.

    `dtype=nr.float8_e4m3fn` plans for FP8 activations in `(1, 128)` blocks. Work goes to `stream`,
    or without one to the stream that is current at the call.

    >>> plan = nr.quant.LinearPlan(nr.quant.quantize(nr.ones((2, 64)), "nf4"), rows=1)
    >>> y = nr.empty((1, 2), dtype=nr.bfloat16)
    >>> plan(nr.ones((1, 64), dtype=nr.bfloat16), out=y).tolist()
    [[64.0, 64.0]]
    """

    def __init__(
        self,
        q: QuantizedTensor,
        rows: int = 1,
        dtype: DTypeLike = dt.bfloat16,
        out_dtype: DTypeLike | None = None,
        stream: Stream | None = None,
    ) -> None:
        check_weight(_OP, q)
        self._q, self._op, self._runtime = q, LINEAR_OPS[q.format], q.data.runtime
        self._rows = layout.as_int(_OP, "rows", rows)
        if self._rows < 0:
            raise ShapeError(f"{_OP}: rows must not be negative, and is {rows}")
        self._dtype = _one_of("dtype", dtype, self._op.dtypes)
        default = dt.bfloat16 if self._dtype in dt.FP8 else self._dtype
        chosen = default if out_dtype is None else out_dtype
        self._out_dtype = _one_of("out_dtype", chosen, FLOAT_INPUTS)
        if stream is not None and not isinstance(stream, Stream):
            raise InvalidTypeError(f"{_OP}: stream must be a numrpy Stream, not {stream!r}")
        if stream is not None and stream.device != q.device:
            raise DeviceMismatchError(
                f"{_OP}: the weight is on {q.device} and the stream on {stream.device}; "
                f"use Stream({str(q.device)!r})"
            )
        self._stream = stream or nullcontext()
        self._lock = threading.Lock()  # calls share the workspace, so their launches must not mix
        self._checked: dict[tuple[Spec | None, ...], WithWorkspace] = {}
        shape = (self._rows, layout.ceil_div(q.shape[1], ACTIVATION_BLOCK))
        scales = make_spec(self._runtime, dt.float32, shape) if self._dtype in dt.FP8 else None
        bias = make_spec(self._runtime, dt.float32, q.shape[:1])  # it can only add scratch tensors
        self._workspace_specs = self._prepare(scales, bias).workspace
        with self._stream:
            self._workspace = [self._runtime.empty(spec) for spec in self._workspace_specs]

    @property
    def workspace_bytes(self) -> int:
        """The scratch memory that the plan keeps on the device."""
        return sum(tensor.nbytes for tensor in self._workspace)

    def _prepare(self, x_scales: Spec | None, bias: Spec | None) -> WithWorkspace:
        q = self._q
        x = make_spec(self._runtime, self._dtype, (self._rows, q.shape[1]))
        parts = [part if part is None else part._spec for part in q._parts]
        return self._op.prepare(
            self._runtime, x, x_scales, *parts, bias, weight=q._weight, out_dtype=self._out_dtype
        )

    def _check(self, x: Tensor, x_scales: Tensor | None, bias: Tensor | None, out: Tensor) -> None:
        for name, tensor, dtypes in (
            ("x", x, (self._dtype,)),
            ("bias", bias, dt.FLOATS),
            ("out", out, (self._out_dtype,)),
        ):
            if tensor is None:
                continue
            if tensor.runtime is not self._runtime:
                raise DeviceMismatchError(
                    f"{_OP}: {name} is on {tensor.device} and the weight on {self._q.device}; "
                    f"move it with .on({str(self._q.device)!r})"
                )
            if tensor.dtype not in dtypes:
                raise UnsupportedDTypeError(
                    f"{_OP}: {name} is {tensor.dtype}, and this plan takes "
                    f"{' or '.join(map(str, dtypes))}; convert it, or make another plan"
                )
        if (x_scales is None) == (self._dtype in dt.FP8):
            raise UnsupportedDTypeError(
                f"{_OP}: FP8 activations need their scales; pass "
                f'quantize(x, "fp8_e4m3", block=(1, {ACTIVATION_BLOCK}))'
            )
        shape = result_shape(_OP, x.shape, self._q)
        if math.prod(shape[:-1]) != self._rows or out.shape != shape:
            raise ShapeError(
                f"{_OP}: x has shape {x.shape} and out {out.shape}, and this plan takes "
                f"{(self._rows, x.shape[-1])} and {(self._rows, shape[-1])}; make another plan"
            )
        if bias is not None:
            check_bias(_OP, bias, self._q)
        if out._spec.readonly:
            raise InvalidValueError(f"{_OP}: out is read-only; write to a copy()")
        is_dense = all(t._spec.contiguous and t._spec.aligned for t in (x, out))
        if not is_dense or not (bias is None or bias._spec.contiguous):
            raise InvalidValueError(
                f"{_OP}: a plan makes no copies, so its operands must be row-major without gaps, "
                f"and x and out must start on a {ALIGNMENT}-byte boundary; pass a copy(), or use "
                "nr.quant.linear"
            )

    def _launch_for(self, *operands: Any) -> WithWorkspace:
        key = tuple([x if x is None else x._spec for x in operands])
        if (launch := self._checked.get(key)) is None:
            self._check(*operands)
            launch = self._prepare(key[1], key[2])
            kept = self._workspace_specs[: len(launch.workspace)]
            assert [s.nbytes for s in launch.workspace] == [s.nbytes for s in kept]
            if len(self._checked) >= _MAX_CHECKED:
                self._checked.clear()
            self._checked[key] = launch
        return launch

    def __call__(
        self, x: Tensor | QuantizedTensor, bias: Tensor | None = None, *, out: Tensor | None = None
    ) -> Tensor:
        """Queue the product. Without `out`, the result is the one allocation."""
        x_scales = None
        if isinstance(x, QuantizedTensor):
            check_activations(_OP, x)
            x_scales, x = as_matrix(x.scales), x.data
        for name, value in (("x", x), ("bias", bias), ("out", out)):
            if not isinstance(value, Tensor) and (value is not None or name == "x"):
                raise InvalidTypeError(
                    f"{_OP}: {name} must be a Tensor, not {type(value).__name__}; use nr.asarray"
                )
        runtime, q = self._runtime, self._q
        with self._lock, self._stream:
            if out is None:
                shape = result_shape(_OP, x.shape, q)
                out = runtime.empty(make_spec(runtime, self._out_dtype, shape))
            launch = self._launch_for(x, x_scales, bias, out)
            operands = (as_matrix(x), x_scales, *q._parts, bias)
            if any(t is not None and runtime.overlaps(out, t) for t in operands):
                raise InvalidValueError(f"{_OP}: out overlaps an input; give it its own memory")
            note_write(out._storage)
            launch.launch(self._workspace, as_matrix(out), *operands)
        return out

    def __repr__(self) -> str:
        return f"<LinearPlan of {self._rows} {self._dtype} rows by {self._q}>"
