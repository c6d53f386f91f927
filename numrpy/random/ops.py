"""The two kinds of op that every draw is made of.

`draw` takes a fixed number of bits from the stream for each element. A `Sampler` is elementwise: it
turns one 64-bit seed and its parameters into a value, however many attempts that takes. So no
element's rejection moves another's bits.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import make_spec
from numrpy.dtypes import DType
from numrpy.layout import Shape
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.random import counts, samplers, variates
from numrpy.random.words import Word
from numrpy.scalar import codec, ir
from numrpy.scalar.evaluate import evaluate_over
from numrpy.scalar.ir import U64, Value

__all__: list[str] = []

SEED = dt.complex64  # only ever its bits: no other dtype of 8 bytes is on every device


def real_for(dtype: DType) -> DType:
    """What a draw of `dtype` is computed in."""
    return dt.float64 if dtype == dt.float64 else dt.float32


def drawn_value(bits: variates.Bits, loc: Value, scale: Value, variate: str, dtype: DType) -> Value:
    if variate == "integers":
        assert isinstance(bits, Word)
        return counts.integers(bits, loc, scale)
    if variate == "random":  # a uniform with so few bits that rounding cannot take it to 1
        standard = variates.uniform(bits, loc.type, ml_dtypes.finfo(dtype).nmant + 1)
    else:
        standard = variates.STANDARD[variate](bits, loc.type)
    value = loc + scale * standard
    return value >= 0 if dtype == dt.bool_ else value


class Draw(Op):
    """`loc + scale * variate` for each element, in row-major order; it advances `state` in place.

    With `whole`, an element takes a 64-bit word, and otherwise half of one. The variate "bits"
    gives them unchanged, and "integers" takes a least value and a span. Of the others, a `bool`
    result says whether the value is at least 0.
    """

    takes_scalars = True

    def rule(
        self, runtime: Runtime, *operands: Any, shape: Shape, dtype: DType, **params: Any
    ) -> Signature:
        taken = runtime.defaults.unsigned if params["variate"] == "integers" else real_for(dtype)
        return Signature(dt.uint32, make_spec(runtime, dtype, shape), (dt.uint32, taken, taken))


draw = Draw("_draw", [dt.uint32])


class Sampler(Elementwise):
    """`sample(seed, *parameters)` in the scalar IR, which the CPU evaluates too.

    `kinds` has a letter for each parameter: "f" for the float dtype `real`, and "i" or "u" for the
    device's widest integers.
    """

    def __init__(self, sample: Callable[..., Value], kinds: str) -> None:
        super().__init__(f"_random_{sample.__name__}", UNCHANGED, self._on_host, c=sample)
        self._sample, self._kinds = sample, kinds

    def parameter_dtypes(self, runtime: Runtime, real: DType) -> list[DType]:
        return [real if kind == "f" else runtime.defaults.of_kind(kind) for kind in self._kinds]

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        inputs = self.parameter_dtypes(runtime, params["real"])
        result = broadcast_result(self.label, runtime, params["dtype"], operands)
        return Signature(SEED, result, (SEED, *inputs))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        low, high = raws[0].unpack()
        values = [codec.decode(*each) for each in zip(raws[1:], inputs[1:], strict=True)]
        return codec.encode(self._sample(Word.join(low, high, params["native"]), *values), result)

    def _on_host(self, seeds: Array, *parameters: Array, **params: Any) -> Array:
        traced = _traced(self._sample, tuple(x.dtype for x in parameters))
        return evaluate_over(traced, [seeds.view(np.uint64), *parameters])


@cache
def _traced(sample: Callable[..., Value], dtypes: tuple[DType, ...]) -> ir.Function:
    types = [U64, *map(codec.value_type, dtypes)]
    return ir.trace("sample", lambda seed, *values: sample(Word(seed), *values), types)


SAMPLERS = {
    name: Sampler(getattr(module, name), kinds)
    for module, kinds, names in (
        (samplers, "f", "gamma log_gamma pareto power scaled_normal standard_t weibull"),
        (samplers, "ff", "beta f vonmises wald"),
        (samplers, "fff", "triangular"),
        (counts, "f", "bernoulli geometric logseries poisson zipf"),
        (counts, "ff", "negative_binomial noncentral_chisquare"),
        (counts, "fff", "noncentral_f"),
        (counts, "if", "binomial"),
        (counts, "iii", "hypergeometric"),
        (counts, "uu", "integers"),
    )
    for name in names.split()
}
