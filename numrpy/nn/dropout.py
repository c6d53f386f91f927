"""Dropout."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.ops.casting import astype
from numrpy.ops.mapping import ARITHMETIC, Elementwise, broadcast_result
from numrpy.ops.selection import where
from numrpy.random.generator import Generator, generator_for
from numrpy.random.request import beside
from numrpy.scalar import codec
from numrpy.scalar.ir import Value, select

__all__ = ["dropout"]


class _ScaleKept(Elementwise):
    """`where(kept, x * scale, 0)`, with the scale unrounded for a narrow `x`."""

    def __init__(self) -> None:
        super().__init__(
            "_dropout", ARITHMETIC, lambda x, kept, scale: np.where(kept, x * scale, 0), f=select
        )

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        dtype = self.check_dtype(operands[0].dtype)
        result = broadcast_result(self.label, runtime, dt.arithmetic_dtype(dtype), operands)
        return Signature(dtype, result, (dtype, dt.bool_, dt.working_dtype(dtype)))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        decoded: Any = map(codec.decode, raws, inputs)
        x, kept, scale = decoded
        return codec.encode(select(kept, x * scale, 0), result)

    def decomposition(self, x: Tensor, kept: Tensor, scale: float) -> Tensor:
        scaled = astype(x, dt.working_dtype(x.dtype), copy=False) * scale
        return astype(where(kept, scaled, 0), dt.arithmetic_dtype(x.dtype), copy=False)


_scale_kept = _ScaleKept()


def dropout(
    x: TensorLike, p: float = 0.5, *, training: bool = True, rng: Generator | None = None
) -> Tensor:
    """Zero each element with probability `p`, and divide the others by `1 - p`.

    It keeps those where `rng.random(x.shape, nr.float32) >= p`. Without `rng`, the numbers differ
    from run to run. Outside `training`, or if `p` is 0, it returns `x` and draws nothing.

    >>> nr.nn.dropout(nr.ones(4), rng=nr.random.default_rng(0)).tolist()
    [0.0, 0.0, 2.0, 0.0]
    """
    if not isinstance(p, Real):
        raise InvalidTypeError(f"dropout: p must be a number, not a {type(p).__name__}")
    if not 0 <= (chance := float(p)) <= 1:
        raise InvalidValueError(f"dropout: p must be in [0, 1], not {p}")
    if rng is None:
        values = as_tensor("dropout", x)
    else:
        values = beside("dropout", generator_for("dropout", rng, None).bit_generator, x)
    if not training or not chance:
        return values
    _scale_kept.check_dtype(values.dtype)
    source = generator_for("dropout", rng, values.device).bit_generator
    kept = source._draw("uniform", values.shape, dt.bool_, False, -chance)
    return _scale_kept(values, kept, 1 / (1 - chance) if chance < 1 else 0.0)
