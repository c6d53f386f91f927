"""Ops that the CPU alone has, where one NumPy routine beats a composite and gives the same bits."""

from typing import Any

from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer
from numrpy.dtypes import DType
from numrpy.layout import Shape

__all__: list[str] = []

LARGE = 1 << 15  # elements


def has_shortcut(size: int, *operands: Tensor) -> bool:
    """Transforms take the composite, so a shortcut needs no derivative or batching rule."""
    return size >= LARGE and operands[0].runtime.backend == "cpu" and top_tracer(operands) is None


class Shortcut(Op):
    """Its caller validates the arguments, and names the result's dtype and greatest shape."""

    family = "shortcut"

    def rule(
        self, runtime: Runtime, *operands: Spec, shape: Shape, dtype: DType, **options: Any
    ) -> Signature:
        return Signature(dtype, make_spec(runtime, dtype, shape))


host_arange, host_isclose = Shortcut("_arange"), Shortcut("_isclose")
host_pad, host_repeat = Shortcut("_pad"), Shortcut("_repeat")
host_nan_as = Shortcut("_nan_as")
